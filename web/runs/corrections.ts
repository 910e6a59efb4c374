// The corrections that have been typed and not yet sent.
import type { FailedRow, Mend, ShownIssue } from '../api/types.js';

export interface Edit {
  row: FailedRow;
  /** By the cell's place. Those beyond the last column are the row's surplus. */
  cells: Map<number, string>;
}

export type Edits = Map<string, Edit>;

export const keyOf = ({ line, item = 0 }: FailedRow) => `${line}.${item}`;

export const writtenIn = ({ cells, surplus = [] }: FailedRow) => [...cells, ...surplus];

export function edited(edits: Edits, row: FailedRow, cell: number, text: string): Edits {
  const cells = new Map(edits.get(keyOf(row))?.cells).set(cell, text);
  // Where a row's fields could not be told apart, typing a value as it was still says that the row is right.
  if (text === writtenIn(row)[cell] && !row.surplus) cells.delete(cell);
  const next = new Map(edits).set(keyOf(row), { row, cells });
  if (cells.size === 0) next.delete(keyOf(row));
  return next;
}

export const textIn = (edits: Edits, row: FailedRow, cell: number) =>
  edits.get(keyOf(row))?.cells.get(cell) ?? writtenIn(row)[cell] ?? '';

/** Until then, the row's values may be under the wrong headings. */
export const hasSurplus = (edits: Edits, row: FailedRow) =>
  (row.surplus ?? []).some((_, i) => textIn(edits, row, row.cells.length + i).trim() !== '');

/** A cell that was not touched is not sent, so that it keeps the type that its file gave it. */
export function mendsOf(edits: Edits, columns: string[]): Mend[] {
  return [...edits.values()]
    .filter(({ row }) => !hasSurplus(edits, row))
    .map(({ row, cells }) => ({
      line: row.line,
      item: row.item,
      cells: Object.fromEntries(
        columns.flatMap((name, i) => (row.surplus || cells.has(i) ? [[name, textIn(edits, row, i)]] : [])),
      ),
    }));
}

/** The edits with another text wherever a issue's value was typed in its column. Undefined if it was not typed. */
export function retyped(
  edits: Edits,
  columns: string[],
  { column, value }: ShownIssue,
  text: string,
): Edits | undefined {
  const cell = columns.indexOf(column ?? '');
  const found = [...edits.values()].filter(({ row }) => textIn(edits, row, cell).trim() === value);
  return found.length > 0 ? found.reduce((next, { row }) => edited(next, row, cell, text), edits) : undefined;
}
