// Parses the condition in a matrix's input cell: a list of values, a comparison or a range.

import { quoted } from '../../core/wording.js';
import { readerFor } from '../../values/readers.js';
import { ParseError, type Reader } from '../../values/types.js';

export type Scale = 'number' | 'date';

export type Condition =
  | { oneOf: string[]; negated: boolean }
  | { scale: Scale; low?: string; high?: string; excludesLow?: boolean; excludesHigh?: boolean };

export const SCALES = { number: { kind: 'decimal' }, date: { kind: 'datetime', fractionDigits: 9 } } as const;

const BOUND_READERS: Record<Scale, Reader> = {
  number: readerFor(SCALES.number, { decimal: '.' }),
  date: readerFor(SCALES.date, {}),
};

/** Values are equal whatever their case and the zeros that end a decimal. `007` is a code, and is not `7`. */
export function comparable(text: string): string {
  return /^-?\d+\.\d+$/.test(text) ? text.replace(/\.?0*$/, '') : text.toLowerCase();
}

/** Orders two canonical numbers or dates, exactly. */
export function order(a: string, b: string, scale: Scale): number {
  if (scale === 'date') return a < b ? -1 : Number(a > b);
  const approximate = Number(a) - Number(b);
  if (approximate !== 0) return approximate;
  const decimals = Math.max(a.length, b.length);
  const [x = 0n, y = 0n] = [a, b].map((text) =>
    BigInt(text.replace(/(?:\.(\d*))?$/, (_, digits = '') => digits.padEnd(decimals, '0'))),
  );
  return Number(x - y);
}

function parseBound(text: string): { scale: Scale; value: string } | undefined {
  for (const scale of ['number', 'date'] as const) {
    const value = text.includes(',') ? undefined : BOUND_READERS[scale](text.trim());
    if (value !== undefined && !(value instanceof ParseError)) return { scale, value };
  }
  return undefined;
}

/** Returns an error message if the cell is malformed. */
export function conditionOf(cell: string): Condition | string {
  const [, operator = '', rest = ''] = /^(>=|<=|<>|>|<|=)?\s*(.*)$/s.exec(cell) ?? [];
  const unreadable = `${quoted(cell)} must compare with a number such as 1000.5, or a date such as 2025-03-09`;
  if (/^[<>]=?$/.test(operator)) {
    const { scale, value } = parseBound(rest) ?? {};
    if (!scale) return unreadable;
    const excludes = operator.length === 1;
    return operator[0] === '>'
      ? { scale, low: value, excludesLow: excludes }
      : { scale, high: value, excludesHigh: excludes };
  }
  if (operator === '' && rest.includes('..')) {
    const [low, high, third] = rest.split('..').map(parseBound);
    if (!low || !high || third || low.scale !== high.scale) return `${unreadable}, on each side of the two dots`;
    return order(low.value, high.value, low.scale) > 0
      ? `The range ${quoted(cell)} is empty. Put its lower end first`
      : { scale: low.scale, low: low.value, high: high.value };
  }
  const items = operator === '=' ? [rest] : rest.split(',').map((item) => item.trim());
  if (items.some((item) => item === '' || (operator !== '=' && /^[<>]/.test(item)))) {
    return `${quoted(cell)} is not a list of values. Give each comparison a rule of its own, or start a single value with =`;
  }
  return { oneOf: items.map(comparable), negated: operator === '<>' };
}
