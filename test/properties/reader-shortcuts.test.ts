// The readers accept common texts by a quick check. It must agree with the full one.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ColumnFormat } from '../../src/values/column-format.js';
import { isJson } from '../../src/values/json.js';
import { readerFor } from '../../src/values/readers.js';
import { integerOf, type Notation, ParseError, type ValueType } from '../../src/values/types.js';

const RUNS = { seed: 20_261_231, numRuns: 5000 };

function parses(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

test('a text is JSON only if JSON.parse takes it', () => {
  const scalar = fc.oneof(fc.integer(), fc.constantFrom(0, 1.5, -0.25, true, null, '', 'é'), fc.string());
  const json = fc.oneof(fc.array(scalar), fc.dictionary(fc.string(), scalar)).map((value) => JSON.stringify(value));
  const edit = fc.constantFrom('', ...'{}[]",:\\\n\t .-0e');
  const property = fc.property(json, fc.nat(), fc.nat(1), edit, (valid, place, removed, added) => {
    const position = place % (valid.length + 1);
    const text = valid.slice(0, position) + added + valid.slice(position + removed);
    expect(isJson(text), text).toBe(parses(text));
  });
  fc.assert(property, RUNS);
});

test('a number is read the same with a plus, which only the full check takes', () => {
  const types: ValueType[] = [integerOf(8), integerOf(32), { kind: 'decimal', digits: { precision: 5, scale: 2 } }];
  const numeral = fc.string({ unit: fc.constantFrom(...'00129./:'), minLength: 1, maxLength: 7 });
  const property = fc.property(fc.constantFrom(...types), numeral, (type, text) => {
    const results = [text, `+${text}`].map(readerFor(type, { decimal: '.' }));
    const [quick, full] = results.map((value) => (value instanceof ParseError ? value.code : value));
    expect(quick, text).toBe(full);
  });
  fc.assert(property, RUNS);
});

/** Gives what a new column makes of a text, and what it makes of the same text after an apostrophe, which only the full check takes. */
function bothReadings(type: ValueType, notation: Notation, text: string): unknown[] {
  return [text, `'${text}`].map((each) => {
    const value = readerFor(type, notation)(each);
    if (value instanceof ParseError) return value.code;
    if (type.kind !== 'float') return value;
    return type.bits === 32 ? Math.fround(Number(value)) : Number(value);
  });
}

test('a number with a minus, a comma, groups or padding is read as the full check reads it', () => {
  const types: ValueType[] = [
    { kind: 'decimal' },
    { kind: 'decimal', digits: { precision: 7, scale: 2 } },
    { kind: 'decimal', digits: { precision: 7, scale: 2 }, unsigned: true },
    { kind: 'float', bits: 32 },
    { kind: 'float', bits: 64 },
    { kind: 'float', bits: 64, keepsIntegers: true },
  ];
  const digits = (maxLength: number) => fc.string({ unit: fc.constantFrom(...'000179'), maxLength });
  const groups = fc.array(fc.constantFrom(',000', '.250', ' 100', ',12'), { maxLength: 2 });
  const numeral = fc
    .tuple(fc.constantFrom('', '-'), digits(9), groups, fc.constantFrom('', '.', ','), digits(9))
    .map((parts) => parts.flat().join(''));
  const notation = fc.record<Notation>({ decimal: fc.constantFrom('.', ','), round: fc.boolean() });
  const property = fc.property(fc.constantFrom(...types), notation, numeral, (type, stated, text) => {
    const [quick, full] = bothReadings(type, stated, text);
    expect(quick, text).toBe(full);
  });
  fc.assert(property, { ...RUNS, numRuns: 20_000 });
});

test('a date or a time in ISO form is read as the full check reads it', () => {
  const types: ValueType[] = [
    { kind: 'date' },
    { kind: 'datetime', fractionDigits: 0 },
    { kind: 'datetime', fractionDigits: 3, utcSuffix: '+00' },
    { kind: 'datetime', fractionDigits: 12, utcSuffix: '', range: ['1970-01-01 00:00:01', '2038-01-19 03:14:07'] },
  ];
  const oneOf = (texts: string) => fc.constantFrom(...texts.split('|'));
  const day = fc.tuple(oneOf('1970|2024|2025|9999'), oneOf('01|02|03|04|12|13'), oneOf('00|01|29|30|31|32'));
  const time = fc.tuple(
    oneOf('T| '),
    oneOf('00:00:00|02:30:00|23:59:59|24:00:00|10:60:00'),
    oneOf('||.|.0|.120|.9995|.000001|.123456789012|.1000000000000'),
    oneOf('||Z|+00:00|+02:00'),
  );
  const text = fc.tuple(day, fc.option(time)).map(([date, clock]) => date.join('-') + (clock?.join('') ?? ''));
  const notation = fc.record<Notation>({ timezone: oneOf('UTC|Europe/Berlin'), round: fc.boolean() });
  const property = fc.property(fc.constantFrom(...types), notation, text, (type, stated, written) => {
    const [quick, full] = bothReadings(type, stated, written);
    expect(quick, written).toBe(full);
  });
  fc.assert(property, RUNS);
});

test('a date that could have either order is read again once its column has shown the order', () => {
  const read = readerFor({ kind: 'date' }, {}, new ColumnFormat());
  const values = ['03/04/2025', '04/25/2025', '03/04/2025', '03/04/2025'].map(read);
  expect(values).toEqual([expect.any(ParseError), '2025-04-25', '2025-03-04', '2025-03-04']);
});
