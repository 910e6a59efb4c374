import { ParseError } from '../values/types.js';
import { add, DAY, DAYS, DateValue } from './calendar.js';
import { equal, order } from './compare.js';
import type { Context } from './context.js';
import { DIVISION_BY_ZERO, FormulaFailure, TEXT_TOO_LONG } from './errors.js';
import { Fraction } from './fraction.js';
import { MAX_TEXT_LENGTH } from './limits.js';
import {
  failureFor,
  type Outcome,
  SourceText,
  textOf,
  toNumber,
  toNumberOrDate,
  toWhole,
  type Value,
} from './values.js';

export type Operate = (left: Value | undefined, right: Value | undefined, context: Context) => Outcome;
type OperateOnValues = (left: Value, right: Value, context: Context) => Outcome;

function unlessBlank(operate: OperateOnValues): Operate {
  return (left, right, context) =>
    left === undefined || right === undefined ? undefined : operate(left, right, context);
}

export function divisionByZero(divisor: Value): FormulaFailure {
  if (!(divisor instanceof SourceText) || divisor.readers.column === undefined) return DIVISION_BY_ZERO;
  return new FormulaFailure(DIVISION_BY_ZERO.message, divisor.readers.column, divisor.text);
}

function multiplying(divide: boolean): Operate {
  return unlessBlank((left, right, context) => {
    const a = toNumber(left, context);
    if (a instanceof FormulaFailure) return a;
    const b = toNumber(right, context);
    if (b instanceof FormulaFailure) return b;
    if (!divide) return a.times(b).checked();
    return b.sign === 0 ? divisionByZero(right) : a.dividedBy(b).checked();
  });
}

function daysLater(date: DateValue, count: Value, sign: number, context: Context): Outcome {
  const days = toWhole(count, context);
  return days instanceof FormulaFailure ? days : add(date, sign * days, DAYS, context.zone);
}

function adding(sign: 1 | -1): Operate {
  return unlessBlank((left, right, context) => {
    const a = toNumberOrDate(left, context);
    if (a instanceof FormulaFailure) return a;
    const b = toNumberOrDate(right, context);
    if (b instanceof FormulaFailure) return b;
    if (b instanceof Fraction) {
      return a instanceof DateValue
        ? daysLater(a, right, sign, context)
        : (sign > 0 ? a.plus(b) : a.minus(b)).checked();
    }
    if (a instanceof Fraction && sign > 0) return daysLater(b, left, sign, context);
    if (a instanceof DateValue && sign < 0) {
      if (![a, b].some((date) => date.clock !== date.midnight || date.fraction)) {
        return Fraction.of((a.clock - b.clock) / DAY);
      }
      return new FormulaFailure('The formula subtracts dates that have a time of day. Use DATEDIFF, and name the unit');
    }
    return failureFor(right, new ParseError('is a date, where a number is needed. Use DATEADD or DATEDIFF'));
  });
}

function ordering(holds: (order: number) => boolean): Operate {
  return unlessBlank((left, right, context) => {
    const result = order(left, right, context);
    return result instanceof FormulaFailure ? result : holds(result);
  });
}

export const OPERATORS = {
  '+': adding(1),
  '-': adding(-1),
  '*': multiplying(false),
  '/': multiplying(true),
  '&': (left, right) => {
    const text = textOf(left) + textOf(right);
    return text.length > MAX_TEXT_LENGTH ? TEXT_TOO_LONG : text || undefined;
  },
  '=': equal,
  '<>': (left, right, context) => {
    const same = equal(left, right, context);
    return same instanceof FormulaFailure ? same : !same;
  },
  '<': ordering((result) => result < 0),
  '<=': ordering((result) => result <= 0),
  '>': ordering((result) => result > 0),
  '>=': ordering((result) => result >= 0),
} satisfies Record<string, Operate>;

export type Operator = keyof typeof OPERATORS;
