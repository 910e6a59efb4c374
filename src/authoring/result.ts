import { type Issue, LadingError, messageOf } from '../core/errors.js';
import { redacted } from '../core/secrets.js';
import type { Status } from '../run/result.js';

export interface WorkspaceOptions {
  /** The folder with `lading.yaml` and `templates/`. Default: the current one. */
  workspace?: string;
}

export interface TemplateResult {
  /** Unless it is `completed`, nothing was written. */
  status: Exclude<Status, 'partial'>;
  /** The files that were written, the template first. */
  files: string[];
  errors: Issue[];
  warnings: Issue[];
}

/** What stopped a command, fit to be shown. */
export function failureOf(error: unknown): Pick<TemplateResult, 'status' | 'errors'> {
  const { status, issues: problems } =
    error instanceof LadingError ? error : new LadingError(`The command stopped: ${messageOf(error)}`);
  return { status, errors: redacted(problems) };
}

export const failed = (error: unknown): TemplateResult => ({ ...failureOf(error), files: [], warnings: [] });

export function completed(files: string[], warnings: Issue[] = []): TemplateResult {
  return { status: 'completed', files, errors: [], warnings };
}
