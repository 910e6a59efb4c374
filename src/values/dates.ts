import { copyOf } from '../core/substrings.js';
import { counted } from '../core/wording.js';
import type { ColumnFormat } from './column-format.js';
import { CLOCK, type Moment, momentOf, momentParser } from './date-format.js';
import { type DateTimeType, type Notation, ParseError, type Reader, type TimeType, tooPrecise } from './types.js';
import { Zone } from './zones.js';

// These dates exist in every year, so they need no check against the calendar.
const ALWAYS_VALID_DATE = String.raw`[1-9]\d{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)`;
const CLOCK_OF_DAY = String.raw`(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d`;
const CANONICAL_DATE = new RegExp(`^${ALWAYS_VALID_DATE}$`);
const CANONICAL_TIME = new RegExp(`^${CLOCK_OF_DAY}$`);
const CANONICAL_DATETIME = new RegExp(`^${ALWAYS_VALID_DATE} ${CLOCK_OF_DAY}$`);
/** As programs write a time in UTC, or with no zone. */
const ISO_DATETIME = new RegExp(
  String.raw`^(${ALWAYS_VALID_DATE})[T ](${CLOCK_OF_DAY})(?:\.(?=\d{1,12}(?!\d))(\d*[1-9])?0*)?(Z|\+00:00)?$`,
);
const TIME = new RegExp(`^(?<minus>-)?${CLOCK}$`, 'iu');
const MAX_DURATION = 839 * 3600;

const MAX_CACHED_DATES = 4000;
const TWO_DIGITS = Array.from({ length: 100 }, (_, n) => String(n).padStart(2, '0'));

export const twoDigits = (n: number) => TWO_DIGITS[n] ?? String(n);

export const dateText = (year: number, month: number, day: number) =>
  `${String(year).padStart(4, '0')}-${twoDigits(month)}-${twoDigits(day)}`;

/** Takes milliseconds. It is several times quicker than `toISOString`. */
function dateTimeText(clock: number): string | undefined {
  const date = new Date(clock);
  const year = date.getUTCFullYear();
  if (year < 1 || year > 9999) return undefined;
  const time = `${twoDigits(date.getUTCHours())}:${twoDigits(date.getUTCMinutes())}:${twoDigits(date.getUTCSeconds())}`;
  return [dateText(year, date.getUTCMonth() + 1, date.getUTCDate()), time].join(' ');
}

/** `minutes` are east of UTC. */
export function formatOffset(minutes: number): string {
  const size = Math.abs(minutes);
  return `${minutes < 0 ? '-' : '+'}${twoDigits(Math.floor(size / 60))}:${twoDigits(size % 60)}`;
}

const isClock = ({ minute, second, hour }: Moment) => hour >= 0 && minute < 60 && second < 60;

/** The moment's clock time in milliseconds, counted as if in UTC; undefined if the calendar has no such time. */
function clockOf(moment: Moment): number | undefined {
  const { year, month, day, hour, minute, second } = moment;
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  const exists = year > 0 && date.getUTCMonth() === month - 1 && date.getUTCDate() === day;
  return exists && hour < 24 && isClock(moment) ? date.setUTCHours(hour, minute, second) : undefined;
}

function momentReader(
  notation: Notation,
  columnFormat: ColumnFormat,
): (text: string) => { moment: Moment; clock: number } | ParseError {
  const { dateFormat } = notation;
  const parse = momentParser(notation, columnFormat);
  const unreadable = dateFormat
    ? new ParseError(`is not a date in the format ${dateFormat}`)
    : new ParseError('is not a date like 2025-03-09', 'invalid_value', {
        setting: 'dateFormat',
        purpose: 'To read another format',
      });
  return (text) => {
    const moment = parse(text);
    if (!moment || moment instanceof ParseError) return moment ?? unreadable;
    const clock = clockOf(moment);
    return clock === undefined ? new ParseError('is not a date or time that exists') : { moment, clock };
  };
}

/** Fits the decimals of a second to a column. `carry` is the second that rounding up may add. */
function fitFraction(fraction: string, digits: number, round = false): { text: string; carry: number } | ParseError {
  if (fraction.length <= digits) return { text: fraction && `.${fraction}`, carry: 0 };
  if (!round) {
    const kept = digits === 0 ? 'whole seconds' : `${counted(digits, 'decimal')} of a second`;
    return tooPrecise(`is more exact than the column, which keeps ${kept}`);
  }
  const units = Number(fraction.slice(0, digits)) + (fraction.charAt(digits) >= '5' ? 1 : 0);
  if (units === 10 ** digits) return { text: '', carry: 1 };
  return { text: `.${String(units).padStart(digits, '0')}`.replace(/\.?0*$/, ''), carry: 0 };
}

