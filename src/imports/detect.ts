import { Fitting, type Recipe } from '../mapping/recipe.js';
import { looseName } from '../names.js';
import { BadFile, type Problem, Stop } from '../problems.js';
import type { Input } from '../sources/input.js';
import { openSource } from '../sources/open.js';
import { templateFiles } from '../template/load.js';
import type { Workspace } from '../workspace/workspace.js';
import { Inspection } from './inspection.js';
import type { ImportOptions } from './options.js';
import type { Setup } from './setup.js';

export interface Detection {
  /** The templates that fit, best first. Those with one `score` fit equally. */
  fits: { name: string; score: number }[];
  /** Why some templates could not be tried. */
  obstacles: Problem[];
}

/**
 * A template fits if the file has all that it needs, and that is no accident: it knows at least half of the file's columns,
 * or names two of them. It fits better the more of them it knows, and then the fewer it expects that the file lacks.
 */
function scoreOf(
  recipe: Recipe,
  headings: (string | null)[],
  sample: (string | null)[] | undefined,
): number | undefined {
  let fitting: Fitting;
  try {
    fitting = new Fitting(recipe, headings);
  } catch (error) {
    if (error instanceof Stop) return undefined;
    throw error;
  }
  const own = fitting.sheet.columns.filter(({ addedBy }) => !addedBy);
  const inFile = new Set(own.map(({ heading }) => looseName(heading)));
  const inSample = new Set(sample?.flatMap((heading) => (heading ? looseName(heading) : [])));
  const origins = recipe.records.flatMap(({ fields }) => fields.flatMap((field) => field.origins));
  const named = origins.flatMap((origin) =>
    'column' in origin ? origin.column : 'formula' in origin ? origin.formula.columns : [],
  );
  const expected = new Set([...inSample, ...named.map(looseName)]);
  const lacking = [...expected].filter((name) => !inFile.has(name)).length;
  // Only a sample tells what statements need of the staging table.
  if (recipe.records.length === 0 && lacking > 0) return undefined;

  const known = own.filter(
    (column) => fitting.sheet.used.has(column) || inSample.has(looseName(column.heading)),
  ).length;
  const namedInFile = new Set(named.map(looseName).filter((name) => inFile.has(name))).size;
  return known * 2 >= own.length || namedInFile >= 2 ? known + 1 / (lacking + 2) : undefined;
}

/** Whether a template names a column that the file surely lacks. That much can be told without its target. */
function needsOthers({ template: { value }, parameters }: Setup, headings: (string | null)[]): boolean {
  const present = new Set([...headings, ...parameters.map(({ name }) => name)].map((name) => looseName(name ?? '')));
  const named = value.records.flatMap(({ fields = {} }) =>
    Object.values(fields).filter((field) => typeof field === 'string'),
  );
  return !value.matrix && named.some((name) => !name.includes('*') && !present.has(looseName(name)));
}

export async function detect(workspace: Workspace, input: Input, options: ImportOptions): Promise<Detection> {
  const detection: Detection = { fits: [], obstacles: [] };
  const inspection = new Inspection(workspace, { ...options, key: undefined, append: undefined });
  try {
    for (const { name } of templateFiles(workspace)) {
      try {
        const setup = await inspection.setUp(name);
        const { headings } = await openSource(input, setup.template.value.source ?? {});
        if (needsOthers(setup, headings)) continue;
        const recipe = await inspection.recipeOf(setup);
        recipe.findings.refuseErrors();
        const score = scoreOf(recipe, headings, await inspection.sampleHeadings(setup).catch(() => undefined));
        if (score !== undefined) detection.fits.push({ name, score });
      } catch (error) {
        if (!(error instanceof Stop)) throw error;
        if (error instanceof BadFile) continue;
        const [cause] = error.problems;
        detection.obstacles.push({ ...cause, message: `The template ${name} could not be tried: ${cause?.message}` });
      }
    }
  } finally {
    await inspection.close();
  }
  detection.fits.sort((a, b) => b.score - a.score);
  return detection;
}
