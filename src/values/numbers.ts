import { counted } from '../core/wording.js';
import { DIGITS_LOST, isShortened } from './codes.js';
import type { ColumnFormat } from './column-format.js';
import { exceedsScale, formatNumeral, type Numeral, readNumeral, toScale } from './numerals.js';
import {
  type DecimalType,
  type FloatType,
  type IntegerType,
  integerOf,
  ParseError,
  type Reader,
  tooPrecise,
} from './types.js';

const MAX_DIGITS = 16_000;
const MINUS = 45;
const ZERO = 48;
const NINE = 57;
const INT64 = integerOf(64);
const NEGATIVE = new ParseError('is negative, and the column takes no negative numbers', 'value_out_of_range');

/** The value of an integer in canonical form that is short enough for a double to hold exactly. */
function smallIntegerOf(text: string): number | undefined {
  const start = text.charCodeAt(0) === MINUS ? 1 : 0;
  if (text.length === start || text.length > 15) return undefined;
  let value = 0;
  for (let i = start; i < text.length; i++) {
    const digit = text.charCodeAt(i) - ZERO;
    if (digit < 0 || digit > 9 || (digit === 0 && i === start && text.length > 1)) return undefined;
    value = value * 10 + digit;
  }
  return start === 0 ? value : -value;
}

function afterDigits(text: string, from: number): number {
  let index = from;
  while (index < text.length && text.charCodeAt(index) >= ZERO && text.charCodeAt(index) <= NINE) index++;
  return index;
}

/** How many digits a column is sure to take: before the decimal mark, after it, and in all. */
interface Room {
  whole: number;
  decimals: number;
  digits: number;
  unsigned: boolean | undefined;
}

/** Reads the numbers that have only a minus, digits and the column's decimal mark, if they surely fit. `slow` gets the rest. */
function withPlainFastPath(room: Room, { mark, templateTexts }: ColumnFormat, slow: Reader): Reader {
  const { whole, decimals, digits, unsigned } = room;
  if (whole < 1 || decimals < 1) return slow;
  return (text) => {
    const start = text.charCodeAt(0) === MINUS ? 1 : 0;
    const point = afterDigits(text, start);
    const before = point - start;
    const startsWithZero = text.charCodeAt(start) === ZERO;
    if (before === 0 || before > whole || (startsWithZero && before > 1)) return slow(text);
    if (start > 0 && (unsigned || (startsWithZero && !/[1-9]/.test(text)))) return slow(text);
    if (point === text.length) return text;
    if (text[point] !== mark.value || point + 1 === text.length || afterDigits(text, point + 1) < text.length)
      return slow(text);
    // Exports often pad to more decimals than the column has.
    let end = text.length;
    while (end - point - 1 > decimals && text.charCodeAt(end - 1) === ZERO) end--;
    if (end - point - 1 > decimals || end - start - 1 > digits) return slow(text);
    if (mark.value === '.') return end === text.length ? text : text.slice(0, end);
    return templateTexts.has(text) ? slow(text) : `${text.slice(0, point)}.${text.slice(point + 1, end)}`;
  };
}

export function integerReader(type: IntegerType, columnFormat: ColumnFormat, round: boolean): Reader {
  const [min, max] = [Number(type.min), Number(type.max)];
  const outOfRange = new ParseError(`is outside the column's range, ${type.min} to ${type.max}`, 'value_out_of_range');
  return (text) => {
    const small = smallIntegerOf(text);
    if (small !== undefined) return small >= min && small <= max ? text : outOfRange;
    if (isShortened(text)) return DIGITS_LOST;
    const numeral = readNumeral(text, 'a whole number', columnFormat);
    if (numeral instanceof ParseError) return numeral;
    if (!round && exceedsScale(numeral, 0)) return tooPrecise('is not a whole number');
    if (numeral.whole.length > 20) return outOfRange;
    const value = BigInt(formatNumeral(toScale({ ...numeral, fraction: numeral.fraction.slice(0, 1) }, 0)));
    return value >= type.min && value <= type.max ? String(value) : outOfRange;
  };
}

export function decimalReader(type: DecimalType, columnFormat: ColumnFormat, round: boolean): Reader {
  const { digits, unsigned, needsAllDigits } = type;
  const scale = digits?.scale ?? MAX_DIGITS;
  const wholeDigits = digits ? digits.precision - scale : MAX_DIGITS;
  const tooLarge = new ParseError(
    `is too large: the column takes numbers below ${10 ** wholeDigits}`,
    'value_out_of_range',
  );
  const room = { whole: wholeDigits, decimals: scale, digits: Infinity, unsigned };
  return withPlainFastPath(room, columnFormat, (text) => {
    if (needsAllDigits && isShortened(text)) return DIGITS_LOST;
    const written = readNumeral(text, 'a number', columnFormat);
    if (written instanceof ParseError) return written;
    if (unsigned && written.negative) return NEGATIVE;
    if (!round && exceedsScale(written, scale)) {
      const kept = scale < 0 ? `multiples of ${10 ** -scale}` : counted(scale, 'decimal');
      return tooPrecise(`has more digits than the column keeps (${kept})`);
    }
    if (written.whole.length > MAX_DIGITS) return tooLarge;
    const numeral = toScale({ ...written, fraction: written.fraction.slice(0, Math.max(scale, 0) + 1) }, scale);
    const firstDigit = (numeral.whole + numeral.fraction).search(/[1-9]/);
    return firstDigit >= 0 && numeral.whole.length - firstDigit > wholeDigits ? tooLarge : formatNumeral(numeral);
  });
}

/** Whether the stored number, printed with as many digits as were written, gives those digits back. */
function roundTrips({ whole, fraction }: Numeral, stored: number): boolean {
  const all = whole + fraction;
  let end = all.length;
  while (end > 0 && all[end - 1] === '0') end--;
  const digits = all.slice(0, end).replace(/^0+/, '');
  if (digits === '' || digits.length > 100) return digits === '';
  const printed = (text: string) => text.replace(/[-.]|e.*/g, '');
  return printed(stored.toExponential(digits.length - 1)) === digits || printed(stored.toExponential()) === digits;
}

export function floatReader(type: FloatType, columnFormat: ColumnFormat, round: boolean): Reader {
  const single = type.bits === 32;
  // Any number with so few digits reads back as it was written.
  const digits = single ? 6 : 15;
  const room = { whole: digits, decimals: digits, digits, unsigned: type.unsigned };
  return withPlainFastPath(room, columnFormat, (text) => {
    if (type.needsAllDigits && isShortened(text)) return DIGITS_LOST;
    const numeral = readNumeral(text, 'a number', columnFormat);
    if (numeral instanceof ParseError) return numeral;
    if (type.unsigned && numeral.negative) return NEGATIVE;
    if (type.keepsIntegers && numeral.whole.length < 20 && !exceedsScale(numeral, 0)) {
      const whole = BigInt(formatNumeral({ ...numeral, fraction: '' }));
      if (whole >= INT64.min && whole <= INT64.max) return String(whole);
    }
    const double = Number(formatNumeral(numeral));
    const stored = single ? Math.fround(double) : double;
    if (!Number.isFinite(stored)) return new ParseError('is too large for the column', 'value_out_of_range');
    if (!round && !roundTrips(numeral, stored)) {
      return tooPrecise(`has more digits than the column keeps (about ${single ? 7 : 16})`);
    }
    return String(stored);
  });
}
