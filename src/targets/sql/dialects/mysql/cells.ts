// Converts the values of a prepared statement's rows to cells.
import mysql, { type FieldPacket } from 'mysql2';
import { type Cell, TypedValue } from '../../../../values/typed.js';
import { asText } from '../../session.js';

const {
  TINY,
  SHORT,
  INT24,
  LONG,
  LONGLONG,
  YEAR,
  DECIMAL,
  NEWDECIMAL,
  DOUBLE,
  FLOAT,
  BIT,
  DATE,
  DATETIME,
  TIME,
  TIMESTAMP,
  GEOMETRY,
} = mysql.Types;

/** The driver returns a geometry's points but not its type, so the value cannot be used. */
const GEOMETRY_CELL = new TypedValue('error', 'is a geometry. Select it with ST_AsText()', '#GEOMETRY');

/** The fewest digits that parse back to the same 32-bit float. */
function shortestFloatText(single: number): string {
  let digits = 1;
  while (digits < 9 && Math.fround(Number(single.toPrecision(digits))) !== single) digits++;
  return String(Number(single.toPrecision(digits)));
}

export function cellReaderFor({ columnType: type = -1 }: FieldPacket): (value: unknown) => Cell {
  if ([TINY, SHORT, INT24, LONG, LONGLONG, YEAR, DECIMAL, NEWDECIMAL, DOUBLE].includes(type))
    return (value) => new TypedValue('number', String(value));
  if (type === FLOAT) return (value) => new TypedValue('number', shortestFloatText(Number(value)));
  if (type === BIT)
    return (value) => new TypedValue('number', String(BigInt(`0x0${(value as Buffer).toString('hex')}`)));
  if (type === GEOMETRY) return () => GEOMETRY_CELL;
  if (type === TIMESTAMP) return (value) => new TypedValue('date', `${value}Z`);
  return [DATE, DATETIME, TIME].includes(type) ? (value) => new TypedValue('date', String(value)) : asText;
}
