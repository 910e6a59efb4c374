import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { PIPELINES } from '../config/pipeline/load.js';
import { findTemplate, templateFiles } from '../config/template/load.js';
import { Workspace } from '../config/workspace.js';
import { InvalidFileError, type Issue, IssueCollector, LadingError, type Location } from '../core/errors.js';
import { redacted } from '../core/secrets.js';
import { BoundTemplate } from '../mapping/bind/bound-template.js';
import { namedColumns } from '../mapping/compile/compiled-template.js';
import { checkOptions, type ImportOptions } from '../run/options.js';
import { TemplateInspector } from '../run/prepare/inspector.js';
import type { TemplateWithMethods } from '../run/prepare/load-methods.js';
import type { Setup } from '../run/prepare/setup.js';
import type { SourceColumns } from '../sources/source.js';
import { checkSource } from './check-source.js';

export interface CheckResult {
  status: 'completed' | 'error';
  /** The names of the templates and pipelines that were checked. */
  templates: string[];
  pipelines: string[];
  errors: Issue[];
  warnings: Issue[];
}

function bindToColumns(compiled: TemplateWithMethods, columns: SourceColumns, location: Location) {
  try {
    return new BoundTemplate(compiled, columns);
  } catch (error) {
    if (!(error instanceof InvalidFileError)) throw error;
    throw new LadingError(
      error.issues.map((issue) => ({ ...issue, ...location, message: `The sample does not fit. ${issue.message}` })),
    );
  }
}

/** Finds the mistakes that depend on the columns: those of the sample, or else those that the template names. */
async function checkBinding(inspector: TemplateInspector, setup: Setup, compiled: TemplateWithMethods): Promise<void> {
  const { issues, records } = compiled;
  const location = setup.template.locate(['sample']);
  const sample = await issues.attempt(() => inspector.sampleColumns(setup, compiled), location);
  const hasMethods = compiled.methods?.rowMethods.length;
  if (!sample && (hasMethods || records.some(({ wildcards }) => wildcards.length > 0))) return;
  const catalog = await inspector.catalogOf(setup);
  const bound = await issues.attempt(
    () => bindToColumns(compiled, sample ?? { headings: namedColumns(compiled) }, location),
    location,
  );
  if (!bound) return;
  issues.warnings.push(...bound.unusedColumnWarnings.map((warning) => ({ ...warning, ...location })));
  issues.errors.push(...catalog.keyErrors(bound));
  if (compiled.template.allow?.includes('insert') === false) return;
  for (const [i, { table, fields }] of bound.records.entries()) {
    const inserted = fields.filter(({ on }) => on !== 'update').map(({ field }) => field);
    for (const { name } of table.fields.filter((field) => field.needed && !inserted.includes(field))) {
      const message = `Nothing is mapped to ${table.name}.${name}, which must have a value, so every new record will fail`;
      issues.warnings.push({ ...records[i]?.locate([]), code: 'not_null_violation', message });
    }
  }
}

async function checkTemplate(inspector: TemplateInspector, name: string): Promise<IssueCollector> {
  const setupIssues = new IssueCollector();
  const setup = await setupIssues.attempt(() => inspector.setUp(name));
  const compiled = setup && (await setupIssues.attempt(() => inspector.compile(setup)));
  if (!compiled) return setupIssues;
  await checkSource(inspector.workspace, setup, compiled.issues);
  if (compiled.issues.errors.length === 0) await checkBinding(inspector, setup, compiled);
  if (compiled.template.workflow || compiled.template.onFailure)
    await (await import('../automation/workflows/follow-up.js')).checkFollowUps(
      setup.template,
      inspector.workspace,
      compiled.issues,
    );
  return compiled.issues;
}

/** Checks one template or pipeline, or all of them, against the live targets. Writes nothing, and never rejects. */
export async function check(
  name?: string,
  options: Pick<ImportOptions, 'workspace' | 'to'> = {},
): Promise<CheckResult> {
  const all = new IssueCollector();
  const [templates, pipelines]: [string[], string[]] = [[], []];
  await all.attempt(async () => {
    checkOptions(options);
    const workspace = await Workspace.open(options.workspace);
    const inspector = new TemplateInspector(workspace, options);
    const files = templateFiles(workspace);
    const named = (candidates: { name: string }[]) =>
      candidates.map((file) => file.name).filter((each) => each === (name ?? each));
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
      // A pipeline is checked again with each pipeline that calls it, which would repeat its issues.
      const withoutKnown = (found: Issue[], known: Issue[]) =>
        found.filter((issue) => !known.some((other) => isDeepStrictEqual(other, issue)));
      all.errors.push(...withoutKnown(errors, all.errors));
      all.warnings.push(...withoutKnown(warnings, all.warnings));
    }
    try {
      for (const each of templates) {
        const issues = await checkTemplate(inspector, each);
        const file = files.find((found) => found.name === each)?.file;
        const located = (issues: Issue[]) =>
          redacted(issues)
            .map((issue) => ({ ...(file && { file: `templates/${file}`, line: 1 }), ...issue }))
            .sort((a, b) => (a.file ?? '').localeCompare(b.file ?? '') || (a.line ?? 0) - (b.line ?? 0));
        all.errors.push(...located(issues.errors));
        all.warnings.push(...located(issues.warnings));
      }
    } finally {
      await inspector.close();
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
