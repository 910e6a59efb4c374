// Tells a run that was stopped by its file from one that any file would have met, and that is worth making again.

import type { LoadedTemplate } from '../../config/template/load.js';
import type { Workspace } from '../../config/workspace.js';
import { type Issue, LadingError } from '../../core/errors.js';
import type { ImportOptions } from '../options.js';
import { TemplateInspector } from './inspector.js';
import { resolveSetup } from './setup.js';

/** What would stop any file: a broken template, a missing table, a database that is down. */
export async function findSetupErrors(
  workspace: Workspace,
  template: string | LoadedTemplate,
  options: ImportOptions,
): Promise<Issue[]> {
  const inspection = new TemplateInspector(workspace, options);
  try {
    const setup =
      typeof template === 'string' ? await inspection.setUp(template) : resolveSetup(workspace, template, options);
    return (await inspection.compile(setup)).issues.errors;
  } catch (error) {
    if (error instanceof LadingError) return error.issues;
    throw error;
  } finally {
    await inspection.close();
  }
}
