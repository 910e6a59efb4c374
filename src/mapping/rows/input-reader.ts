// Compiles the way from a row's cells to one field's value.

import { at } from '../../core/lists.js';
import { quoted } from '../../core/wording.js';
import { compileFormula, FormulaFailure } from '../../formula/index.js';
import type { Field } from '../../targets/target.js';
import { AMBIGUOUS_POINT, POINT_OR_GROUP } from '../../values/numerals.js';
import { isNumber, readerFor, typedReaderFor } from '../../values/readers.js';
import { type Cell, shownText } from '../../values/typed.js';
import type { Value } from '../../values/types.js';
import type { Column, ColumnSet } from '../bind/column-set.js';
import type { BoundInput } from '../bind/fields.js';
import { cellReader } from './cells.js';

/** Why a row has no value for a field. */
export class RowError {
  constructor(
    readonly message: string,
    readonly column?: string,
    readonly value?: string,
    /** The value is there, and only does not fit the field's type. */
    readonly isParseError = false,
  ) {}
}

/** The batch in hand, which every compiled function reads. */
export interface Cursor {
  cells: Cell[];
}

/** Gives canonical text, `null` for a marker that clears, or `undefined` for a blank. */
export type InputReader = (row: number) => Value | RowError;

export function cellOf(cursor: Cursor, { width }: ColumnSet, { cell }: Column): (row: number) => Cell {
  return (row) => at(cursor.cells, row * width + cell);
}

export function inputReader(supply: BoundInput, field: Field, sheet: ColumnSet, cursor: Cursor): InputReader {
  if ('constant' in supply) return () => supply.constant;
  const { notation, settings } = sheet;
  const readTyped = typedReaderFor(field.type, notation);

  if ('column' in supply) {
    const { column } = supply;
    const [{ width }, { cell }] = [sheet, column];
    const says = cellReader(settings, field.type.kind === 'text');
    const read = readerFor(field.type, notation, sheet.formatOf(column));
    return (row) => {
      const said = says(cursor.cells[row * width + cell] as Cell);
      if (said === undefined || said === null) return said;
      const value = typeof said === 'string' ? read(said) : readTyped(said);
      return typeof value === 'string'
        ? value
        : new RowError(`${quoted(shownText(said))} ${value.reason}`, column.heading, shownText(said), true);
    };
  }

  const says = cellReader(settings, true);
  const columnOf = (name: string) => {
    const column = supply.columns.get(name) as Column;
    const cell = cellOf(cursor, sheet, column);
    return { value: (row: number) => says(cell(row)) ?? undefined, habits: sheet.formatOf(column) };
  };
  const evaluate = compileFormula(supply.formula, columnOf, notation);
  // What a formula computed is never ambiguous. A cell that it passed on is read as its column is, and the texts that it
  // made settle their reading among themselves.
  const readComputed = readerFor(field.type, { timezone: notation.timezone, round: notation.round, decimal: '.' });
  const readMade = readerFor(field.type, notation, sheet.formatOf(`the formula for ${field.name}`));
  const readers = new Map(
    [...supply.columns].map(([name, column]) => [name, readerFor(field.type, notation, sheet.formatOf(column))]),
  );
  const cells = [...supply.columns.values()].map((column) => cellOf(cursor, sheet, column));
  const mayMislead = notation.decimal === ',' && isNumber(field.type);
  return (row) => {
    const result = evaluate(row);
    if (result === undefined) return undefined;
    if (result instanceof FormulaFailure) {
      return new RowError(
        `The formula for ${field.name} fails: ${result.message}`,
        supply.columns.get(result.column ?? '')?.heading,
        result.value,
      );
    }
    // A computed number that went through a text function has a point, whatever the file has.
    const { text, typed, passed } = result;
    const isOwn = () => POINT_OR_GROUP.test(text) && !cells.some((cell) => shownText(cell(row)).includes(text));
    let value: ReturnType<typeof readMade>;
    if (passed) value = passed.typed ? readTyped(passed.typed) : (readers.get(passed.column) ?? readMade)(text);
    else value = typed ? readComputed(text) : mayMislead && isOwn() ? AMBIGUOUS_POINT : readMade(text);
    return typeof value === 'string'
      ? value
      : new RowError(
          `The formula for ${field.name} gives ${quoted(result.text)}, which ${value.reason}`,
          undefined,
          undefined,
          true,
        );
  };
}
