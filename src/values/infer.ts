import { Numerals } from './numerals.js';
import { readerFor } from './readers.js';
import { integerOf, Misfit, type Notation, type ValueType } from './types.js';

/** The type for a new column: one that keeps every value seen as it was meant. */
export type InferredType =
  | { kind: 'integer' | 'boolean' | 'date' }
  | { kind: 'datetime'; zoned: boolean; fractional: boolean }
  | { kind: 'decimal'; scale: number }
  | { kind: 'text'; longest: number };

// A leading zero or plus sign, or an exponent, marks a code: 01234, +4930123, 4E12.
const NUMBER = /^-?(?:0(?!\d)|[1-9])[\d.,]*$/;
const ZONED = /\d:\d\d.*(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$/i;
const MAX_SCALE = 30;

/** Narrows down a column's type, value by value. Whatever is in doubt stays text. */
export class TypeGuess {
  readonly #numerals: Numerals;
  #candidates: [kind: Exclude<InferredType['kind'], 'text'>, fits: (text: string) => boolean][];
  #longest = 0;
  #scale = 0;
  #fractional = false;
  #zoned: boolean | undefined;

  /** A key is never a decimal, since `1.10` and `1.1` may be two sections or versions. */
  constructor(notation: Notation, isKey: boolean) {
    this.#numerals = new Numerals(notation.decimal);
    const mark = notation.decimal ?? '.';
    const fits = (type: ValueType) => {
      const read = readerFor(type, { ...notation, round: false }, this.#numerals);
      return (text: string) => !(read(text) instanceof Misfit);
    };
    const isInteger = fits(integerOf(64));
    // A double is the narrowest thing that a target keeps a decimal in.
    const isDecimal = fits({ kind: 'float', bits: 64, keepsIntegers: true });
    const isDate = fits({ kind: 'date' });
    const isDateTime = fits({ kind: 'datetime', fractionDigits: 6 });
    this.#candidates = [
      ['date', (text) => !text.includes(':') && isDate(text)],
      ['datetime', (text) => isDateTime(text) && this.#notesTime(text)],
      ['integer', (text) => NUMBER.test(text) && !text.includes(mark) && isInteger(text)],
      [
        'decimal',
        (text) =>
          !isKey && NUMBER.test(text) && text.length <= MAX_SCALE && isDecimal(text) && this.#notesScale(text, mark),
      ],
      ['boolean', (text) => /^(?:true|false)$/i.test(text)],
    ];
  }

  see(text: string): void {
    this.#longest = Math.max(this.#longest, text.length);
    if (!this.#candidates.every(([, fits]) => fits(text))) {
      this.#candidates = this.#candidates.filter(([, fits]) => fits(text));
    }
  }

  get type(): InferredType {
    const kind = this.#longest > 0 && !this.#numerals.doubt ? this.#candidates[0]?.[0] : undefined;
    if (kind === undefined) return { kind: 'text', longest: this.#longest };
    if (kind === 'decimal') return { kind, scale: this.#scale };
    if (kind === 'datetime') return { kind, zoned: this.#zoned ?? false, fractional: this.#fractional };
    return { kind };
  }

  #notesTime(text: string): boolean {
    this.#fractional ||= /:\d\d[.,]\d/.test(text);
    this.#zoned ??= ZONED.test(text);
    return this.#zoned === ZONED.test(text);
  }

  #notesScale(text: string, mark: string): boolean {
    if (text.includes(mark)) this.#scale = Math.max(this.#scale, text.length - text.indexOf(mark) - 1);
    return true;
  }
}
