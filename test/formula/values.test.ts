import { describe, expect, test, vi } from 'vitest';
import { compileFormula, parseFormula } from '../../src/formula/index.js';
import { ColumnFormat } from '../../src/values/column-format.js';
import type { Notation } from '../../src/values/types.js';
import { evaluate, shown } from './evaluate.js';

/** A pattern is for the message of a failure, and an object for its code and remedy. The cells are those of the columns A and B. */
type Case = [formula: string, result: string | RegExp | typeof NEEDS_DECIMAL, a?: string, b?: string];

const NEEDS_DECIMAL = { code: 'ambiguous_number', remedy: { setting: 'decimal' } };
const NEEDS_DATE_FORMAT = { code: 'ambiguous_date', remedy: { setting: 'dateFormat' } };

function cases(title: string, list: Case[], notation: Notation = {}): void {
  describe(title, () => {
    for (const [formula, result, A = '', B = ''] of list) {
      test(`${formula} of "${A}" and "${B}"`, () => {
        if (typeof result === 'string') expect(shown(formula, { A, B }, notation)).toBe(result);
        else {
          const failure = result instanceof RegExp ? { message: expect.stringMatching(result) } : result;
          expect(evaluate(formula, { A, B }, notation)).toMatchObject(failure);
        }
      });
    }
  });
}

cases('numbers', [
  ['0.1 + 0.2', '0.3'],
  ['ROUND(-0.001, 2)', '0'],
  ['1e21 * 10', `1${'0'.repeat(22)}`],
  ['{A} + 1', '9007199254740994', '9007199254740993'],
  ['2 / 3', `0.${'6'.repeat(33)}7`],
  ['1e-40 / 3', `0.${'0'.repeat(40)}${'3'.repeat(34)}`],
  ['1e40 / 3', `${'3'.repeat(40)}.${'3'.repeat(10)}`],
  ['ROUND(0.01 / 12 * 6, 2)', '0.01'],
  ['SQRT(2)', '1.414213562373095048801688724209698'],
  ['SQRT(1 / 9) * 3', '1'],
  ['ROUND(POWER(1 + 0.05 / 12, -360), 12)', '0.223826595641'],
  ['SQRT(-1)', /negative/],
  ['POWER(0, -1)', /zero/],
  ['POWER(2, 0.5)', /not a whole number/],
  ['MOD(1, 0)', /zero/],
]);

cases('blanks', [
  ['{A} * 2', ''],
  ['{A} / 0', ''],
  ['-{A}', ''],
  ['{A} & "x"', 'x'],
  ['ISBLANK(LEFT("x", 0))', 'true'],
  ['{A} = ""', 'true'],
  ['{A} = 0', 'false'],
  ['{A} <> "x"', 'true'],
  ['{A} < 1', ''],
  ['IF({A} < 1, "y", "n")', 'n'],
  ['SUM({A}, {B})', ''],
  ['DATEADD({A}, 1)', ''],
  ['PADLEFT({A}, 5, "0")', ''],
]);

cases('laziness', [
  ['IF(ISBLANK({A}), 1, 1 / 0)', '1'],
  ['OR(TRUE, 1 / 0)', 'true'],
  ['COALESCE(1, 1 / 0)', '1'],
  ['COALESCE(1 / 0, 1)', /zero/],
  ['IFS(FALSE, 1 / 0, TRUE, 2, 1 / 0, 3)', '2'],
  ['SWITCH(1, 1, "a", 1 / 0, 1 / 0)', 'a'],
  ['IFERROR(1, 1 / 0)', '1'],
  ['SWITCH({A}, 1, "a")', /"2" matches no case/, '2'],
  ['IF({A}, 1, 2)', /"maybe" is not true or false/, 'maybe'],
]);

