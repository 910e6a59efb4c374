import { type Amount, amountOf } from './amounts.js';
import { type ColumnFormat, DECIMAL_REMEDY, type Mark, NEGATIVE_REMEDY } from './column-format.js';
import { AmbiguousValue, ParseError } from './types.js';

/** A number taken apart, with every digit that was written. `whole` has no leading zeros, so it can be empty. */
export interface Numeral {
  negative: boolean;
  whole: string;
  fraction: string;
}

const MAX_EXPONENT = 1000;
const WITH_POINT = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
export const AMBIGUOUS_POINT = new ParseError(
  'could have a decimal point or group thousands, since the file has a decimal comma. Write it with a comma, or with no point',
  'ambiguous_number',
);
const AMBIGUOUS_MARK = new AmbiguousValue('could have decimals or group thousands', 'ambiguous_number', DECIMAL_REMEDY);
const AMBIGUOUS_SIGN = new AmbiguousValue('could be positive or negative', 'ambiguous_number', NEGATIVE_REMEDY);
/** A number such as `1.500`, whose point could be a decimal mark or a thousands separator. */
export const POINT_OR_GROUP = /^[+-]?[1-9]\d{0,2}\.\d{3}$/;

/** Matches digits grouped in threes or in the Indian way. The separator is the other mark, a space or an apostrophe. */
const grouped = (mark: string, other: string) =>
  new RegExp(`^[1-9](?:\\d{0,2}([${other} '])\\d{3}(?:\\1\\d{3})*|\\d?(?:,\\d\\d)+,\\d{3})(?:[${mark}]\\d*)?$`);
const GROUPED = { '.': grouped('.', ','), ',': grouped(',', '.') };

function withPoint(digits: string, mark: Mark): string | undefined {
  const groups = mark === '.' ? /[, ']/g : /[. ']/g;
  const bare = digits.replace(groups, '');
  return bare === digits || GROUPED[mark].test(digits) ? bare.replace(mark, '.') : undefined;
}

function parse(text: string | undefined): Numeral | undefined {
  const [, sign, whole = '', fraction = '', exponent = '0'] = WITH_POINT.exec(text ?? '') ?? [];
  const digits = whole + fraction;
  if (digits === '' || Math.abs(Number(exponent)) > MAX_EXPONENT) return undefined;
  const point = whole.length + Number(exponent);
  return {
    negative: sign === '-' && /[1-9]/.test(digits),
    whole: digits.slice(0, Math.max(point, 0)).padEnd(point, '0').replace(/^0+/, ''),
    fraction: point < 0 ? '0'.repeat(-point) + digits : digits.slice(point),
  };
}

/** On a bank statement DR is negative and CR positive. In a column with no DR, CR often marks the negative amounts. */
function isNegative({ negative, side, digits }: Amount, text: string, format: ColumnFormat): boolean | undefined {
  if (!side || !/[1-9]/.test(digits)) return negative;
  if (side === 'DR' && !format.negative.stated) {
    format.negative.observe('DR', text);
    return true;
  }
  const negativeSide = format.negative.resolveFor(text);
  return negativeSide && negativeSide === side;
}

/** Reads a number as people write it, and records in `columnFormat` the decimal mark that it shows or needs. */
export function readNumeral(text: string, noun: string, columnFormat: ColumnFormat): Numeral | ParseError {
  const { mark, currency, templateTexts } = columnFormat;
  if (mark.value === ',' && templateTexts.has(text)) return AMBIGUOUS_POINT;
  const plain = parse(text);
  if (plain && (mark.value === '.' || !text.includes('.'))) return plain;
  const inGroups = mark.value && GROUPED[mark.value].test(text) && parse(withPoint(text, mark.value));
  if (inGroups) return inGroups;
  const amount: Amount | undefined = plain
    ? { digits: text.replace(/^[+-]/, ''), negative: plain.negative, percent: false }
    : amountOf(text);
  if (!amount) return new ParseError(`is not ${noun}`);
  const [byPoint, byComma] = [withPoint(amount.digits, '.'), withPoint(amount.digits, ',')].map((digits) =>
    parse(digits) ? digits : undefined,
  );
  if (!byPoint && !byComma) return new ParseError(`is not ${noun}`);
  let chosen: Mark | undefined = mark.stated ?? (byPoint ? '.' : ',');
  if (!mark.stated && byPoint !== byComma) {
    if (byPoint && byComma) chosen = mark.resolveFor(text);
    else mark.observe(chosen, text);
  }
  const negative = isNegative(amount, text, columnFormat);
  if (!chosen) return AMBIGUOUS_MARK;
  if (negative === undefined) return AMBIGUOUS_SIGN;
  const numeral = parse(chosen === '.' ? byPoint : byComma);
  if (!numeral) return new ParseError(`is not ${noun} with "${chosen}" as its decimal mark`);
  if (amount.currency) currency.observe(amount.currency, text);
  const shift = amount.percent ? 'e-2' : '';
  return parse(`${negative ? '-' : ''}${formatNumeral(numeral)}${shift}`) ?? numeral;
}

export function formatNumeral({ negative, whole, fraction }: Numeral): string {
  return `${negative ? '-' : ''}${whole || '0'}${fraction ? `.${fraction}` : ''}`;
}

/** Whether there are digits other than zeros beyond `scale` decimals. A negative scale counts tens, hundreds and so on. */
export function exceedsScale({ whole, fraction }: Numeral, scale: number): boolean {
  return /[1-9]/.test((whole + fraction).slice(Math.max(whole.length + scale, 0)));
}

/** Rounds half away from zero, as spreadsheets and SQL do. */
export function toScale(numeral: Numeral, scale: number): Numeral {
  const { negative, whole, fraction } = numeral;
  if (fraction.length <= scale) return numeral;
  const unit = 10n ** BigInt(fraction.length - scale);
  const rounded = (BigInt(whole + fraction) + unit / 2n) / unit;
  return parse(`${negative ? '-' : ''}${rounded}e${-scale}`) ?? numeral;
}
