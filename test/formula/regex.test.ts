import { expect, test } from 'vitest';
import { sourceSchema } from '../../src/config/schemas/source.js';
import { shown } from './evaluate.js';

test('a pattern with nested repeats ends on a long text that does not match', () => {
  const formula = String.raw`REGEXMATCH({A}, "^([A-Za-z0-9]+[._-]?)+@[a-z]+\.[a-z]+$")`;
  expect(shown(formula, { A: 'x'.repeat(50_000) })).toBe('false');
  expect(shown(formula, { A: 'ada.byron@example.org' })).toBe('true');
});

test.each([
  [String.raw`REGEXREPLACE({A}, "\s+", "_")`, 'a\u00a0 b', 'a_b'],
  [String.raw`REGEXREPLACE({A}, "\p{L}", "<$0>")`, 'é😀x', '<é>😀<x>'],
  ['REGEXREPLACE({A}, "x*", "-")', 'a😀', '-a-😀-'],
  ['REGEXREPLACE({A}, "(a)|(b)", "[$1$2]")', 'ab', '[a][b]'],
  [String.raw`REGEXEXTRACT({A}, "(?<=No\. )\d+")`, '7 No. 042', '042'],
  [String.raw`REGEXEXTRACT({A}, "(?<year>\d{4})")`, 'in 2025', '2025'],
  ['REGEXEXTRACT({A}, "(x)?y")', 'y', ''],
])('%s reads as in JavaScript', (formula, text, wanted) => {
  expect(shown(formula, { A: text })).toBe(wanted);
});

test.each(['a(?=b)', String.raw`(a)\1`])('%s is refused, since it needs backtracking', (pattern) => {
  expect(() => shown(`REGEXMATCH({A}, "${pattern}")`)).toThrow(/cannot run in linear time/);
  expect(sourceSchema.safeParse({ trailer: pattern }).error?.message).toMatch(/cannot run in linear time/);
});