cases('comparisons', [
  ['{A} > 9', 'true', '10'],
  ['{A} > 9', /not a number/, 'ten'],
  ['{A} = 5', 'false', 'n/a'],
  ['{A} = 5', /not a number/, '5 kg'],
  ['{A} = TRUE', 'true', 'yes'],
  ['{A} > {B}', 'true', '10', '9'],
  ['{A} > {B}', 'true', '2025-10-1', '2025-9-30'],
  ['{A} > {B}', 'true', '10:00', '9:00'],
  ['{A} > {B}', 'true', 'B', 'a'],
  ['{A} = {B}', 'true', 'Ada', 'ADA'],
  ['{A} = {B}', 'true', '1.50', '1.5'],
  ['{A} = {B}', 'false', '007', '7'],
  ['{A} = {B}', 'true', '09:00', '9:00'],
  ['{A} = "01234"', 'false', '1234'],
  ['{A} = "1.5"', 'false', '1.50'],
  ['{A} > "2025-01-01"', /not a date/, 'soon'],
]);

cases('an ambiguous value is never guessed or hidden', [
  ['{A} > {B}', NEEDS_DECIMAL, '10,500', '9,500'],
  ['{A} > {B}', NEEDS_DATE_FORMAT, '01/04/2025', '02/03/2025'],
  ['{A} = "2025-04-01"', NEEDS_DATE_FORMAT, '01/04/2025'],
  ['IFERROR({A} * 1, 0)', NEEDS_DECIMAL, '1,500'],
  ['ISNUMBER({A})', NEEDS_DECIMAL, '1,500'],
  ['ISDATE({A})', NEEDS_DATE_FORMAT, '01/04/2025'],
  ['LEFT({A}, 5) * 1', /NUMBERVALUE/, '1.234 kg'],
]);

cases(
  'the notation is for columns, and not for literals',
  [
    ['{A} * 1.5', '1851.75', '1.234,50'],
    ['"1.500" * 2', '3'],
    ['LEFT({A}, 3) * 2', '3', '1,5 kg'],
    ['SUBSTITUTE({A}, ",", ".") * 2', '3', '1,5'],
    ['SUBSTITUTE({A}, ",", ".") * 2', /NUMBERVALUE/, '1,234'],
    ['{A} > {B}', 'true', '01/04/2025', '02/03/2025'],
    ['{A} > "2025-03-31"', 'true', '01/04/2025'],
    ['{A} = "2025-04-01"', 'true', '01/04/2025'],
    ['{A} - {B}', '30', '01/04/2025', '02/03/2025'],
    ['MONTH("01/04/2025")', /write one like/],
  ],
  { decimal: ',', dateFormat: 'DD/MM/YYYY' },
);

cases(
  'dates with no separators',
  [
    ['{A} + 1', /number or a date/, '31012025'],
    ['{A} > {B}', /number or a date/, '31012025', '01022025'],
    ['DATEVALUE({A}) + 1', '2025-02-01', '31012025'],
    ['{A} + 1', '13', '12'],
  ],
  { dateFormat: 'DDMMYYYY' },
);

cases('dates', [
  ['{A} + 30', '2025-04-08', '2025-03-09'],
  ['{A} + 0.5', /whole number/, '2025-03-09'],
  ['{A} - {B}', /DATEDIFF/, '2025-03-09 10:00', '2025-03-08'],
  ['DATEADD({A}, 1)', '2025-03-10 14:05:00.123456789', '2025-03-09T14:05:00.123456789'],
  ['DATEADD({A}, 1)', '2025-03-10 12:05:00+00:00', '2025-03-09T14:05+02:00'],
  ['DATEADD({A}, 1, {B})', '0051-03-09', '0050-03-09', 'Year'],
  ['DATEADD({A}, 1e15, "months")', /years 1 to 9999/, '2025-03-09'],
  ['DATEADD({A}, 1e15, "hours")', /years 1 to 9999/, '2025-03-09'],
  ['DATEDIFF({A}, {B}, "months")', '1', '2025-01-31', '2025-02-28'],
  ['DATEDIFF({B}, {A}, "months")', '0', '2025-01-15', '2025-02-14'],
  ['DATEDIFF({A}, {B}, "s")', '0', '2025-01-01 00:00:00.6', '2025-01-01 00:00:01.5'],
  ['DATE(2025, 2, 30)', /no day 30/],
  ['YEAR({A})', /exists/, '2025-02-30'],
]);

