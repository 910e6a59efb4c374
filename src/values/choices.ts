// The ways in which a value that its column does not settle could be read, for a person to choose from.

import type { Choice } from '../core/errors.js';
import { ColumnFormat, type DetectedFormat } from './column-format.js';
import { isDateFormat, momentParser } from './date-format.js';
import { formatNumeral, readNumeral } from './numerals.js';
import { ParseError } from './types.js';

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const PARTS = /(\d\d?|\p{L}{3,})([^\p{L}\d]{1,2})(\d\d?|\p{L}{3,})([^\p{L}\d]{1,2})(\d{4}|\d\d)/u;
const ORDERS = ['DMY', 'MDY', 'YMD'];

type Others = [heading: string, settled: DetectedFormat][];

function ofNumber(text: string, others: Others): Choice[] {
  return (['.', ','] as const).flatMap((decimal) => {
    const numeral = readNumeral(text, '', new ColumnFormat({ decimal }, false));
    if (numeral instanceof ParseError) return [];
    const [whole, decimals] = formatNumeral(numeral).split('.');
    // With a mark in it, the reading would be as open as the value.
    const reading = decimals
      ? `${whole} and ${Number(decimals.padEnd(3, '0'))} thousandths`
      : `the whole number ${whole}`;
    // No group of thousands has four digits.
    const plain = decimals ? whole + decimal + decimals.padEnd(4, '0') : `${whole}`;
    const against = others.find(([, { mark }]) => mark && mark !== decimal)?.[0];
    return { setting: 'decimal', value: decimal, reading, plain, against };
  });
}

function ofDate(text: string, others: Others): Choice[] {
  const [, first = '', gap = '', second = '', otherGap = '', third = ''] = PARTS.exec(text) ?? [];
  const tokenOf = (letter: string, part: string) => letter.repeat(/\D/.test(part) ? 3 : Math.max(part.length, 2));
  return ORDERS.flatMap(([a = '', b = '', c = '']) => {
    const dateFormat = tokenOf(a, first) + gap + tokenOf(b, second) + otherGap + tokenOf(c, third);
    const moment = isDateFormat(dateFormat) && momentParser({ dateFormat }, new ColumnFormat({}, false))(text);
    if (!moment || moment instanceof ParseError) return [];
    const { year, month, day } = moment;
    if (!MONTHS[month - 1] || day < 1 || day > new Date(Date.UTC(year, month, 0)).getUTCDate()) return [];
    const reading = `${day} ${MONTHS[month - 1]} ${year}`;
    const plain = text.replace(PARTS, [year, month, day].map((part) => `${part}`.padStart(2, '0')).join('-'));
    const against = others.find(([, { order }]) => order && order[0] !== a.toLowerCase())?.[0];
    return { setting: 'dateFormat', value: dateFormat, reading, plain, against };
  });
}

/** For the column's `ambiguity`. Values that contradict each other leave no choice that is right for them all. */
export function choicesOf(
  { mark, order, currency, century }: ColumnFormat,
  settled: Record<string, DetectedFormat>,
): Choice[] | undefined {
  if (mark.objection || currency.objection || order.objection) return undefined;
  const others = Object.entries(settled);
  const choices = mark.isPending
    ? ofNumber(mark.ambiguousText ?? '', others)
    : ofDate(century.ambiguousText ?? order.ambiguousText ?? '', others);
  return choices.length > 0 ? choices : undefined;
}
