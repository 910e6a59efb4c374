import { quoted } from '../core/wording.js';
import { readerFor } from '../values/readers.js';
import type { Typed } from '../values/typed.js';
import { AmbiguousValue, ParseError } from '../values/types.js';
import { Dated, Time } from './calendar.js';
import type { Context } from './context.js';
import { Ambiguity, FormulaFailure } from './errors.js';
import { Fraction, ONE, ZERO } from './fraction.js';
import { type Reading, readTime } from './readings.js';

/** The text of a cell or a literal, with the way to read it if a number or a date is wanted. */
export class Written {
  constructor(
    readonly text: string,
    readonly reading: Reading,
    /** The cell, if it had a type of its own. */
    readonly typed?: Typed,
  ) {}
}

export type Text = string | Written;
/** A value that is not blank. Its text is never empty. */
export type Value = Text | Fraction | boolean | Dated | Time;
/** `undefined` is blank. */
export type Outcome = Value | undefined | FormulaFailure;
export type Evaluate = (row: number) => Outcome;

const readBoolean = readerFor({ kind: 'boolean' }, {});

export function isText(value: Outcome): value is Text {
  return typeof value === 'string' || value instanceof Written;
}

/** Whether a value is a cell that its source has typed, so that no notation applies to it. */
export const hasType = (value: Value, kind: Typed['kind']) => value instanceof Written && value.typed?.kind === kind;

export function textOf(value: Value | undefined): string {
  if (typeof value === 'string') return value;
  if (value instanceof Written) return value.text;
  if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE';
  return value?.toString() ?? '';
}

/** A failure that names the value, and its column if it came straight from one. */
export function refuse(value: Value, misfit: ParseError): FormulaFailure {
  const text = textOf(value);
  const column = value instanceof Written ? value.reading.column : undefined;
  const Failure = misfit instanceof AmbiguousValue ? Ambiguity : FormulaFailure;
  return new Failure(`${quoted(text)} ${misfit.reason}`, column, column === undefined ? undefined : text);
}

export function accept<T>(value: Value, read: T | ParseError): T | FormulaFailure {
  return read instanceof ParseError ? refuse(value, read) : read;
}

export function readingOf(text: Text, context: Context): Reading {
  return typeof text === 'string' ? context.made : text.reading;
}

export function toNumber(value: Value, context: Context): Fraction | FormulaFailure {
  if (value instanceof Fraction) return value;
  if (isText(value)) return accept(value, readingOf(value, context).number(textOf(value)));
  if (typeof value === 'boolean') return value ? ONE : ZERO;
  return refuse(value, new ParseError('is a date or time, where a number is needed. Use DATEADD or DATEDIFF'));
}

export function toWhole(value: Value, context: Context, least = -1e15, most = 1e15): number | FormulaFailure {
  const number = toNumber(value, context);
  if (number instanceof FormulaFailure) return number;
  if (!number.isWhole) return refuse(value, new ParseError('is not a whole number. Correct it, or ROUND it'));
  const whole = Number(number.top / number.bottom);
  if (whole < least) return refuse(value, new ParseError(`is too small: the least that fits here is ${least}`));
  return whole > most ? refuse(value, new ParseError(`is too large: the most that fits here is ${most}`)) : whole;
}

export function toDate(value: Value, context: Context): Dated | FormulaFailure {
  if (value instanceof Dated) return value;
  if (isText(value)) return accept(value, readingOf(value, context).date(textOf(value)));
  return refuse(value, new ParseError('is not a date. Make one with DATE or DATEVALUE'));
}

/** A time, or the time of a date. */
export function toTime(value: Value, context: Context): Time | FormulaFailure {
  if (value instanceof Time) return value;
  if (value instanceof Dated) return value.time;
  const time = readTime(textOf(value));
  if (time instanceof Time) return time;
  const date = toDate(value, context);
  return date instanceof Dated ? date.time : date instanceof Ambiguity ? date : refuse(value, time);
}

export function toNumberOrDate(value: Value, context: Context): Fraction | Dated | FormulaFailure {
  if (value instanceof Dated) return value;
  const number = toNumber(value, context);
  if (!isText(value) || (number instanceof Fraction && !context.packedDates)) return number;
  const date = /\d/.test(textOf(value)) ? toDate(value, context) : number;
  if (number instanceof Fraction) {
    if (!(date instanceof Dated)) return number;
    return refuse(value, new AmbiguousValue('could be a number or a date. Say which, with VALUE or DATEVALUE'));
  }
  return date instanceof Dated || date instanceof Ambiguity ? date : number;
}

/** A condition. A blank is false. */
export function toBoolean(value: Outcome): boolean | FormulaFailure {
  if (typeof value === 'boolean' || value instanceof FormulaFailure) return value;
  if (value === undefined) return false;
  if (value instanceof Fraction) return value.sign !== 0;
  const flag = readBoolean(textOf(value));
  return flag instanceof ParseError ? refuse(value, flag) : flag === '1';
}