cases(
  'clock changes',
  [
    ['DATEADD({A}, 1, "day")', '2025-03-09 12:00:00', '2025-03-08 12:00'],
    ['DATEADD({A}, 24, "hours")', '2025-03-09 13:00:00', '2025-03-08 12:00'],
    ['DATEADD({A}, 2, "hours")', '2025-11-02 01:30:00-05:00', '2025-11-02 00:30'],
    ['DATEADD({A}, 1, "hour")', /comes twice/, '2025-11-02 01:30'],
    ['DATEADD({A}, 1, "day")', /is skipped/, '2025-03-08 02:30-05:00'],
    ['DATEDIFF({A}, {B}, "hours")', '23', '2025-03-09', '2025-03-10'],
    ['{A} < {B}', 'true', '2025-11-02 01:45-04:00', '2025-11-02 01:15-05:00'],
  ],
  { timezone: 'America/New_York' },
);

cases('text is counted in code points', [
  ['LEN({A})', '3', '😀a😀'],
  ['LEFT({A}) & RIGHT({A}, 2)', '😀a😀', '😀a😀'],
  ['MID({A}, 2, 1)', 'a', '😀a😀'],
  ['SEARCH("A", {A})', '3', 'İ😀a'],
  ['PADLEFT({A}, 3, "😀")', '😀😀a', 'a'],
  ['SUBSTITUTE({A}, "a", "$&")', '$&', 'a'],
]);

cases('limits', [
  ['REPT("ab", 1e12)', /1,000,000 characters/],
  ['REPT("a", 1e6) & "b"', /1,000,000 characters/],
  ['SUBSTITUTE(REPT("a", 1e4), "a", REPT("b", 1e6))', /1,000,000 characters/],
  ['REGEXREPLACE(REPT("a", 1e4), "a", REPT("b", 1e6))', /1,000,000 characters/],
  ['PADLEFT("a", 1e9)', /too large/],
  ['POWER(9, 1e6)', /1,000 digits/],
  ['POWER(1.5, 1e6)', /1,000 digits/],
  ['1e600 * 1e600', /1,000 digits/],
  ['{A} * 1', /1,000 digits/, '1e1000'],
]);

test('a result says whether it is canonical', () => {
  const typed = (formula: string) => evaluate(formula, { A: '1,50' }, { decimal: ',' });
  expect(typed('COALESCE({A}, 0)')).toEqual({ text: '1,50', typed: false, passed: { column: 'A' } });
  expect(typed('{A} & ""')).toEqual({ text: '1,50', typed: false });
  expect(typed('{A} * 1')).toEqual({ text: '1.5', typed: true });
  expect(typed('{A} > 1')).toEqual({ text: 'true', typed: true });
  expect(typed('COALESCE({B}, "1.500")')).toEqual({ text: '1.500', typed: true });
  expect(typed('{B} & ""')).toBeUndefined();
});

test('a failure names the column that caused it', () => {
  const row = { Qty: 'ten', N: '0.0' };
  expect(evaluate('1 + {Qty}', row)).toEqual({
    code: 'formula_failed',
    message: '"ten" is not a number',
    column: 'Qty',
    value: 'ten',
  });
  expect(evaluate('5 / {N}', row)).toEqual({
    code: 'formula_failed',
    message: expect.stringContaining('zero'),
    column: 'N',
    value: '0.0',
  });
});

test('only a column that is read as a number can make its decimal mark ambiguous', () => {
  const ambiguousAfter = (formula: string) => {
    const format = new ColumnFormat();
    compileFormula(parseFormula(formula), () => ({ value: () => '1.234', format }), {})(0);
    return format.ambiguity?.value;
  };
  expect(ambiguousAfter('{A} * 2')).toBe('1.234');
  expect(ambiguousAfter('{A} & ({A} > "x")')).toBeUndefined();
});

test("the clock is read once, in the file's zone", () => {
  vi.useFakeTimers({ now: Date.parse('2025-03-09T02:00:00Z') });
  try {
    const column = () => ({ value: () => undefined, format: new ColumnFormat() });
    const run = compileFormula(parseFormula('TODAY() & " " & NOW()'), column, { timezone: 'America/New_York' });
    vi.advanceTimersByTime(86_400_000);
    expect(run(0)).toHaveProperty('text', '2025-03-08 2025-03-08 21:00:00-05:00');
  } finally {
    vi.useRealTimers();
  }
});
