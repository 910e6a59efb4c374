// Score/Calculate: named numbers for each row's subject, kept in the target.
import { resolve } from 'node:path';
import { z } from 'zod';
import { placeholderNames, splitPlaceholders } from '../config/template/placeholders.js';
import { looseName } from '../core/names.js';
import { quoted } from '../core/wording.js';
import { FormulaError, parseFormula } from '../formula/index.js';
import type { Column } from '../mapping/bind/column-set.js';
import { Matrix } from '../mapping/matrix/matrix.js';
import { matrixEvaluator } from '../mapping/rows/added-columns.js';
import { inputReader, RowError } from '../mapping/rows/input-reader.js';
import type { InternalTable } from '../targets/row-writer.js';
import { MAX_NAME_LENGTH, SCORE_DECIMALS, SCORES } from '../targets/sql/lading-tables.js';
import type { Field } from '../targets/target.js';
import { readerFor } from '../values/readers.js';
import { ParseError, type ValueType } from '../values/types.js';
import { builtIn, type MethodEnvironment, type SettingsLocation, StaleRowError, settingError, text } from './method.js';
import type { RowView } from './row-view.js';

type Scores = [item: string, value: string | null][];

const SCORE: ValueType = { kind: 'decimal', digits: { precision: 30, scale: SCORE_DECIMALS } };
const readScore = readerFor(SCORE, { decimal: '.' });

function byFormula(
  name: string,
  written: string,
  origin: SettingsLocation,
): (view: RowView) => (row: number) => Scores | RowError {
  let formula: ReturnType<typeof parseFormula>;
  try {
    formula = parseFormula(written);
  } catch (error) {
    throw error instanceof FormulaError
      ? settingError(origin, 'items', `In the score ${quoted(name)}: ${error.message}`)
      : error;
  }
  return ({ columnSet, cursor }) => {
    const columns = new Map<string, Column>();
    for (const wanted of formula.columns) {
      const column = columnSet.pick(wanted, `the formula for ${name} reads`);
      if (column) columns.set(wanted, column);
    }
    // A missing column is an error of the column set already, so no row will be read.
    if (columns.size < formula.columns.length) return () => [];
    const field: Field = { name, type: SCORE, readOnly: false, generatedId: false };
    const read = inputReader({ formula, columns }, field, columnSet, cursor);
    return (row) => {
      const value = read(row);
      return value instanceof RowError ? value : [[name, value ?? null]];
    };
  };
}

async function byMatrix(
  file: string,
  origin: SettingsLocation,
): Promise<{ names: string[]; bind: ReturnType<typeof byFormula> }> {
  const matrix = await Matrix.load(resolve(origin.folder, file), file, origin.locate('matrix'));
  for (const value of matrix.outputs.flatMap((_, i) => matrix.valuesOf(i)).filter(Boolean)) {
    const score = readScore(value);
    if (score instanceof ParseError)
      throw settingError(origin, 'matrix', `In ${file}, the score ${quoted(value)} ${score.reason}`);
  }
  const bind: ReturnType<typeof byFormula> = ({ columnSet, cursor }) => {
    const evaluate = matrixEvaluator(columnSet, matrix);
    return (row) => {
      const found = evaluate(cursor.cells, row * columnSet.width);
      if (found && 'message' in found)
        return new RowError(found.message, found.column, found.value, found.code, found.remedy);
      return matrix.outputs.map((name, i) => [name, found?.[i] ? String(readScore(found[i])) : null]);
    };
  };
  return { names: matrix.outputs, bind };
}

const storedSchema = z.object({ subject: z.string(), scores: z.object({}) });

/** Returns a check that throws if a later line of the file, or a later import, has scored the row's subject. */
function staleCheckOf(table: InternalTable, { earlier, isNewer }: MethodEnvironment) {
  if (!isNewer) return undefined;
  const lastLines = new Map<string, number>();
  for (const [line, result] of earlier) {
    const { subject } = storedSchema.safeParse(result).data ?? {};
    if (subject !== undefined) lastLines.set(subject, Math.max(line, lastLines.get(subject) ?? 0));
  }
  return async (subject: string, scores: Scores, line: number) => {
    const last = lastLines.get(subject) ?? 0;
    if (last > line) throw new StaleRowError(`line ${last} has scored its key`);
    for (const { item, run, scored } of await table.find({ subject }, true))
      if (scores.some(([name]) => name === item) && (await isNewer(run ?? '', scored ?? '')))
        throw new StaleRowError(`run ${run} has scored its key since`);
  };
}

async function store(table: InternalTable, subject: string, scores: Scores, run: string) {
  const { type = SCORE } = table.fields.find(({ name }) => name === 'value') ?? {};
  const scored = new Date().toISOString();
  for (const [item, given] of scores) {
    // SQLite keeps fewer digits than the others.
    const value = given === null ? null : readerFor(type, { decimal: '.' })(given);
    if (value instanceof ParseError) throw new Error(`The score ${item}, ${given}, ${value.reason}`);
    if (!(await table.update({ subject, item }, { value, run, scored })))
      await table.insert({ subject, item, value, run, scored });
  }
  return { subject, scores: Object.fromEntries(scores) };
}

export const method = builtIn({
  schema: z.strictObject({ key: text, items: z.record(z.string(), text).optional(), matrix: text.optional() }),

  async open({ key, items = {}, matrix }, origin) {
    if (placeholderNames(splitPlaceholders(key)).length === 0)
      throw settingError(origin, 'key', 'The "key" names no {Column}, so every row would score the same subject');
    const fromMatrix = matrix === undefined ? undefined : await byMatrix(matrix, origin);
    const binders = [
      ...Object.entries(items).map(([name, formula]) => byFormula(name, formula, origin)),
      ...(fromMatrix ? [fromMatrix.bind] : []),
    ];
    const names = [...Object.keys(items), ...(fromMatrix?.names ?? [])];
    if (names.length === 0)
      throw settingError(origin, 'items', 'Score/Calculate needs "items", each with a formula, or a "matrix"');
    const wrong = names.find(
      (name, i) => name.length > MAX_NAME_LENGTH || names.map(looseName).indexOf(looseName(name)) < i,
    );
    if (wrong)
      throw settingError(origin, 'items', `The score ${quoted(wrong)} comes twice, or its name is too long. Rename it`);
    let table: InternalTable;
    let checkStale: ReturnType<typeof staleCheckOf>;

    return {
      effect: 'database',
      skipsStaleRows: true,
      async start(environment) {
        table = (await (await environment.database()).internalTable(SCORES, true)) as InternalTable;
        checkStale = staleCheckOf(table, environment);
      },
      bind(view) {
        const subjectFor = view.pattern(key, "the score's key", () => undefined);
        const scorers = binders.map((each) => each(view));
        return (row) => {
          const subject = subjectFor(row);
          if (subject instanceof RowError) return subject;
          if (subject.length > MAX_NAME_LENGTH || subject.includes('\0'))
            return new RowError(
              `The key ${quoted(subject)} is longer than ${MAX_NAME_LENGTH} characters, or has a NUL in it`,
            );
          const scores = scorers.map((scorer) => scorer(row));
          const error = scores.find((each) => each instanceof RowError);
          if (error) return error;
          const all = (scores as Scores[]).flat();
          return async ({ run, line = 0 }) => {
            await checkStale?.(subject, all, line);
            return store(table, subject, all, run);
          };
        };
      },
    };
  },
});
