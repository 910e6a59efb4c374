// Compiles the way from a row's cells to one field's value.
import { compileFormula, FormulaFailure } from '../formula/index.js';
import { at } from '../lists.js';
import type { Field } from '../targets/target.js';
import type { SourceTemplate } from '../template/schema.js';
import { EITHER_WAY, POINT_OR_GROUP } from '../values/numerals.js';
import { readerFor } from '../values/readers.js';
import type { Notation, Value } from '../values/types.js';
import { quoted } from '../wording.js';
import { cellReader } from './cells.js';
import type { Supply } from './feeds.js';
import type { Sheet, SheetColumn } from './sheet.js';

/** Why a row has no value for a field. */
export class Fault {
  constructor(
    readonly message: string,
    readonly column?: string,
    readonly value?: string,
    /** The value is there, and only does not fit the field's type. */
    readonly isMisfit = false,
  ) {}
}

/** The batch in hand, which every compiled function reads. */
export interface Cursor {
  cells: string[];
}

/** Gives canonical text, `null` for a marker that clears, or `undefined` for a blank. */
export type Supplier = (row: number) => Value | Fault;

export function cellOf(cursor: Cursor, { width }: Sheet, { cell }: SheetColumn): (row: number) => string {
  return (row) => at(cursor.cells, row * width + cell);
}

export function compileSupply(
  supply: Supply,
  field: Field,
  sheet: Sheet,
  cursor: Cursor,
  notation: Notation & SourceTemplate,
): Supplier {
  if ('constant' in supply) return () => supply.constant;

  if ('column' in supply) {
    const { column } = supply;
    const [{ width }, { cell }] = [sheet, column];
    const says = cellReader(notation, field.type.kind === 'text');
    const read = readerFor(field.type, notation, sheet.numeralsOf(column));
    return (row) => {
      const text = says(cursor.cells[row * width + cell] as string);
      if (typeof text !== 'string') return text;
      const value = read(text);
      return typeof value === 'string'
        ? value
        : new Fault(`${quoted(text)} ${value.reason}`, column.heading, text, true);
    };
  }

  const says = cellReader(notation, true);
  const columnOf = (name: string) => {
    const column = supply.columns.get(name) as SheetColumn;
    const cell = cellOf(cursor, sheet, column);
    return { text: (row: number) => says(cell(row)) ?? undefined, numerals: sheet.numeralsOf(column) };
  };
  const evaluate = compileFormula(supply.formula, columnOf, notation);
  // What a formula computed is never ambiguous. Text that it passed on is read as the file's is.
  const readTyped = readerFor(field.type, { timezone: notation.timezone, round: notation.round, decimal: '.' });
  const [first] = supply.columns.values();
  const readText = readerFor(field.type, notation, first && sheet.numeralsOf(first));
  const cells = [...supply.columns.values()].map((column) => cellOf(cursor, sheet, column));
  const mayMislead = notation.decimal === ',' && ['integer', 'decimal', 'float'].includes(field.type.kind);
  return (row) => {
    const result = evaluate(row);
    if (result === undefined) return undefined;
    if (result instanceof FormulaFailure) {
      return new Fault(
        `The formula for ${field.name} fails: ${result.message}`,
        supply.columns.get(result.column ?? '')?.heading,
        result.value,
      );
    }
    // A computed number that went through a text function has a point, whatever the file has.
    const isOwn =
      mayMislead && POINT_OR_GROUP.test(result.text) && !cells.some((cell) => cell(row).includes(result.text));
    const value = result.typed ? readTyped(result.text) : isOwn ? EITHER_WAY : readText(result.text);
    return typeof value === 'string'
      ? value
      : new Fault(
          `The formula for ${field.name} gives ${quoted(result.text)}, which ${value.reason}`,
          undefined,
          undefined,
          true,
        );
  };
}
