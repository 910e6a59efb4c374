import { ParseError } from '../../values/types.js';
import type { DateValue } from '../calendar.js';
import { order } from '../compare.js';
import type { Context } from '../context.js';
import { FormulaFailure } from '../errors.js';
import { Fraction, ONE, type Rounding, ZERO } from '../fraction.js';
import { MAX_DIGITS } from '../limits.js';
import { divisionByZero } from '../operators.js';
import { failureFor, toNumber, toNumberOrDate } from '../values.js';
import { eager, variadic } from './declaration.js';
import { nonBlank, number, optional, orNull, whole } from './parameters.js';

const TWO = Fraction.of(2);
const ROUNDING = [number(), optional(whole('decimals', -MAX_DIGITS, MAX_DIGITS), 0)] as const;

const numbers = () => variadic(orNull(number()));
const comparables = () => variadic(orNull(nonBlank<Fraction | DateValue>('value', toNumberOrDate)));
const present = <T>(values: (T | null)[]) => values.filter((value) => value !== null);

const divisor = () =>
  nonBlank<Fraction>('divisor', (value, context) => {
    const number = toNumber(value, context);
    return number instanceof Fraction && number.sign === 0 ? divisionByZero(value) : number;
  });

const notNegative = () =>
  nonBlank<Fraction>('number', (value, context) => {
    const number = toNumber(value, context);
    const negative = number instanceof Fraction && number.sign < 0;
    return negative ? failureFor(value, new ParseError('is negative, so it has no square root')) : number;
  });

function rounder(rounding: Rounding) {
  return ([number, decimals]: [Fraction, number]) => number.round(decimals, rounding);
}

function toMultiple(rounding: Rounding) {
  return ([number, step]: [Fraction, Fraction]) =>
    step.sign === 0 ? ZERO : number.dividedBy(step.abs()).round(0, rounding).times(step.abs());
}

/** Checks each step, so that no long list of long numbers is ever combined. */
function fold(values: (Fraction | null)[], combine: (a: Fraction, b: Fraction) => Fraction) {
  let result: Fraction | FormulaFailure | undefined;
  for (const value of present(values)) {
    if (result instanceof FormulaFailure) break;
    result = result ? combine(result, value).checked() : value;
  }
  return result;
}

const sum = (values: (Fraction | null)[]) => fold(values, (a, b) => a.plus(b));

function extreme(sign: 1 | -1) {
  return ([values]: [(Fraction | DateValue | null)[]], context: Context) => {
    let best: Fraction | DateValue | undefined;
    for (const value of present(values)) {
      const result = best ? order(value, best, context) : sign;
      if (result instanceof FormulaFailure) return result;
      if (result * sign > 0) best = value;
    }
    return best;
  };
}

