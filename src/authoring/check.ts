import { Inspection } from '../imports/inspection.js';
import { checkOptions, type ImportOptions } from '../imports/options.js';
import type { Setup } from '../imports/setup.js';
import { Fitting } from '../mapping/fitting.js';
import { namedColumns, type Recipe } from '../mapping/recipe.js';
import { BadFile, Findings, type Problem, Stop } from '../problems.js';
import { findTemplate, templateFiles } from '../template/load.js';
import { redact } from '../workspace/secrets.js';
import { Workspace } from '../workspace/workspace.js';
import { checkSource } from './check-source.js';

export interface CheckResult {
  status: 'completed' | 'error';
  /** The names of the templates that were checked. */
  templates: string[];
  errors: Problem[];
  warnings: Problem[];
}

/** Finds what only shows once there are columns: the sample's if there is one, else those that the template names. */
async function checkFit(inspection: Inspection, setup: Setup, recipe: Recipe): Promise<void> {
  const { findings, records } = recipe;
  const place = setup.template.locate(['sample']);
  const sample = await findings.attempt(() => inspection.sampleColumns(setup, recipe), place);
  if (!sample && records.some(({ wildcards }) => wildcards.length > 0)) return;
  await findings.attempt(() => {
    try {
      const fitting = new Fitting(recipe, sample ?? { headings: namedColumns(recipe) });
      findings.warnings.push(...fitting.unused.map(({ message }) => ({ ...place, message })));
      for (const [i, { table, fields }] of fitting.records.entries()) {
        const unfed = table.fields.filter(
          (field) => field.needed && !fields.some((feed) => feed.field === field && feed.on !== 'update'),
        );
        if (recipe.template.allow?.includes('insert') === false) continue;
        for (const { name } of unfed) {
          findings.warnings.push({
            ...records[i]?.locate([]),
            message: `Nothing feeds ${table.name}.${name}, which must have a value, so every new record will fail`,
          });
        }
      }
    } catch (error) {
      throw error instanceof BadFile
        ? new Stop(error.problems.map(({ message }) => ({ message: `The sample does not fit. ${message}` })))
        : error;
    }
  }, place);
}

async function checkTemplate(inspection: Inspection, name: string): Promise<Findings> {
  const early = new Findings();
  const setup = await early.attempt(() => inspection.setUp(name));
  const recipe = setup && (await early.attempt(() => inspection.recipeOf(setup)));
  if (!recipe) return early;
  await checkSource(inspection.workspace, setup, recipe.findings);
  if (recipe.findings.errors.length === 0) await checkFit(inspection, setup, recipe);
  return recipe.findings;
}

/** Checks one template, or all of the workspace's, against the live targets. It writes nothing, and does not reject. */
export async function check(
  name?: string,
  options: Pick<ImportOptions, 'workspace' | 'to'> = {},
): Promise<CheckResult> {
  const all = new Findings();
  const templates: string[] = [];
  await all.attempt(async () => {
    checkOptions(options);
    const workspace = await Workspace.open(options.workspace);
    const inspection = new Inspection(workspace, options);
    const files = templateFiles(workspace);
    if (name !== undefined) findTemplate(workspace, name);
    templates.push(...(name === undefined ? files.map((file) => file.name) : [name]));
    try {
      for (const each of templates) {
        const findings = await checkTemplate(inspection, each);
        const file = files.find((found) => found.name === each)?.file;
        const placed = (problems: Problem[]) =>
          problems
            .map((problem) => ({
              ...(file && { file: `templates/${file}`, line: 1 }),
              ...problem,
              message: redact(problem.message),
            }))
            .sort((a, b) => (a.file ?? '').localeCompare(b.file ?? '') || (a.line ?? 0) - (b.line ?? 0));
        all.errors.push(...placed(findings.errors));
        all.warnings.push(...placed(findings.warnings));
      }
    } finally {
      await inspection.close();
    }
  });
  return {
    status: all.errors.length > 0 ? 'error' : 'completed',
    templates,
    errors: all.errors,
    warnings: all.warnings,
  };
}
