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
  return ({ sheet, cursor }) => {
    const columns = new Map<string, Column>();
    for (const wanted of formula.columns) {
      const column = sheet.pick(wanted, `the formula for ${name} reads`);
      if (column) columns.set(wanted, column);
    }
    // The sheet has noted what is missing, and no row is going to be read.
    if (columns.size < formula.columns.length) return () => [];
    const field: Field = { name, type: SCORE, readOnly: false, generatedId: false };
    const supply = inputReader({ formula, columns }, field, sheet, cursor);
    return (row) => {
      const value = supply(row);
      return value instanceof RowError ? value : [[name, value ?? null]];
    };
  };
}

async function byMatrix(
  file: string,
  origin: SettingsLocation,
): Promise<{ names: string[]; fit: ReturnType<typeof byFormula> }> {
  const matrix = await Matrix.load(resolve(origin.folder, file), file, origin.locate('matrix'));
  for (const value of matrix.outputs.flatMap((_, i) => matrix.valuesOf(i)).filter(Boolean)) {
    const score = readScore(value);
    if (score instanceof ParseError)
      throw settingError(origin, 'matrix', `In ${file}, the score ${quoted(value)} ${score.reason}`);
  }
  const fit: ReturnType<typeof byFormula> = ({ sheet, cursor }) => {
    const judge = matrixEvaluator(sheet, matrix);
    return (row) => {
      const found = judge(cursor.cells, row * sheet.width);
      if (found && 'message' in found) return new RowError(found.message, found.column, found.value);
      return matrix.outputs.map((name, i) => [name, found?.[i] ? String(readScore(found[i])) : null]);
    };
  };
  return { names: matrix.outputs, fit };
}

const storedSchema = z.object({ subject: z.string(), scores: z.object({}) });

/** Gives what throws for a row whose subject a later line of the file, or a later import, has scored. */
function guardOf(register: InternalTable, { earlier, isNewer }: MethodEnvironment) {
  if (!isNewer) return undefined;
  const lastLines = new Map<string, number>();
  for (const [line, result] of earlier) {
    const { subject } = storedSchema.safeParse(result).data ?? {};
    if (subject !== undefined) lastLines.set(subject, Math.max(line, lastLines.get(subject) ?? 0));
  }
  return async (subject: string, scores: Scores, line: number) => {
    const last = lastLines.get(subject) ?? 0;
    if (last > line) throw new StaleRowError(`line ${last} has scored its key`);
    for (const { item, run, scored } of await register.find({ subject }, true))
      if (scores.some(([name]) => name === item) && (await isNewer(run ?? '', scored ?? '')))
        throw new StaleRowError(`run ${run} has scored its key since`);
  };
}

async function store(register: InternalTable, subject: string, scores: Scores, run: string) {
  const { type = SCORE } = register.fields.find(({ name }) => name === 'value') ?? {};
  const scored = new Date().toISOString();
  for (const [item, given] of scores) {
    // SQLite keeps fewer digits than the others.
    const value = given === null ? null : readerFor(type, { decimal: '.' })(given);
    if (value instanceof ParseError) throw new Error(`The score ${item}, ${given}, ${value.reason}`);
    if (!(await register.update({ subject, item }, { value, run, scored })))
      await register.insert({ subject, item, value, run, scored });
  }
  return { subject, scores: Object.fromEntries(scores) };
}

export const method = builtIn({
  schema: z.strictObject({ key: text, items: z.record(z.string(), text).optional(), matrix: text.optional() }),

  async open({ key, items = {}, matrix }, origin) {
    if (placeholderNames(splitPlaceholders(key)).length === 0)
      throw settingError(origin, 'key', 'The "key" names no {Column}, so every row would score the same subject');
    const ruled = matrix === undefined ? undefined : await byMatrix(matrix, origin);
    const fits = [
      ...Object.entries(items).map(([name, formula]) => byFormula(name, formula, origin)),
      ...(ruled ? [ruled.fit] : []),
    ];
    const names = [...Object.keys(items), ...(ruled?.names ?? [])];
    if (names.length === 0)
      throw settingError(origin, 'items', 'Score/Calculate needs "items", each with a formula, or a "matrix"');
    const wrong = names.find(
      (name, i) => name.length > MAX_NAME_LENGTH || names.map(looseName).indexOf(looseName(name)) < i,
    );
    if (wrong)
      throw settingError(origin, 'items', `The score ${quoted(wrong)} comes twice, or its name is too long. Rename it`);
    let register: InternalTable;
    let guard: ReturnType<typeof guardOf>;

    return {
      effect: 'database',
      skipsStaleRows: true,
      async start(venue) {
        register = (await (await venue.database()).internalTable(SCORES, true)) as InternalTable;
        guard = guardOf(register, venue);
      },
      bind(view) {
        const subjectFor = view.pattern(key, "the score's key", () => undefined);
        const scorers = fits.map((each) => each(view));
        return (row) => {
          const subject = subjectFor(row);
          if (subject instanceof RowError) return subject;
          if (subject.length > MAX_NAME_LENGTH || subject.includes('\0'))
            return new RowError(
              `The key ${quoted(subject)} is longer than ${MAX_NAME_LENGTH} characters, or has a NUL in it`,
            );
          const scores = scorers.map((scorer) => scorer(row));
          const fault = scores.find((each) => each instanceof RowError);
          if (fault) return fault;
          const all = (scores as Scores[]).flat();
          return async ({ run, line = 0 }) => {
            await guard?.(subject, all, line);
            return store(register, subject, all, run);
          };
        };
      },
    };
  },
});
