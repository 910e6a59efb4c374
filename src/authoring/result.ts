import type { Status } from '../imports/result.js';
import { messageOf, type Problem, Stop } from '../problems.js';
import { redacted } from '../workspace/secrets.js';

export interface WorkspaceOptions {
  /** The folder with `lading.yaml` and `templates/`. Default: the current one. */
  workspace?: string;
}

export interface TemplateResult {
  /** Unless it is `completed`, nothing was written. */
  status: Exclude<Status, 'partial'>;
  /** The files that were written, the template first. */
  files: string[];
  errors: Problem[];
  warnings: Problem[];
}

/** What stopped a command, fit to be shown. */
export function failureOf(error: unknown): Pick<TemplateResult, 'status' | 'errors'> {
  const { status, problems } = error instanceof Stop ? error : new Stop(`The command stopped: ${messageOf(error)}`);
  return { status, errors: redacted(problems) };
}

export const failed = (error: unknown): TemplateResult => ({ ...failureOf(error), files: [], warnings: [] });

export function completed(files: string[], warnings: Problem[] = []): TemplateResult {
  return { status: 'completed', files, errors: [], warnings };
}
