// A query's values, from the text in which PostgreSQL sends them.
import pg from 'pg';
import { type Cell, Typed } from '../../values/typed.js';

export type CellReader = (text: string) => Cell;

const {
  BOOL,
  INT2,
  INT4,
  INT8,
  FLOAT4,
  FLOAT8,
  NUMERIC,
  DATE,
  TIME,
  TIMETZ,
  TIMESTAMP,
  TIMESTAMPTZ,
  JSON: JSON_TYPE,
  JSONB,
} = pg.types.builtins;
const TEXT_ARRAY: number = 1009;
const KINDS = new Map<number, Typed['kind']>([
  ...[INT2, INT4, INT8, FLOAT4, FLOAT8, NUMERIC].map((oid) => [oid, 'number'] as const),
  ...[DATE, TIME, TIMETZ, TIMESTAMP, TIMESTAMPTZ].map((oid) => [oid, 'date'] as const),
  ...[JSON_TYPE, JSONB].map((oid) => [oid, 'json'] as const),
]);

export function cellReaderFor(oid: number, isArray: boolean): CellReader {
  if (oid === BOOL) return (text) => new Typed('boolean', String(text === 't'));
  // Its items stay texts, so that none loses a digit.
  if (isArray) return (text) => new Typed('json', JSON.stringify(pg.types.getTypeParser(TEXT_ARRAY)(text)));
  const kind = KINDS.get(oid);
  return kind ? (text) => new Typed(kind, text) : (text) => text;
}
