// Compares a few rows with their stored records, to tell which fast path would pay.
import type { Value } from '../../../values/types.js';
import type { RecordRows } from '../../merge.js';
import { RowHasher, supportsRowMatch } from '../journal/row-hash.js';
import type { Column } from '../schema.js';
import { hasMoreRows, type Session, select, selectRange } from '../session.js';
import type { StagingLayout } from '../stage/layout.js';
import { all, any } from '../work-tables.js';
import { hashedSlots } from './streamed-record.js';

export const SAMPLED_ROWS = 64;

/** Of the sampled rows: how many there are, how many have a record, and how many equal it. */
export interface Sample {
  size: number;
  found: number;
  equal: number;
}

/** SQL that is true where the record `t` has the values of one of the rows in these columns. */
export function hasValuesOfAny({ dialect }: StagingLayout, columns: Column[], rows: Value[][]): string {
  const isEqual = (column: Column, value: Value) =>
    // A statement cannot hold a NUL.
    value && !value.includes('\0') ? `t.${column.sql} = ${dialect.literal(value, column)}` : '1 = 0';
  return any(rows.map((row) => all(...columns.map((column, c) => isEqual(column, row[c])))));
}

/** How many of the rows, each with a value for every column of `hasher`, equal one of the records. */
export function countEqual(hasher: RowHasher, rows: Value[][], records: Value[][]): number {
  const lowsOf = (some: Value[][]) => hasher.hashPrintedRows(some).filter((_, place) => place % 2 === 0);
  const stored = new Set(lowsOf(records));
  return lowsOf(rows).filter((low) => stored.has(low)).length;
}

/** Whether rows can match more than `count` records. Counting takes a scan, which a short range of ids makes needless. */
export async function hasMoreRecords(session: Session, layout: StagingLayout, count: number): Promise<boolean> {
  const { sql, risingId } = layout.table;
  const [first = 0, last = Infinity] = risingId ? await selectRange(session, risingId.sql, `FROM ${sql}`) : [];
  return last - first >= count && hasMoreRows(session, `FROM ${sql} WHERE ${all(layout.matchFilter)}`, count);
}

export async function sample(session: Session, layout: StagingLayout, batches: RecordRows[]): Promise<Sample> {
  const { slots, key, table, matchFilter, dialect } = layout;
  const total = batches.reduce((sum, { lines }) => sum + lines.length, 0);
  const step = Math.ceil(total / SAMPLED_ROWS);
  const spread = batches.flatMap(({ lines, fields }) =>
    lines.flatMap((_, row) => (row % step === 0 ? [fields.map((values) => values[row])] : [])),
  );
  const valuesIn = (some: typeof slots) => (row: Value[]) => some.map((slot) => row[slots.indexOf(slot)]);
  const rows = [...new Map(spread.map((row) => [valuesIn(key)(row).join('\0'), row])).values()];
  const hashed = hashedSlots(layout).filter(({ column }) => supportsRowMatch(column));
  const columnsOf = (some: typeof slots) => some.map(({ column }) => column);
  const hasher = new RowHasher(columnsOf(hashed), dialect);
  const hasKey = hasValuesOfAny(layout, columnsOf(key), rows.map(valuesIn(key)));
  const records = await select(
    session,
    `SELECT ${hasher.printed || 1} FROM ${table.sql} t WHERE ${all(matchFilter, hasKey)}`,
  );
  const equal = hashed.length > 0 ? countEqual(hasher, rows.map(valuesIn(hashed)), records) : 0;
  return { size: rows.length, found: records.length, equal };
}
