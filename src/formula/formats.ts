// The formats of TEXT and FIXED. Names are English and the decimal mark is a point, on any machine.
import { twoDigits } from '../values/dates.js';
import { MONTH_NAMES } from '../values/months.js';
import { ParseError } from '../values/types.js';
import type { DateValue } from './calendar.js';
import { Fraction } from './fraction.js';

export type Format =
  { number: (number: Fraction) => string } | { date: (date: DateValue) => string; timeOnly: boolean };

const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const NUMBER_FORMAT = /^([^\d#.,%;"\\]*)([#,]*[0,]*0|[#,]*#)(?:\.(0*)(#*))?([^\d#.,;"\\]*)$/;
const DATE_TOKEN = /am\/pm|([a-z])\1*/gi;
const HUNDRED = Fraction.of(100);
const UNKNOWN = new ParseError('is not a format like "#,##0.00" or "DD/MM/YYYY HH:mm"');

interface Layout {
  wholeDigits: number;
  decimals: number;
  optionalDecimals?: number;
  grouped: boolean;
  prefix?: string;
}

export function formatNumber(number: Fraction, layout: Layout): string {
  const { wholeDigits, decimals, optionalDecimals = 0, grouped, prefix = '' } = layout;
  const rounded = number.round(decimals + optionalDecimals);
  const [whole = '', fraction = ''] = String(rounded.abs()).split('.');
  const padded = (whole === '0' ? '' : whole).padStart(wholeDigits, '0');
  const after = fraction.padEnd(decimals, '0');
  const digits = (grouped ? padded.replace(/\B(?=(\d{3})+$)/g, ',') : padded) + (after && `.${after}`);
  return (rounded.sign < 0 ? '-' : '') + prefix + (digits || '0');
}

function numberFormat([, prefix, whole = '', decimals = '', optional = '', suffix = '']: RegExpExecArray): Format {
  const layout = {
    wholeDigits: whole.replace(/[#,]/g, '').length,
    decimals: decimals.length,
    optionalDecimals: optional.length,
    grouped: whole.includes(','),
    prefix,
  };
  return { number: (number) => formatNumber(suffix.includes('%') ? number.times(HUNDRED) : number, layout) + suffix };
}

function datePart(token: string, isMinute: boolean, twelveHours: boolean): ((date: Date) => string) | undefined {
  const digits = (of: (date: Date) => number) =>
    token.length > 2 ? undefined : (date: Date) => (token.length === 2 ? twoDigits(of(date)) : String(of(date)));
  const named = (names: string[], of: (date: Date) => number) =>
    token.length > 4 ? undefined : (date: Date) => (names[of(date)] ?? '').slice(0, token.length === 3 ? 3 : undefined);
  if (token === 'am/pm' || token === 'a') return (date) => (date.getUTCHours() < 12 ? 'AM' : 'PM');
  if (token === 'yyyy') return (date) => String(date.getUTCFullYear()).padStart(4, '0');
  if (token === 'yy') return (date) => twoDigits(date.getUTCFullYear() % 100);
  if (token === 't') return () => 'T';
  if (isMinute) return digits((date) => date.getUTCMinutes());
  if (token[0] === 'm')
    return digits((date) => date.getUTCMonth() + 1) ?? named(MONTH_NAMES, (date) => date.getUTCMonth());
  if (token[0] === 'd') return digits((date) => date.getUTCDate()) ?? named(WEEKDAYS, (date) => date.getUTCDay());
  if (token[0] === 'h') return digits((date) => (twelveHours ? date.getUTCHours() % 12 || 12 : date.getUTCHours()));
  return token[0] === 's' ? digits((date) => date.getUTCSeconds()) : undefined;
}

function dateFormat(format: string): Format | ParseError {
  const tokens = [...format.matchAll(DATE_TOKEN)].map(([token]) => token.toLowerCase());
  if (tokens.length === 0 || /[\d#"\\[;]/.test(format)) return UNKNOWN;
  const twelveHours = tokens.some((token) => token[0] === 'a');
  const isMinute = (i: number) =>
    /^mm?$/.test(tokens[i] ?? '') && (tokens[i - 1]?.[0] === 'h' || tokens[i + 1]?.[0] === 's');
  const parts = tokens.map((token, i) => datePart(token, isMinute(i), twelveHours));
  if (parts.includes(undefined)) return UNKNOWN;
  return {
    timeOnly: tokens.every((token, i) => isMinute(i) || /^[hsa]/.test(token)),
    date: ({ parts: date }) => {
      let next = 0;
      return format.replace(DATE_TOKEN, () => parts[next++]?.(date) ?? '');
    },
  };
}

export function parseFormat(format: string): Format | ParseError {
  const match = NUMBER_FORMAT.exec(format);
  // The zeros of "hh:00" are not a number.
  return match && !/[:/]/.test(format) ? numberFormat(match) : dateFormat(format);
}
