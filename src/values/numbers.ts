import { counted } from '../wording.js';
import { exceedsScale, type Numeral, type Numerals, spell, toScale } from './numerals.js';
import {
  type DecimalType,
  type FloatType,
  type IntegerType,
  integerOf,
  Misfit,
  OR_ROUND,
  type Reader,
} from './types.js';

const MAX_DIGITS = 16_000;
const INT64 = integerOf(64);
const NEGATIVE = new Misfit('is negative, and the column takes no negative numbers');

/** Whether a text is an integer in canonical form, short enough for a double to hold exactly. */
function isSmallInteger(text: string): boolean {
  const start = text.charCodeAt(0) === 45 ? 1 : 0;
  if (text.length === start || text.length > 15) return false;
  if (text.charCodeAt(start) === 48) return text.length === 1;
  for (let i = start; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code < 48 || code > 57) return false;
  }
  return true;
}

/** Passes on the positive numbers that are already canonical and surely fit, and gives the rest to `slow`. */
function plainFirst(wholeDigits: number, decimals: number, numerals: Numerals, slow: Reader): Reader {
  if (wholeDigits < 1 || decimals < 1) return slow;
  const plain = new RegExp(`^(?:0|[1-9]\\d{0,${wholeDigits - 1}})(?:\\.\\d{1,${decimals}})?$`);
  return (text) => (plain.test(text) && !(numerals.needsLook(text) && text.includes('.')) ? text : slow(text));
}

export function integerReader(type: IntegerType, numerals: Numerals, round: boolean): Reader {
  const [min, max] = [Number(type.min), Number(type.max)];
  const outOfRange = new Misfit(`is outside the column's range, ${type.min} to ${type.max}`);
  return (text) => {
    if (isSmallInteger(text)) return +text >= min && +text <= max ? text : outOfRange;
    const numeral = numerals.read(text, 'a whole number');
    if (numeral instanceof Misfit) return numeral;
    if (!round && exceedsScale(numeral, 0)) return new Misfit(`is not a whole number. ${OR_ROUND}`);
    if (numeral.whole.length > 20) return outOfRange;
    const value = BigInt(spell(toScale({ ...numeral, fraction: numeral.fraction.slice(0, 1) }, 0)));
    return value >= type.min && value <= type.max ? String(value) : outOfRange;
  };
}

export function decimalReader({ digits, unsigned }: DecimalType, numerals: Numerals, round: boolean): Reader {
  const scale = digits?.scale ?? MAX_DIGITS;
  const wholeDigits = digits ? digits.precision - scale : MAX_DIGITS;
  const tooLarge = new Misfit(`is too large: the column takes numbers below ${10 ** wholeDigits}`);
  return plainFirst(wholeDigits, scale, numerals, (text) => {
    const written = numerals.read(text, 'a number');
    if (written instanceof Misfit) return written;
    if (unsigned && written.negative) return NEGATIVE;
    if (!round && exceedsScale(written, scale)) {
      const kept = scale < 0 ? `multiples of ${10 ** -scale}` : counted(scale, 'decimal');
      return new Misfit(`has more digits than the column keeps (${kept}). ${OR_ROUND}`);
    }
    if (written.whole.length > MAX_DIGITS) return tooLarge;
    const numeral = toScale({ ...written, fraction: written.fraction.slice(0, Math.max(scale, 0) + 1) }, scale);
    const firstDigit = (numeral.whole + numeral.fraction).search(/[1-9]/);
    return firstDigit >= 0 && numeral.whole.length - firstDigit > wholeDigits ? tooLarge : spell(numeral);
  });
}

/** Whether the stored number, printed with as many digits as were written, gives those digits back. */
function survives({ whole, fraction }: Numeral, stored: number): boolean {
  const all = whole + fraction;
  let end = all.length;
  while (end > 0 && all[end - 1] === '0') end--;
  const digits = all.slice(0, end).replace(/^0+/, '');
  if (digits === '' || digits.length > 100) return digits === '';
  const printed = (text: string) => text.replace(/[-.]|e.*/g, '');
  return printed(stored.toExponential(digits.length - 1)) === digits || printed(stored.toExponential()) === digits;
}

export function floatReader(type: FloatType, numerals: Numerals, round: boolean): Reader {
  const single = type.bits === 32;
  return plainFirst(single ? 4 : 9, single ? 2 : 6, numerals, (text) => {
    const numeral = numerals.read(text, 'a number');
    if (numeral instanceof Misfit) return numeral;
    if (type.unsigned && numeral.negative) return NEGATIVE;
    if (type.keepsIntegers && numeral.whole.length < 20 && !exceedsScale(numeral, 0)) {
      const whole = BigInt(spell({ ...numeral, fraction: '' }));
      if (whole >= INT64.min && whole <= INT64.max) return String(whole);
    }
    const double = Number(spell(numeral));
    const stored = single ? Math.fround(double) : double;
    if (!Number.isFinite(stored)) return new Misfit('is too large for the column');
    if (!round && !survives(numeral, stored)) {
      return new Misfit(`has more digits than the column keeps (about ${single ? 7 : 16}). ${OR_ROUND}`);
    }
    return String(stored);
  });
}
