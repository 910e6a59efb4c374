// XPath computes in binary doubles, where 0.1 + 0.2 is 0.30000000000000004. Here the same doubles are computed as decimals.
import { Fraction, ZERO } from '../../formula/fraction.js';

/** A double keeps any decimal of this many digits. */
const EXACT_DIGITS = 15;
/** At this size and above, rounding a double to 15 digits loses cents. */
const LARGE = 1e13;

const EXACT: Record<string, (a: Fraction, b: Fraction) => Fraction> = {
  '+': (a, b) => a.plus(b),
  '-': (a, b) => a.minus(b),
  '*': (a, b) => a.times(b),
  div: (a, b) => a.dividedBy(b),
  mod: (a, b) => a.minus(b.times(a.dividedBy(b).round(0, 'down'))),
};
const BINARY: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  div: (a, b) => a / b,
  mod: (a, b) => a % b,
};

/** A double's shortest digits, with no exponent. */
export function plainText(value: number): string {
  const text = String(value);
  const [, sign, first, rest = '', exponent] = /^(-?)(\d)(?:\.(\d+))?e([+-]\d+)$/.exec(text) ?? [];
  if (exponent === undefined) return text;
  const shift = Number(exponent);
  return sign + (shift > 0 ? first + rest.padEnd(shift, '0') : `0.${'0'.repeat(-shift - 1)}${first}${rest}`);
}

const decimalOf = (value: number) => Fraction.parse(plainText(value));
const longNumbersIn = (text: string) => text.match(/(?<![\d.])(?=[\d.]{16})\d+(?:\.\d+)?/g) ?? [];

/** A quotient such as 1 div 3, whose last digit is already off. */
const isRounded = (value: number) =>
  Number(value.toPrecision(EXACT_DIGITS)) !== value && /\.\d{7}/.test(plainText(value));

export class DecimalArithmetic {
  /** The first number that was needed and that no double can hold. The stylesheet's output is then wrong. */
  tooLong: string | undefined;
  /** The input's numbers that no double can hold, by the double nearest to each. */
  readonly #inexact = new Map<number, string>();
  readonly #inputNumbers: Set<string>;

  constructor(input: string) {
    this.#inputNumbers = new Set(longNumbersIn(input));
    for (const text of this.#inputNumbers) {
      const value = Number(text);
      if (Number.isFinite(value) && decimalOf(value).compare(Fraction.parse(text)) !== 0)
        this.#inexact.set(value, text);
    }
  }

  readonly calculate = (operator: string, a: number, b: number): number => {
    const binary = BINARY[operator]?.(a, b) ?? Number.NaN;
    if (![a, b, binary].every(Number.isFinite)) return binary;
    this.#noteInexact([a, b]);
    if ([a, b, binary].every(Number.isSafeInteger)) return binary;
    const exact = EXACT[operator]?.(decimalOf(a), decimalOf(b)) ?? ZERO;
    return this.#nearest(exact, [a, b]);
  };

  readonly sum = (values: number[]): number => {
    if (!values.every(Number.isFinite)) return values.reduce((total, value) => total + value);
    this.#noteInexact(values);
    return this.#nearest(
      values.reduce((total, value) => total.plus(decimalOf(value)), ZERO),
      values,
    );
  };

  /** Finds a long number that lost digits with no arithmetic, as in number(Id). */
  checkOutput(output: string): void {
    if (this.#inexact.size === 0) return;
    this.#noteInexact(
      longNumbersIn(output)
        .filter((text) => !this.#inputNumbers.has(text) && text.replace(/\.0+$/, '') === plainText(Number(text)))
        .map(Number),
    );
  }

  #noteInexact(values: number[]): void {
    for (const value of this.#inexact.size > 0 ? values : []) this.tooLong ??= this.#inexact.get(Math.abs(value));
  }

  #nearest(exact: Fraction, operands: number[]): number {
    const text = exact.toString();
    const value = Number(text);
    // The error of a rounded operand is rounded away, so that 1 div 3 * 3 is 1.
    if (Math.abs(value) < LARGE) return operands.some(isRounded) ? Number(value.toPrecision(EXACT_DIGITS)) : value;
    if (plainText(value) !== text && Math.abs(value) < Number.POSITIVE_INFINITY && exact.round(6).compare(exact) === 0)
      this.tooLong ??= text;
    return value;
  }
}
