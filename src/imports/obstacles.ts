// Tells a run that was stopped by its file from one that any file would have met, and that is worth making again.
import { type Problem, Stop } from '../problems.js';
import type { LoadedTemplate } from '../template/load.js';
import type { Workspace } from '../workspace/workspace.js';
import { Inspection } from './inspection.js';
import type { ImportOptions } from './options.js';
import { setUp } from './setup.js';

/** What would stop any file: a broken template, a missing table, a database that is down. */
export async function obstaclesTo(
  workspace: Workspace,
  template: string | LoadedTemplate,
  options: ImportOptions,
): Promise<Problem[]> {
  const inspection = new Inspection(workspace, options);
  try {
    const setup = typeof template === 'string' ? await inspection.setUp(template) : setUp(workspace, template, options);
    return (await inspection.recipeOf(setup)).findings.errors;
  } catch (error) {
    if (error instanceof Stop) return error.problems;
    throw error;
  } finally {
    await inspection.close();
  }
}
