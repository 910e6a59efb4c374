// Numbers and dates as Intl writes them for people in many places are read right, or are left open. Never wrongly.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ColumnFormat } from '../../src/values/column-format.js';
import { readerFor } from '../../src/values/readers.js';
import type { ValueType } from '../../src/values/types.js';

const RUNS = { seed: 5, numRuns: 400 };
const locales = fc.constantFrom(
  'en-US',
  'en-GB',
  'en-IN',
  'de-DE',
  'de-CH',
  'fr-FR',
  'it-IT',
  'es-ES',
  'pt-BR',
  'nl-NL',
  'sv-SE',
);

/** Reads a column as an import does: all of it has its say first. Gives nothing if it is ambiguous. */
function columnOf(type: ValueType, texts: string[]) {
  const habits = new ColumnFormat();
  const read = readerFor(type, {}, habits);
  texts.forEach(read);
  return habits.ambiguity ? undefined : texts.map(read);
}

test('local numbers, amounts and percentages', () => {
  const styles = fc.constantFrom<Intl.NumberFormatOptions>(
    {},
    { useGrouping: false },
    { style: 'percent' },
    { style: 'currency', currency: 'EUR' },
    { style: 'currency', currency: 'CHF', currencyDisplay: 'code' },
    { style: 'currency', currency: 'GBP', currencyDisplay: 'narrowSymbol', currencySign: 'accounting' },
  );
  const number = fc
    .tuple(fc.integer({ min: -(10 ** 9), max: 10 ** 9 }), fc.nat(3))
    .map(([units, scale]) => units / 10 ** scale);
  const property = fc.property(
    locales,
    styles,
    fc.array(number, { minLength: 1, maxLength: 4 }),
    (locale, style, numbers) => {
      const { format } = new Intl.NumberFormat(locale, { ...style, maximumFractionDigits: 3 });
      const readAll = (all: number[]) =>
        columnOf(
          { kind: 'decimal' },
          all.map((n) => format(n)),
        )?.map(Number);
      expect(readAll(numbers) ?? numbers).toEqual(numbers);
      expect(readAll([...numbers, 0.125])).toEqual([...numbers, 0.125]);
    },
  );
  fc.assert(property, RUNS);
});

test('local dates, in digits and with the names of months', () => {
  const months = fc.constantFrom('numeric', '2-digit', 'short', 'long');
  const day = fc.integer({ min: -20_000, max: 30_000 }).map((days) => new Date(days * 86_400_000));
  const property = fc.property(
    locales,
    months,
    fc.array(day, { minLength: 1, maxLength: 4 }),
    (locale, month, days) => {
      const { format } = new Intl.DateTimeFormat(locale, { year: 'numeric', month, day: 'numeric', timeZone: 'UTC' });
      const readAll = (all: Date[]) =>
        columnOf(
          { kind: 'date' },
          all.map((date) => format(date)),
        );
      const iso = days.map((date) => date.toISOString().slice(0, 10));
      expect(readAll(days) ?? iso).toEqual(iso);
      expect(readAll([...days, new Date('2025-03-25')])).toEqual([...iso, '2025-03-25']);
    },
  );
  fc.assert(property, RUNS);
});