export function dateReader(notation: Notation, columnFormat: ColumnFormat): Reader {
  const { dateFormat } = notation;
  const read = momentReader(notation, columnFormat);
  // A column has few distinct dates, and a text that has been read once always gives the same date.
  const known = new Map<string, string>();
  return (text) => {
    const date = dateFormat === undefined && CANONICAL_DATE.test(text) ? text : known.get(text);
    if (date) return date;
    const found = read(text);
    if (found instanceof ParseError) return found;
    const { year, month, day, hour, minute, second, fraction } = found.moment;
    if (hour || minute || second || fraction) {
      return new ParseError(
        'has a time of day, and the column keeps only the date. Remove the time',
        'value_too_precise',
      );
    }
    const value = dateText(year, month, day);
    if (known.size < MAX_CACHED_DATES) known.set(copyOf(text), value);
    return value;
  };
}

/** A column with a time zone gets UTC. Any other gets the local time in the file's zone, which is UTC by default. */
export function dateTimeReader(type: DateTimeType, notation: Notation, columnFormat: ColumnFormat): Reader {
  const { dateFormat, timezone, round } = notation;
  const read = momentReader(notation, columnFormat);
  const zone = new Zone(timezone);
  const { utcSuffix, range: [earliest, latest] = ['0001-01-01 00:00:00', '9999-12-31 23:59:59'] } = type;
  const outOfRange = new ParseError(`is outside the column's range, ${earliest} to ${latest}`, 'value_out_of_range');
  const isInUtc = zone.name === 'UTC';
  const suffix = utcSuffix ?? '';
  const checked = (seconds: string | undefined, fraction: string) =>
    !seconds || (type.range && (seconds < earliest || seconds > latest)) ? outOfRange : seconds + fraction + suffix;

  /** Reads the usual forms that need no conversion. */
  function readIso(text: string): string | ParseError | undefined {
    if (isInUtc && CANONICAL_DATETIME.test(text)) return checked(text, '');
    const [, day, time, fraction = '', utc] = ISO_DATETIME.exec(text) ?? [];
    if (!day || fraction.length > type.fractionDigits || !(isInUtc || (utc && utcSuffix !== undefined)))
      return undefined;
    return checked(`${day} ${time}`, fraction && `.${fraction}`);
  }

  return (text) => {
    const iso = dateFormat === undefined && readIso(text);
    if (iso) return iso;
    const found = read(text);
    if (found instanceof ParseError) return found;
    const { offset } = found.moment;
    const fraction = fitFraction(found.moment.fraction, type.fractionDigits, round);
    if (fraction instanceof ParseError) return fraction;

    let time = found.clock;
    if (offset !== undefined) {
      time -= offset * 60_000;
      if (utcSuffix === undefined) time = zone.clockAt(time);
    } else {
      const instant = zone.instantOf(time);
      if (instant instanceof ParseError) return instant;
      if (utcSuffix !== undefined) time = instant;
    }
    return checked(dateTimeText(time + fraction.carry * 1000), fraction.text);
  };
}

export function timeReader(
  { variant, fractionDigits, endsBeforeMidnight }: TimeType,
  { timezone = 'UTC', round }: Notation,
): Reader {
  const unreadable = new ParseError('is not a time like 14:05 or 14:05:30');
  return (text) => {
    if (variant !== 'zoned' && CANONICAL_TIME.test(text)) return text;
    const groups = TIME.exec(text)?.groups;
    const moment = groups && momentOf(groups, { timezone });
    if (moment instanceof ParseError) return moment;
    if (!moment || !isClock(moment) || (groups.minus && variant !== 'duration')) return unreadable;
    const fraction = fitFraction(moment.fraction, fractionDigits, round);
    if (fraction instanceof ParseError) return fraction;
    const seconds = moment.hour * 3600 + moment.minute * 60 + moment.second + fraction.carry;
    const endOfDay = seconds === 86_400 && !fraction.text;
    if (seconds >= (variant === 'duration' ? MAX_DURATION : 86_400) && !endOfDay) return unreadable;
    if (endOfDay && endsBeforeMidnight)
      return new ParseError(
        'is the end of the day, which the field cannot hold. Write 00:00 or 23:59:59',
        'value_out_of_range',
      );

    const sign = groups.minus && (seconds || fraction.text) ? '-' : '';
    const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
    const time = sign + parts.map(twoDigits).join(':') + fraction.text;
    if (variant !== 'zoned') {
      return moment.offset === undefined
        ? time
        : new ParseError('has an offset, which the column cannot keep. Remove it');
    }
    if (moment.offset === undefined && timezone !== 'UTC') {
      return new ParseError(`has no date, so its offset in ${timezone} is not known. Write it with its offset`);
    }
    return time + formatOffset(moment.offset ?? 0);
  };
}
