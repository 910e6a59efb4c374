import { expect, test } from 'vitest';
import { FormulaError, parseFormula } from '../../src/formula/index.js';
import { shown } from './evaluate.js';

test.each([
  ['= 2 + 3 * -4', '-10'],
  ['10 - 2 - 3', '5'],
  ['1 + 2 & 3 = "33"', 'true'],
  ['--.5e1', '5'],
  ['if(true(),\n "a""b", 0)', 'a"b'],
  ['{a.b "c" (d)} & {constructor}', 'x'],
])('%s is %s', (formula, result) => {
  expect(shown(formula, { 'a.b "c" (d)': 'x' })).toBe(result);
});

test('columns are listed once each, in the order of the text', () => {
  expect(parseFormula('DATEDIFF("d", {B}, {A}) & {B} & "{C}"').columns).toEqual(['B', 'A']);
});

test.each([
  ['NOPE({Qty})', 0, /^NOPE is not a function, at character 1 of NOPE\(\{Qty\}\)/],
  ['1 + ROUDN(1)', 4, /Did you mean "ROUND"\?/],
  ['constructor(1)', 0, /not a function/],
  ['MID("a", 1)', 0, /takes 3 arguments and has 2.*MID\(text, start, count\)/],
  ['IFS(TRUE, 1, 2)', 0, /in pairs/],
  [' = ', 3, /empty/],
  ['1 +', 3, /ends where a value is needed/],
  ['2 * (1 + 2', 4, /not closed/],
  ['1)', 1, /not opened/],
  ['"a"" & 1', 0, /text is not closed/],
  ['{Qty * 2', 0, /column name is not closed/],
  ['{} * 2', 0, /no name/],
  ['Qty * 2', 0, /Write \{Qty\}/],
  ["'a'", 0, /double quotes/],
  ['{A} AND {B}', 4, /AND\(first, second\)/],
  ['1 < {N} < 5', 8, /cannot be chained/],
  ['DATEADD({D}, 1, "fortnight")', 16, /not one of the units/],
  ['REGEXMATCH({A}, {B})', 16, /must be a text in quotes/],
  ['REGEXMATCH({A}, "(")', 16, /not a regular expression/],
  ['TEXT({A}, "0.0E+00")', 10, /not a format/],
  ['DATEVALUE({A}, "DD/MM")', 15, /not a date format/],
  ['1e5000', 0, /too many digits/],
])('%s is refused', (formula, offset, message) => {
  expect(() => parseFormula(formula)).toThrow(FormulaError);
  expect(() => parseFormula(formula)).toThrow(
    expect.objectContaining({ offset, message: expect.stringMatching(message) }),
  );
});

test('length and nesting are limited, and anything within the limits runs', () => {
  const nested = (depth: number) => `${'ABS('.repeat(depth)}1${')'.repeat(depth)}`;
  expect(shown(nested(64))).toBe('1');
  expect(() => parseFormula(nested(65))).toThrow(/nested more than 64/);
  expect(() => parseFormula(`${'-'.repeat(8000)}1`)).toThrow(/nested more than 64/);
  expect(shown(`1${'+1'.repeat(4095)}`)).toBe('4096');
  expect(() => parseFormula(`1${'+1'.repeat(4096)}`)).toThrow(/longer than 8,192/);
});
