import { formatOf, takesNoFile } from '../../config/schemas/source.js';
import { templateFiles } from '../../config/template/load.js';
import type { Workspace } from '../../config/workspace.js';
import { type Issue, LadingError } from '../../core/errors.js';
import { looseName } from '../../core/names.js';
import { BoundTemplate } from '../../mapping/bind/bound-template.js';
import { expectedColumns } from '../../mapping/compile/compiled-template.js';
import type { Input } from '../../sources/input/input.js';
import { openSource } from '../../sources/open.js';
import type { RowBatch, Source } from '../../sources/source.js';
import type { ImportOptions } from '../options.js';
import { sourceContextOf } from './generated-input.js';
import { TemplateInspector } from './inspector.js';
import type { Setup } from './setup.js';

export interface Detection {
  /** The templates that fit, best first. Those with one `score` fit equally. */
  matches: { name: string; score: number }[];
  /** Why some templates could not be tried. */
  errors: Issue[];
}

/** The names of those that fit best. */
export const bestMatches = (fits: Detection['matches']) =>
  fits.filter(({ score }) => score === fits[0]?.score).map(({ name }) => name);

/** Any short line can be cut into fixed widths, and leaves most of them empty. */
function fillsMost({ cells }: RowBatch, { headings: { length } }: Source): boolean {
  return new Set(cells.flatMap((cell, i) => (cell === '' ? [] : i % length))).size * 2 > length;
}

/** Headings that a template gives say nothing of a file, so its first rows must: most of them have to map. */
async function mapsWell(fitting: BoundTemplate, source: Source): Promise<boolean> {
  const mapper = fitting.mapper();
  for await (const batch of source.batches()) {
    const unread = batch.failures.filter(({ skipped }) => !skipped).length;
    let failed = unread;
    // A value that waits for its column's verdict is no misfit.
    mapper.map(batch, fitting.merged, ({ column }) => {
      const waits = fitting.columnSet.columns.some(
        (each) => each.heading === column && fitting.columnSet.formatOf(each).isPending,
      );
      if (!waits) failed++;
    });
    if (batch.lines.length + unread > 0) return failed * 2 < batch.lines.length + unread && fillsMost(batch, source);
  }
  return false;
}

/**
 * A template fits if the file has all that it needs, and that is no accident: it knows at least half of the file's columns,
 * or names two of them. It fits better the more of them it knows, and then the fewer it expects that the file lacks.
 */
function scoreOf(fitting: BoundTemplate, sample: (string | null)[] | undefined): number | undefined {
  const { compiled: recipe } = fitting;
  const own = fitting.columnSet.columns.filter(
    ({ addedBy, heading }) => !addedBy && !fitting.columnSet.source.objectColumns?.has(heading),
  );
  const inFile = new Set(own.map(({ heading }) => looseName(heading)));
  const inSample = new Set(sample?.flatMap((heading) => (heading ? looseName(heading) : [])));
  const origins = recipe.records.flatMap(({ fields }) => fields.flatMap((field) => field.inputs));
  const named = origins.flatMap((origin) =>
    'column' in origin ? origin.column : 'formula' in origin ? origin.formula.columns : [],
  );
  const expected = new Set([...inSample, ...named.map(looseName)]);
  const lacking = [...expected].filter((name) => !inFile.has(name)).length;
  // Only a sample tells what statements need of the staging table.
  if (recipe.records.length === 0 && lacking > 0) return undefined;

  const known = own.filter(
    (column) => fitting.columnSet.used.has(column) || inSample.has(looseName(column.heading)),
  ).length;
  const namedInFile = new Set(named.map(looseName).filter((name) => inFile.has(name))).size;
  return known * 2 >= own.length || namedInFile >= 2 ? known + 1 / (lacking + 2) : undefined;
}

/** Whether a template names a column that the file surely lacks. That much can be told without its target. */
async function needsOthers(input: Input, setup: Setup): Promise<boolean> {
  const {
    template: { value },
    parameters,
  } = setup;
  const named = value.records
    .flatMap(({ fields = {} }) => Object.values(fields).filter((field) => typeof field === 'string'))
    .filter((name) => !name.includes('*'));
  if (value.matrix || value.geocode || named.length === 0) return false;
  const { headings, items } = await openSource(input, value.source, sourceContextOf(setup, named));
  const present = new Set([...headings, ...parameters.map(({ name }) => name)].map((name) => looseName(name ?? '')));
  return !items && named.some((name) => !present.has(looseName(name)));
}

async function tryTemplate(inspection: TemplateInspector, name: string, input: Input): Promise<number | undefined> {
  const setup = await inspection.setUp(name);
  const { source: settings = {}, method } = setup.template.value;
  // What a method does cannot be undone, so it is never called on a guess.
  if (method) return undefined;
  if (takesNoFile(settings) || formatOf(settings) === 'raw' || (await needsOthers(input, setup))) return undefined;
  const recipe = await inspection.compile(setup);
  recipe.issues.throwIfErrors();
  const source = await openSource(input, settings, sourceContextOf(setup, expectedColumns(recipe)));
  let fitting: BoundTemplate;
  try {
    fitting = new BoundTemplate(recipe, source);
  } catch (error) {
    if (error instanceof LadingError) return undefined;
    throw error;
  }
  const score = scoreOf(fitting, (await inspection.sampleColumns(setup, recipe).catch(() => undefined))?.headings);
  // A stylesheet names its own output, whatever it is given.
  if (score === undefined || !(source.hasNoHeader || settings.xslt)) return score;
  // Such a template comes after every one that knows the file's own headings.
  return (await mapsWell(fitting, source)) ? score / (score + 1) : undefined;
}

export async function detect(workspace: Workspace, input: Input, options: ImportOptions): Promise<Detection> {
  const detection: Detection = { matches: [], errors: [] };
  const inspection = new TemplateInspector(workspace, { ...options, key: undefined, append: undefined });
  try {
    for (const { name } of templateFiles(workspace)) {
      try {
        const score = await tryTemplate(inspection, name, input);
        if (score !== undefined) detection.matches.push({ name, score });
      } catch (error) {
        if (!(error instanceof LadingError)) throw error;
        if (error.status === 'validation_error') continue;
        const [cause] = error.issues;
        detection.errors.push({ ...cause, message: `The template ${name} could not be tried: ${cause?.message}` });
      }
    }
  } finally {
    await inspection.close();
  }
  detection.matches.sort((a, b) => b.score - a.score);
  return detection;
}
