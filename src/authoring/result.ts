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

/** The error as a result, with its secrets redacted. */
export function failureOf(error: unknown): Pick<TemplateResult, 'status' | 'errors'> {
  const { status, issues } =
    error instanceof LadingError
      ? error
      : new LadingError('internal_error', `The command stopped: ${messageOf(error)}`);
  return { status, errors: redacted(issues) };
}

export const failed = (error: unknown): TemplateResult => ({ ...failureOf(error), files: [], warnings: [] });

export function completed(files: string[], warnings: Issue[] = []): TemplateResult {
  return { status: 'completed', files, errors: [], warnings };
}
