import fc from 'fast-check';
import { DateTime } from 'luxon';
import { expect, test } from 'vitest';
import { readerFor } from '../../src/values/readers.js';
import { integerOf, type Notation, ParseError, type ValueType } from '../../src/values/types.js';

const RUNS = { seed: 20_261_231, numRuns: 2000 };

function read(type: ValueType, text: string, notation: Notation = { decimal: '.' }): string | undefined {
  const value = readerFor(type, notation)(text);
  return value instanceof ParseError ? undefined : value;
}

/** A number of millionths, as text. */
const spelled = (n: bigint) =>
  `${n < 0n ? '-' : ''}${String(n < 0n ? -n : n)
    .padStart(7, '0')
    .replace(/\d{6}$/, '.$&')}`;
const millionths = (text: string) =>
  BigInt(`${text}${text.includes('.') ? '' : '.'}000000`.replace(/\.(\d{6}).*/, '$1'));

test('an integer keeps every digit, or fails for its range', () => {
  const property = fc.property(
    fc.bigInt(-(2n ** 65n), 2n ** 65n),
    fc.constantFrom(16, 32, 64),
    fc.nat(60),
    (big, bits, shift) => {
      const n = big >> BigInt(shift);
      expect(read(integerOf(bits), String(n))).toBe(BigInt.asIntN(bits, n) === n ? String(n) : undefined);
    },
  );
  fc.assert(property, RUNS);
});

test('a decimal keeps its value, rounds half away from zero if told to, or fails', () => {
  const amount = fc
    .tuple(fc.bigInt(-99_999n, 99_999n), fc.nat(7))
    .map(([digits, zeros]) => digits * 10n ** BigInt(zeros));
  const property = fc.property(
    amount,
    fc.nat(4),
    fc.nat(4),
    fc.boolean(),
    fc.boolean(),
    (n, whole, scale, round, short) => {
      const unit = 10n ** BigInt(6 - scale);
      const rounded = ((n + (n < 0n ? -unit : unit) / 2n) / unit) * unit;
      const fits = (round || rounded === n) && (rounded < 0n ? -rounded : rounded) < 10n ** BigInt(whole + 6);
      const text = short ? spelled(n).replace(/\.?0+$/, '') : spelled(n);
      const value = read({ kind: 'decimal', digits: { precision: whole + scale, scale } }, text, {
        decimal: '.',
        round,
      });
      expect(value && millionths(value)).toBe(fits ? rounded : undefined);
    },
  );
  fc.assert(property, RUNS);
});

test('any double is read back from its shortest and its 17-digit spelling', () => {
  const property = fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), (x) => {
    for (const text of [String(x), x.toPrecision(17)])
      expect(Number(read({ kind: 'float', bits: 64 }, text))).toBe(x + 0);
  });
  fc.assert(property, RUNS);
});

test('a date is read exactly when the calendar has it, in any stated format', () => {
  const formats = fc.constantFrom(undefined, 'DD/MM/YYYY', 'MM-DD-YYYY', 'YYYYMMDD', 'DD.MM.YYYY');
  const property = fc.property(
    fc.integer({ min: 1890, max: 2110 }),
    fc.nat(13),
    fc.nat(32),
    formats,
    (year, month, day, dateFormat) => {
      const two = (n: number) => String(n).padStart(2, '0');
      const text = (dateFormat ?? 'YYYY-MM-DD')
        .replace('YYYY', String(year))
        .replace('MM', two(month))
        .replace('DD', two(day));
      expect(read({ kind: 'date' }, text, { dateFormat })).toBe(
        DateTime.utc(year, month, day).toISODate() ?? undefined,
      );
    },
  );
  fc.assert(property, RUNS);
});

test('a local time becomes its instant, and fails only where the clock shows it twice', () => {
  const zones = fc.constantFrom('Europe/Paris', 'America/Sao_Paulo', 'Australia/Lord_Howe', 'Asia/Kathmandu');
  const changeDays = fc.constantFrom(
    '2018-02-17',
    '2018-03-24',
    '2018-03-31',
    '2018-10-06',
    '2018-10-27',
    '2018-11-03',
  );
  const property = fc.property(zones, changeDays, fc.nat(200), (timezone, day, quarters) => {
    const instant = DateTime.fromISO(day, { zone: 'utc' }).plus({ minutes: quarters * 15 });
    const local = instant.setZone(timezone);
    const plain = (time: DateTime) => time.toFormat('yyyy-MM-dd HH:mm:ss');
    const expected = local.getPossibleOffsets().length === 1 ? plain(instant) : undefined;
    expect(read({ kind: 'datetime', fractionDigits: 0, utcSuffix: '' }, plain(local), { timezone })).toBe(expected);
    expect(read({ kind: 'datetime', fractionDigits: 0 }, `${plain(instant)}Z`, { timezone })).toBe(plain(local));
  });
  fc.assert(property, { ...RUNS, numRuns: 600 });
});

test.each([
  ['D MMM YYYY', '9 mar 2025', '2025-03-09 00:00:00'],
  ['MMMM D, YYYY', 'March 25, 2025 2:05 PM', '2025-03-25 14:05:00'],
  ['DD/MM/YY HH:mm', '01/02/69 07:08', '1969-02-01 07:08:00'],
  ['yyyymmddHHmmss', '20250309140500', '2025-03-09 14:05:00'],
  ['YYYY-MM-DDTHH:mm:ss', '2025-03-09T14:05:00+01:00', '2025-03-09 13:05:00'],
  ['D MMM YYYY', '9 Foo 2025', undefined],
])('the format %s reads %s', (dateFormat, text, expected) => {
  expect(read({ kind: 'datetime', fractionDigits: 0 }, text, { dateFormat })).toBe(expected);
});
