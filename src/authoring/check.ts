import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { PIPELINES } from '../config/pipeline/load.js';
import { findTemplate, templateFiles } from '../config/template/load.js';
import { Workspace } from '../config/workspace.js';
import { InvalidFileError, type Issue, IssueCollector, LadingError } from '../core/errors.js';
import { redacted } from '../core/secrets.js';
import { BoundTemplate } from '../mapping/bind/bound-template.js';
import { namedColumns } from '../mapping/compile/compiled-template.js';
import { checkOptions, type ImportOptions } from '../run/options.js';
import { TemplateInspector } from '../run/prepare/inspector.js';
import type { TemplateWithMethods } from '../run/prepare/load-methods.js';
import type { Setup } from '../run/prepare/setup.js';
import { checkSource } from './check-source.js';

export interface CheckResult {
  status: 'completed' | 'error';
  /** The names of the templates and pipelines that were checked. */
  templates: string[];
  pipelines: string[];
  errors: Issue[];
  warnings: Issue[];
}

/** Finds what only shows once there are columns: the sample's if there is one, else those that the template names. */
async function checkBinding(inspection: TemplateInspector, setup: Setup, recipe: TemplateWithMethods): Promise<void> {
  const { issues: findings, records } = recipe;
  const place = setup.template.locate(['sample']);
  const sample = await findings.attempt(() => inspection.sampleColumns(setup, recipe), place);
  const hasMethods = recipe.methods?.rowMethods.length;
  if (!sample && (hasMethods || records.some(({ wildcards }) => wildcards.length > 0))) return;
  const catalogue = await inspection.catalogOf(setup);
  await findings.attempt(() => {
    try {
      const fitting = new BoundTemplate(recipe, sample ?? { headings: namedColumns(recipe) });
      findings.warnings.push(...fitting.unusedColumnWarnings.map(({ message }) => ({ ...place, message })));
      findings.errors.push(...catalogue.keyErrors(fitting));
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
      throw error instanceof InvalidFileError
        ? new LadingError(error.issues.map(({ message }) => ({ message: `The sample does not fit. ${message}` })))
        : error;
    }
  }, place);
}

async function checkTemplate(inspection: TemplateInspector, name: string): Promise<IssueCollector> {
  const early = new IssueCollector();
  const setup = await early.attempt(() => inspection.setUp(name));
  const recipe = setup && (await early.attempt(() => inspection.compile(setup)));
  if (!recipe) return early;
  await checkSource(inspection.workspace, setup, recipe.issues);
  if (recipe.issues.errors.length === 0) await checkBinding(inspection, setup, recipe);
  if (recipe.template.workflow || recipe.template.onFailure)
    await (await import('../automation/workflows/follow-up.js')).checkFollowUps(
      setup.template,
      inspection.workspace,
      recipe.issues,
    );
  return recipe.issues;
}

/** Checks the template or pipeline of a name, or all of the workspace's, against the live targets. It writes nothing, and does not reject. */
export async function check(
  name?: string,
  options: Pick<ImportOptions, 'workspace' | 'to'> = {},
): Promise<CheckResult> {
  const all = new IssueCollector();
  const [templates, pipelines]: [string[], string[]] = [[], []];
  await all.attempt(async () => {
    checkOptions(options);
    const workspace = await Workspace.open(options.workspace);
    const inspection = new TemplateInspector(workspace, options);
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
      const { errors, warnings } = await (await import('../automation/pipelines/check.js')).checkPipeline(
        workspace,
        each,
      );
      // A pipeline that others call is checked with each of them.
      const news = (found: Issue[], known: Issue[]) =>
        found.filter((problem) => !known.some((other) => isDeepStrictEqual(other, problem)));
      all.errors.push(...news(errors, all.errors));
      all.warnings.push(...news(warnings, all.warnings));
    }
    try {
      for (const each of templates) {
        const findings = await checkTemplate(inspection, each);
        const file = files.find((found) => found.name === each)?.file;
        const placed = (problems: Issue[]) =>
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
