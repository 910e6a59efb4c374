import { amountOf } from '../values/amounts.js';

import { compareClocks, compareDates, DateValue, TimeValue } from './calendar.js';
import type { Context } from './context.js';
import { AmbiguityFailure, FormulaFailure } from './errors.js';
import { Fraction } from './fraction.js';
import { looksLikeDate, looksLikeNumber, readTime } from './text-readers.js';
import {
  failureFor,
  isText,
  NUMBER_OR_DATE,
  readersOf,
  type Text,
  textOf,
  toBoolean,
  toDate,
  toNumber,
  toTime,
  type Value,
} from './values.js';

type Order = number | FormulaFailure;

const LEADING_ZERO = /^0\d/;

function comparing<T>(
  convert: (value: Value, context: Context) => T | FormulaFailure,
  compare: (a: T, b: T, context: Context) => Order,
) {
  return (left: Value, right: Value, context: Context): Order => {
    const a = convert(left, context);
    if (a instanceof FormulaFailure) return a;
    const b = convert(right, context);
    return b instanceof FormulaFailure ? b : compare(a, b, context);
  };
}

const asNumbers = comparing<Fraction>(toNumber, (a, b) => a.compare(b));
const asDates = comparing<DateValue>(toDate, (a, b, { zone }) => compareDates(a, b, zone));
const asTimes = comparing<TimeValue>(toTime, compareClocks);
const asBooleans = comparing<boolean>(toBoolean, (a, b) => Number(a) - Number(b));

function asTexts(left: Text, right: Text): number {
  const [a, b] = [textOf(left).toLowerCase(), textOf(right).toLowerCase()];
  return a < b ? -1 : a > b ? 1 : 0;
}

/** At least one side is not a text. The other side is converted to its type. */
function byType(left: Value, right: Value, context: Context): Order {
  if (left instanceof DateValue || right instanceof DateValue) return asDates(left, right, context);
  if (left instanceof Fraction || right instanceof Fraction) return asNumbers(left, right, context);
  return (left instanceof TimeValue || right instanceof TimeValue ? asTimes : asBooleans)(left, right, context);
}

const isLiteral = (text: Text, context: Context) => readersOf(text, context) === context.literal;
const isTime = (text: string) => text.includes(':') && readTime(text) instanceof TimeValue;
const readsAsDate = (text: Text, context: Context) => readersOf(text, context).date(textOf(text)) instanceof DateValue;

function isDate(text: Text, context: Context): boolean {
  return looksLikeDate(textOf(text)) || (/\d\d/.test(textOf(text)) && readsAsDate(text, context));
}

function isDateLiteral(text: Text, context: Context): boolean {
  return isLiteral(text, context) && looksLikeDate(textOf(text)) && readsAsDate(text, context);
}

/** Texts that look like numbers or dates are read as such, and fail if they cannot be: as text they would sort wrongly. */
function byAppearance(left: Text, right: Text, context: Context): Order {
  const [a, b] = [textOf(left), textOf(right)];
  if (looksLikeNumber(a) && looksLikeNumber(b)) return asNumbers(left, right, context);
  if (isDate(left, context) && isDate(right, context)) return asDates(left, right, context);
  return isTime(a) && isTime(b) ? asTimes(left, right, context) : asTexts(left, right);
}

/** Negative if `left` comes first, positive if `right` does. */
export function order(left: Value, right: Value, context: Context): Order {
  if (!isText(left) || !isText(right)) return byType(left, right, context);
  if (isDateLiteral(left, context) || isDateLiteral(right, context)) return asDates(left, right, context);
  const result = byAppearance(left, right, context);
  if (!context.packedDates || result instanceof FormulaFailure) return result;
  const byDate = asDates(left, right, context);
  if (byDate instanceof FormulaFailure || Math.sign(byDate) === Math.sign(result)) return result;
  return failureFor(left, NUMBER_OR_DATE);
}

const isZero = (result: Order) => (result instanceof FormulaFailure ? result : result === 0);

export function equal(left: Value | undefined, right: Value | undefined, context: Context): boolean | FormulaFailure {
  if (left === undefined || right === undefined) return left === right;
  if (!isText(left) || !isText(right)) {
    const result = byType(left, right, context);
    if (!(result instanceof FormulaFailure)) return result === 0;
    // "n/a" is surely not 5, whereas "5 kg" might be.
    const isWord = (value: Value) => isText(value) && !/\d/.test(textOf(value));
    return (isWord(left) && typeof right !== 'boolean') || (isWord(right) && typeof left !== 'boolean')
      ? false
      : result;
  }
  const [a, b] = [textOf(left), textOf(right)];
  if (asTexts(left, right) === 0) return true;
  if (isLiteral(left, context) || isLiteral(right, context)) {
    if (!isDateLiteral(left, context) && !isDateLiteral(right, context)) return false;
    const result = asDates(left, right, context);
    return result instanceof AmbiguityFailure ? result : result === 0;
  }
  if ((LEADING_ZERO.test(a) && looksLikeNumber(a)) || (LEADING_ZERO.test(b) && looksLikeNumber(b))) return false;
  const [one, other] = [a, b].map((text) => (/[^-\d.,]/.test(text) ? amountOf(text)?.currency : undefined));
  if (one && other && one !== other) return false;
  return isZero(byAppearance(left, right, context));
}
