import { Misfit } from './types.js';

/** A number taken apart, with every digit that was written. `whole` has no leading zeros, so it can be empty. */
export interface Numeral {
  negative: boolean;
  whole: string;
  fraction: string;
}

const MAX_EXPONENT = 1000;
const WITH_POINT = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const GROUPED = { '.': /^[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?$/, ',': /^[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?$/ };
export const EITHER_WAY = new Misfit(
  'could have a decimal point or group thousands, since the file has a decimal comma. Write it with a comma, or with no point',
);
export const POINT_OR_GROUP = /^[+-]?[1-9]\d{0,2}\.\d{3}$/;

function withPoint(text: string, mark: '.' | ','): string | undefined {
  const group = mark === '.' ? ',' : '.';
  if (text.includes(group) && !GROUPED[mark].test(text)) return undefined;
  return text.replaceAll(group, '').replace(mark, '.');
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

/**
 * Reads the numbers of one column, and watches whether the column settles its decimal mark.
 * `1.234` is read with a decimal point, which stands only if another value proves that mark and none a comma.
 */
export class Numerals {
  readonly #mark: '.' | ',' | undefined;
  /** Texts that a template wrote into the column. Its own numbers have a point, and the file's a comma, so these could be either. */
  readonly foreign = new Set<string>();
  #doubtful: string | undefined;
  #provesPoint = false;
  #provesComma = false;

  constructor(mark?: '.' | ',') {
    this.#mark = mark;
  }

  /** Whether plain text such as `12.5` can be taken as it is, without going through `read`. */
  get pointIsSettled(): boolean {
    return this.#mark ? this.#mark === '.' : this.#provesPoint;
  }

  /** A value whose reading the column leaves open. Ask once the whole column is read. */
  get doubt(): string | undefined {
    return this.#provesPoint && !this.#provesComma ? undefined : this.#doubtful;
  }

  read(text: string, noun: string): Numeral | Misfit {
    if (this.foreign.size > 0 && this.foreign.has(text)) return EITHER_WAY;
    const numeral = parse(this.#mark ? withPoint(text, this.#mark) : text);
    if (this.#mark)
      return (
        numeral ??
        new Misfit(`is not ${noun}${/^[-+\d.,]+$/.test(text) ? ` with "${this.#mark}" as its decimal mark` : ''}`)
      );
    if (numeral) {
      if (POINT_OR_GROUP.test(text)) this.#doubtful ??= text;
      else if (text.includes('.')) this.#provesPoint = true;
      return numeral;
    }
    const [byPoint, byComma] = [parse(withPoint(text, '.')), parse(withPoint(text, ','))];
    if (byComma && !byPoint) this.#provesComma = true;
    if (!byPoint && !byComma) return new Misfit(`is not ${noun}`);
    return new Misfit('has separators. Name the decimal mark with --decimal . or --decimal , (source.decimal)');
  }

  /** Whether `text`, a plain number with a point, must still go through `read` for the column's verdict. */
  needsLook(text: string): boolean {
    return !this.pointIsSettled || (this.#doubtful === undefined && text.charCodeAt(text.length - 4) === 46);
  }
}

export function spell({ negative, whole, fraction }: Numeral): string {
  return `${negative ? '-' : ''}${whole || '0'}${fraction ? `.${fraction}` : ''}`;
}

/** Whether digits other than zeros stand beyond `scale` decimals. A negative scale counts tens, hundreds and so on. */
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
