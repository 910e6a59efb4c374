import { quoted } from '../core/wording.js';
import { readerFor } from '../values/readers.js';
import type { TypedValue } from '../values/typed.js';
import { AmbiguousValue, ParseError } from '../values/types.js';
import { DateValue, TimeValue } from './calendar.js';
import type { Context } from './context.js';
import { AmbiguityFailure, FormulaFailure } from './errors.js';
import { Fraction, ONE, ZERO } from './fraction.js';
import { readTime, type TextReaders } from './text-readers.js';

/** The text of a cell or a literal, with the way to read it if a number or a date is wanted. */
export class SourceText {
  constructor(
    readonly text: string,
    readonly readers: TextReaders,
    /** The cell, if it had a type of its own. */
    readonly typed?: TypedValue,
  ) {}
}

export type Text = string | SourceText;
/** A value that is not blank. Its text is never empty. */
export type Value = Text | Fraction | boolean | DateValue | TimeValue;
/** `undefined` is blank. */
export type Outcome = Value | undefined | FormulaFailure;
export type Evaluate = (row: number) => Outcome;

export const NUMBER_OR_DATE = new AmbiguousValue(
  'could be a number or a date. Say which, with VALUE or DATEVALUE',
  'ambiguous_date',
);

const readBoolean = readerFor({ kind: 'boolean' }, {});

export function isText(value: Outcome): value is Text {
  return typeof value === 'string' || value instanceof SourceText;
}

/** Whether a value is a cell that its source has typed, so that no notation applies to it. */
export const hasType = (value: Value, kind: TypedValue['kind']) =>
  value instanceof SourceText && value.typed?.kind === kind;

export function textOf(value: Value | undefined): string {
  if (typeof value === 'string') return value;
  if (value instanceof SourceText) return value.text;
  if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE';
  return value?.toString() ?? '';
}

/** A failure that names the value, and its column if it came straight from one. */
export function failureFor(value: Value, error: ParseError): FormulaFailure {
  const text = textOf(value);
  const column = value instanceof SourceText ? value.readers.column : undefined;
  const Failure = error instanceof AmbiguousValue ? AmbiguityFailure : FormulaFailure;
  // `invalid_value` is about a field's type, and a formula's argument has no field.
  const code = error.code === 'invalid_value' ? 'formula_failed' : error.code;
  return new Failure(
    `${quoted(text)} ${error.reason}`,
    column,
    column === undefined ? undefined : text,
    code,
    error.remedy,
  );
}

export function orFailure<T>(value: Value, read: T | ParseError): T | FormulaFailure {
  return read instanceof ParseError ? failureFor(value, read) : read;
}

export function readersOf(text: Text, context: Context): TextReaders {
  return typeof text === 'string' ? context.computed : text.readers;
}

export function toNumber(value: Value, context: Context): Fraction | FormulaFailure {
  if (value instanceof Fraction) return value;
  if (isText(value)) return orFailure(value, readersOf(value, context).number(textOf(value)));
  if (typeof value === 'boolean') return value ? ONE : ZERO;
  return failureFor(value, new ParseError('is a date or time, where a number is needed. Use DATEADD or DATEDIFF'));
}

export function toWhole(value: Value, context: Context, min = -1e15, max = 1e15): number | FormulaFailure {
  const number = toNumber(value, context);
  if (number instanceof FormulaFailure) return number;
  if (!number.isWhole) return failureFor(value, new ParseError('is not a whole number. Correct it, or ROUND it'));
  const whole = Number(number.numerator / number.denominator);
  if (whole < min) return failureFor(value, new ParseError(`is too small: the minimum here is ${min}`));
  return whole > max ? failureFor(value, new ParseError(`is too large: the maximum here is ${max}`)) : whole;
}

export function toDate(value: Value, context: Context): DateValue | FormulaFailure {
  if (value instanceof DateValue) return value;
  if (isText(value)) return orFailure(value, readersOf(value, context).date(textOf(value)));
  return failureFor(value, new ParseError('is not a date. Make one with DATE or DATEVALUE'));
}

/** A time, or the time of a date. */
export function toTime(value: Value, context: Context): TimeValue | FormulaFailure {
  if (value instanceof TimeValue) return value;
  if (value instanceof DateValue) return value.time;
  const time = readTime(textOf(value));
  if (time instanceof TimeValue) return time;
  const date = toDate(value, context);
  return date instanceof DateValue ? date.time : date instanceof AmbiguityFailure ? date : failureFor(value, time);
}

export function toNumberOrDate(value: Value, context: Context): Fraction | DateValue | FormulaFailure {
  if (value instanceof DateValue) return value;
  const number = toNumber(value, context);
  if (!isText(value) || (number instanceof Fraction && !context.packedDates)) return number;
  const date = /\d/.test(textOf(value)) ? toDate(value, context) : number;
  if (number instanceof Fraction) {
    if (!(date instanceof DateValue)) return number;
    return failureFor(value, NUMBER_OR_DATE);
  }
  return date instanceof DateValue || date instanceof AmbiguityFailure ? date : number;
}

/** A condition. A blank is false. */
export function toBoolean(value: Outcome): boolean | FormulaFailure {
  if (typeof value === 'boolean' || value instanceof FormulaFailure) return value;
  if (value === undefined) return false;
  if (value instanceof Fraction) return value.sign !== 0;
  const flag = readBoolean(textOf(value));
  return flag instanceof ParseError ? failureFor(value, flag) : flag === '1';
}