export const NUMBERS = [
  eager('ROUND', [...ROUNDING], {
    description: 'Rounded, with a half going away from zero. Negative decimals give tens, hundreds and so on.',
    examples: { 'ROUND(1.005, 2)': '1.01', 'ROUND(-1250, -2)': '-1300' },
    run: rounder('nearest'),
  }),
  eager('ROUNDUP', [...ROUNDING], {
    description: 'Rounded away from zero.',
    examples: { 'ROUNDUP(-1.21, 1)': '-1.3' },
    run: rounder('up'),
  }),
  eager('ROUNDDOWN', [...ROUNDING], {
    description: 'Rounded toward zero.',
    examples: { 'ROUNDDOWN(-1.29, 1)': '-1.2' },
    run: rounder('down'),
  }),
  eager('TRUNC', [...ROUNDING], {
    description: 'The same as ROUNDDOWN.',
    examples: { 'TRUNC(8.9)': '8' },
    run: rounder('down'),
  }),
  eager('INT', [number()], {
    description: 'The whole number at or below.',
    examples: { 'INT(-8.1)': '-9' },
    run: ([number]) => number.round(0, 'floor'),
  }),
  eager('FLOOR', [number(), optional(number('step'), ONE)], {
    description: 'The multiple of the step at or below. The step is 1 by default, and its sign is ignored.',
    examples: { 'FLOOR(17, 5)': '15', 'FLOOR(-2.5)': '-3' },
    run: toMultiple('floor'),
  }),
  eager('CEILING', [number(), optional(number('step'), ONE)], {
    description: 'The multiple of the step at or above.',
    examples: { 'CEILING(4.42, 0.05)': '4.45' },
    run: toMultiple('ceiling'),
  }),
  eager('MROUND', [number(), number('step')], {
    description: 'The nearest multiple of the step.',
    examples: { 'MROUND(1.125, 0.25)': '1.25' },
    run: toMultiple('nearest'),
  }),
  eager('ABS', [number()], {
    description: 'Without its sign.',
    examples: { 'ABS(-2.5)': '2.5' },
    run: ([number]) => number.abs(),
  }),
  eager('SIGN', [number()], {
    description: '-1, 0 or 1.',
    examples: { 'SIGN(-2.5)': '-1' },
    run: ([number]) => number.sign,
  }),
  eager('MOD', [number(), divisor()], {
    description: 'The remainder, with the sign of the divisor.',
    examples: { 'MOD(7.5, 2)': '1.5', 'MOD(-1, 3)': '2' },
    run: ([number, divisor]) => number.minus(number.dividedBy(divisor).round(0, 'floor').times(divisor)),
  }),
  eager('QUOTIENT', [number(), divisor()], {
    description: 'The whole part of a division.',
    examples: { 'QUOTIENT(-7, 2)': '-3' },
    run: ([number, divisor]) => number.dividedBy(divisor).round(0, 'down'),
  }),
  eager('POWER', [number(), whole('exponent', -1e6, 1e6)], {
    description: 'Raised to a whole power.',
    examples: { 'POWER(2, -2)': '0.25', 'ROUND(POWER(1.005, 360), 4)': '6.0226' },
    run: ([number, exponent]) => number.power(exponent),
  }),
  eager('SQRT', [notNegative()], {
    description: 'The square root.',
    examples: { 'SQRT(6.25)': '2.5', 'ROUND(SQRT(2), 6)': '1.414214' },
    run: ([number]) => number.squareRoot(),
  }),
  eager('SUM', [numbers()], {
    description: 'The sum, leaving out blanks.',
    examples: { 'SUM(0.1, "", 0.2)': '0.3' },
    run: ([values]) => sum(values),
  }),
  eager('PRODUCT', [numbers()], {
    description: 'The product, leaving out blanks.',
    examples: { 'PRODUCT(1.5, 4)': '6' },
    run: ([values]) => fold(values, (a, b) => a.times(b)),
  }),
  eager('AVERAGE', [numbers()], {
    description: 'The mean, leaving out blanks.',
    examples: { 'AVERAGE(1, "", 2)': '1.5' },
    run: ([values]) => {
      const total = sum(values);
      return total instanceof Fraction ? total.dividedBy(Fraction.of(present(values).length)) : total;
    },
  }),
  eager('MIN', [comparables()], {
    description: 'The least number or the earliest date, leaving out blanks.',
    examples: { 'MIN(10, 9, "")': '9' },
    run: extreme(-1),
  }),
  eager('MAX', [comparables()], {
    description: 'The greatest number or the latest date, leaving out blanks.',
    examples: { 'MAX("2025-03-09", "2024-12-31")': '2025-03-09' },
    run: extreme(1),
  }),
  eager('ISEVEN', [number()], {
    description: 'Whether the whole part is even.',
    examples: { 'ISEVEN(4)': 'true' },
    run: ([number]) => number.round(0, 'down').dividedBy(TWO).isWhole,
  }),
  eager('ISODD', [number()], {
    description: 'Whether the whole part is odd.',
    examples: { 'ISODD(4)': 'false' },
    run: ([number]) => !number.round(0, 'down').dividedBy(TWO).isWhole,
  }),
];
