// Converts the text in which PostgreSQL sends a query's values to cells.
import pg from 'pg';
import { type Cell, TypedValue } from '../../../../values/typed.js';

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
const KINDS = new Map<number, TypedValue['kind']>([
  ...[INT2, INT4, INT8, FLOAT4, FLOAT8, NUMERIC].map((oid) => [oid, 'number'] as const),
  ...[DATE, TIME, TIMETZ, TIMESTAMP].map((oid) => [oid, 'date'] as const),
  ...[JSON_TYPE, JSONB].map((oid) => [oid, 'json'] as const),
]);

const asNumber = (text: string) => (/^-?\d/.test(text) ? text : JSON.stringify(text));
/** By the array's type: how an element is written in JSON, if not as a string. */
const ELEMENT_TO_JSON = new Map<number, (text: string) => string>([
  ...[1005, 1007, 1016, 1021, 1022, 1231].map((oid) => [oid, asNumber] as const),
  ...[199, 3807].map((oid) => [oid, String] as const),
  [1000, (text) => String(text === 't')],
]);

type Element = string | null | Element[];

function arrayReader(oid: number): CellReader {
  const [parse, write = JSON.stringify] = [pg.types.getTypeParser(TEXT_ARRAY), ELEMENT_TO_JSON.get(oid)];
  const jsonOf = (element: Element): string =>
    Array.isArray(element) ? `[${element.map(jsonOf).join()}]` : element === null ? 'null' : write(element);
  return (text) => new TypedValue('json', jsonOf(parse(text)));
}

/** Offsets from before standard time have seconds, which our date formats lack. Such a time is converted to UTC. */
function instantOf(text: string): Cell {
  const [, day, time, fraction = '', offset, seconds] =
    /^(\S+) ([\d:]+)(\.\d+)?([+-]\d\d:\d\d):(\d\d)$/.exec(text) ?? [];
  const utc = offset && Date.parse(`${day}T${time}${offset}`) + Number(seconds) * (offset[0] === '-' ? 1000 : -1000);
  if (!utc) return new TypedValue('date', text);
  return new TypedValue('date', `${new Date(utc).toISOString().slice(0, -5).replace('T', ' ')}${fraction}+00`);
}

export function cellReaderFor(oid: number, isArray: boolean): CellReader {
  // The spaces that pad a char(n) are no part of its value.
  if (oid === pg.types.builtins.BPCHAR) return (text) => text.replace(/ +$/, '');
  if (oid === BOOL) return (text) => new TypedValue('boolean', String(text === 't'));
  if (oid === TIMESTAMPTZ) return instantOf;
  if (isArray) return arrayReader(oid);
  const kind = KINDS.get(oid);
  return kind ? (text) => new TypedValue(kind, text) : (text) => text;
}
