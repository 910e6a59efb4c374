import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { Inspection } from '../imports/inspection.js';
import { checkOptions, type ImportOptions } from '../imports/options.js';
import type { Setup } from '../imports/setup.js';
import { Fitting } from '../mapping/fitting.js';
import { namedColumns, type Recipe } from '../mapping/recipe.js';
import { PIPELINES } from '../pipelines/load.js';
import { BadFile, Findings, type Problem, Stop } from '../problems.js';
import { findTemplate, templateFiles } from '../template/load.js';
import { redacted } from '../workspace/secrets.js';
import { Workspace } from '../workspace/workspace.js';
import { checkSource } from './check-source.js';

export interface CheckResult {
  status: 'completed' | 'error';
  /** The names of the templates and pipelines that were checked. */
  templates: string[];
  pipelines: string[];
  errors: Problem[];
  warnings: Problem[];
}

/** Finds what only shows once there are columns: the sample's if there is one, else those that the template names. */
async function checkFit(inspection: Inspection, setup: Setup, recipe: Recipe): Promise<void> {
  const { findings, records } = recipe;
  const place = setup.template.locate(['sample']);
  const sample = await findings.attempt(() => inspection.sampleColumns(setup, recipe), place);
  const hasMethods = recipe.repertoire?.ofRows.length;
  if (!sample && (hasMethods || records.some(({ wildcards }) => wildcards.length > 0))) return;
  const catalogue = await inspection.catalogueOf(setup);
  await findings.attempt(() => {
    try {
      const fitting = new Fitting(recipe, sample ?? { headings: namedColumns(recipe) });
      findings.warnings.push(...fitting.unused.map(({ message }) => ({ ...place, message })));
      findings.errors.push(...catalogue.keyObstacles(fitting));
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
  if (recipe.template.workflow || recipe.template.onFailure)
    await (await import('../rows/follow-up.js')).checkFollowUps(setup.template, inspection.workspace, recipe.findings);
  return recipe.findings;
}

/** Checks the template or pipeline of a name, or all of the workspace's, against the live targets. It writes nothing, and does not reject. */
export async function check(
  name?: string,
  options: Pick<ImportOptions, 'workspace' | 'to'> = {},
): Promise<CheckResult> {
  const all = new Findings();
  const [templates, pipelines]: [string[], string[]] = [[], []];
  await all.attempt(async () => {
    checkOptions(options);
    const workspace = await Workspace.open(options.workspace);
    const inspection = new Inspection(workspace, options);
    const files = templateFiles(workspace);
    const named = (shelf: { name: string }[]) =>
      shelf.map((file) => file.name).filter((each) => each === (name ?? each));
    templates.push(...named(files));
    pipelines.push(...named(PIPELINES.files(workspace)));
    if (name !== undefined && templates.length + pipelines.length === 0) {
      const isPipeline =
        /(?:^|[\\/])pipelines[\\/]/.test(name) ||
        (!existsSync(name) && files.length === 0 && PIPELINES.files(workspace).length > 0);
      (isPipeline ? PIPELINES.find : findTemplate)(workspace, name);
      (isPipeline ? pipelines : templates).push(name);
    }
    for (const each of pipelines) {
      const { errors, warnings } = await (await import('../pipelines/check.js')).checkPipeline(workspace, each);
      // A pipeline that others call is checked with each of them.
      const news = (found: Problem[], known: Problem[]) =>
        found.filter((problem) => !known.some((other) => isDeepStrictEqual(other, problem)));
      all.errors.push(...news(errors, all.errors));
      all.warnings.push(...news(warnings, all.warnings));
    }
    try {
      for (const each of templates) {
        const findings = await checkTemplate(inspection, each);
        const file = files.find((found) => found.name === each)?.file;
        const placed = (problems: Problem[]) =>
          redacted(problems)
            .map((problem) => ({ ...(file && { file: `templates/${file}`, line: 1 }), ...problem }))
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
    pipelines,
    errors: all.errors,
    warnings: all.warnings,
  };
}
