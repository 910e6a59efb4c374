import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FUNCTIONS } from '../../src/formula/functions/index.js';
import { FormulaError, FormulaFailure, parseFormula } from '../../src/formula/index.js';
import { evaluate, shown } from './evaluate.js';

const RUNS = { seed: 20_261_231, numRuns: 1000 };

const abs = (n: bigint) => (n < 0n ? -n : n);

/** The model: a number is a count of units of 10 to the power of -scale. */
function written(units: bigint, scale: number): string {
  const unit = 10n ** BigInt(scale);
  const fraction = String((abs(units) % unit) + unit)
    .slice(1)
    .replace(/0+$/, '');
  return `${units < 0n ? '-' : ''}${abs(units) / unit}${fraction && `.${fraction}`}`;
}

const nearest = (top: bigint, bottom: bigint) =>
  ((2n * abs(top) + abs(bottom)) / (2n * abs(bottom))) * (top < 0n === bottom < 0n ? 1n : -1n);

const units = fc
  .tuple(fc.oneof(fc.bigInt(-999n, 999n), fc.bigInt(-(10n ** 30n), 10n ** 30n)), fc.nat(10))
  .map(([digits, zeros]) => digits * 10n ** BigInt(zeros));

test('arithmetic agrees with whole numbers of a small unit', () => {
  fc.assert(
    fc.property(units, units, fc.nat(8), (a, b, decimals) => {
      const of = (formula: string) => shown(formula, { A: written(a, 8), B: written(b, 8) }, { decimal: '.' });
      expect(of('{A} + {B}')).toBe(written(a + b, 8));
      expect(of('{A} - {B}')).toBe(written(a - b, 8));
      expect(of('{A} * {B}')).toBe(written(a * b, 16));
      expect(of('{A} < {B}')).toBe(String(a < b));
      expect(of(`ROUND({A}, ${decimals})`)).toBe(written(nearest(a, 10n ** BigInt(8 - decimals)), decimals));
      expect(of('SQRT({A} * {A})')).toBe(written(abs(a), 8));
      if (b === 0n) return;
      expect(of(`ROUND({A} / {B}, ${decimals})`)).toBe(written(nearest(a * 10n ** BigInt(decimals), b), decimals));
      expect(of('{A} / {B} * {B}')).toBe(written(a, 8));
      expect(of('MOD({A}, {B})')).toBe(written(((a % b) + b) % b, 8));
    }),
    RUNS,
  );
});

interface Term {
  text: string;
  rank: number;
  value: bigint;
}

const bracketed = ({ text, rank }: Term, min: number) => (rank < min ? `(${text})` : text);

const { term } = fc.letrec<{ term: Term }>((tie) => ({
  term: fc.oneof(
    { maxDepth: 5 },
    fc.bigInt(0n, 99n).map((value) => ({ text: String(value), rank: 3, value })),
    tie('term').map((inner) => ({ text: `-${bracketed(inner, 3)}`, rank: 3, value: -inner.value })),
    fc
      .tuple(tie('term'), fc.constantFrom('+', '-', '*'), tie('term'), fc.constantFrom('', ' ', '\n'))
      .map(([a, sign, b, gap]) => {
        const rank = sign === '*' ? 2 : 1;
        const value = sign === '*' ? a.value * b.value : sign === '+' ? a.value + b.value : a.value - b.value;
        return { text: [bracketed(a, rank), sign, bracketed(b, rank + 1)].join(gap), rank, value };
      }),
  ),
}));

test('a tree written with the fewest brackets keeps its value', () => {
  fc.assert(
    fc.property(term, ({ text, value }) => {
      expect(shown(text)).toBe(String(value));
    }),
    RUNS,
  );
});

test('any text can be quoted', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom('"', '{', '}', '\\', '\n', ' ', 'a', '😀') }), (text) => {
      expect(shown(`"${text.replaceAll('"', '""')}"`)).toBe(text);
    }),
    RUNS,
  );
});

test('any run of tokens is parsed, or refused with a place inside it', () => {
  const pieces = fc.constantFrom(...'{A} { } " "a" 1 . e ( ) , - * & = < > IF( SUM( TRUE 😀'.split(' '), ' ');
  fc.assert(
    fc.property(fc.string({ unit: pieces, maxLength: 8 }), (text) => {
      let offset = 0;
      try {
        parseFormula(text);
      } catch (error) {
        if (!(error instanceof FormulaError)) throw error;
        offset = error.offset;
      }
      expect(offset).toBeLessThanOrEqual(text.length);
    }),
    RUNS,
  );
});

test('no function throws or gives nonsense, whatever its cells hold', () => {
  const cell = fc.constantFrom(
    ...['', '0', '1', '-1', '2.5', '12', '1e15', '-1e15', '1e999', '1,5', 'x', '😀', 'yes', 'months', 'h', '24:00'],
    ...['0001-01-01', '9999-12-31 23:59:59.9', '9999-12-31 23:00-05:00', '2025-11-02 01:30', '1800-01-01 00:00Z'],
  );
  for (const { name, arity, parameters } of FUNCTIONS.values()) {
    if (parameters.some((parameter) => parameter.literal && !('fallback' in parameter))) continue;
    const max = parameters.at(-1)?.literal ? arity.min : Math.min(arity.max, arity.step > 1 ? arity.min : 4);
    fc.assert(
      fc.property(fc.array(cell, { minLength: arity.min, maxLength: max }), (cells) => {
        const formula = `${name}(${cells.map((_, i) => `{${i}}`).join()})`;
        const result = evaluate(formula, Object.fromEntries(cells.entries()), { timezone: 'America/New_York' });
        const text = result instanceof FormulaFailure ? result.message : result?.text;
        expect(text ?? 'blank').not.toMatch(/^$|NaN|undefined|Infinity/);
      }),
      { ...RUNS, numRuns: 100 },
    );
  }
});
