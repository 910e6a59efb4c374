import { CENTURY_REMEDY, type ColumnFormat, dateFormatRemedy, EITHER_CENTURY } from './column-format.js';
import { monthOf } from './months.js';
import { AmbiguousValue, type Notation, ParseError } from './types.js';
import { offsetOf, ZONE } from './zone-names.js';

/** A date and time as written. `offset` is in minutes east of UTC. */
export interface Moment {
  year: number;
  month: number;
  day: number;
  hour: number;
  minute: number;
  second: number;
  fraction: string;
  offset: number | undefined;
  hasTime: boolean;
}

const SECONDS = String.raw`(?<second>\d\d)(?:[.,](?<fraction>\d{1,12}))?`;

/** A time of day: `14:05`, `2:05:30.25 pm`, `14:05:30+02:00`. */
export const CLOCK = String.raw`(?<hour>\d{1,3}):(?<minute>\d\d)(?::${SECONDS})?(?: ?(?<half>[ap]m))?${ZONE}`;
/** An offset after a date, as XML Schema writes it. Only offsets in use count, because `-14:05` may be a time. */
const DAY_ZONE = String.raw` ?(?<dayZone>Z|UTC|GMT|\+\d\d:?\d\d|-(?:0\d|1[0-2]):?00|-0[2349]:?30)`;
const withOptionalTime = (day: string) => new RegExp(`^${day}(?:(?:T|,? +| at )${CLOCK}|${DAY_ZONE})?$`, 'iu');
const WEEKDAY = '(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\\.?,? )?';
const [DAY, MONTH, YEAR] = [
  '(?<day>\\d\\d?)(?:st|nd|rd|th|er|\\.)?',
  '(?<month>\\p{L}{3,10})\\.?',
  '(?<year>\\d{4}|\\d\\d)',
];

export const YEAR_FIRST = withOptionalTime(String.raw`(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)`);
/** Forms that can be read in only one way, given the century. */
const UNAMBIGUOUS_FORMS = [
  YEAR_FIRST,
  withOptionalTime(`${WEEKDAY}${DAY}(?:[-/ ]| de | of )?${MONTH}(?:[-/ ]|, | de )?${YEAR}`),
  withOptionalTime(`${WEEKDAY}${MONTH}[-/ ]${DAY}(?:[-/ ]|, ?)${YEAR}`),
  withOptionalTime(`(?<year>\\d{4})[-/ ]${MONTH}[-/ ]${DAY}`),
  withOptionalTime(String.raw`(?<year>\d{4})年(?<month>\d\d?)月(?<day>\d\d?)日`),
  // Java and the Unix `date` command write `Fri Apr 16 15:17:31 PDT 2021`.
  new RegExp(`^${WEEKDAY}${MONTH} +${DAY} ${CLOCK} (?<year>\\d{4})$`, 'iu'),
  // DDMMYYYY and MMDDYYYY cannot match this: they have 19 or 20 where this has the month.
  withOptionalTime(String.raw`(?<year>(?:19|20)\d\d)(?<month>0[1-9]|1[0-2])(?<day>[0-3]\d)`),
];
const EITHER_ORDER = withOptionalTime(
  String.raw`${WEEKDAY}(?<day>\d\d?)(?<gap>[-/]|\. ?)(?<month>\d\d?)\k<gap>${YEAR}`,
);
/** Days from 1927 to 2173. A shorter number is more likely a year, or a value that belongs in another column. */
const SERIAL = /^[1-9]\d{4}(?:[.,]\d+)?$/;
const EPOCHS: Record<string, Notation['epoch']> = { serial: 1900, serial1904: 1904 };
const LOOKS_LIKE_SERIAL = new AmbiguousValue("looks like a spreadsheet's count of days", 'ambiguous_date', {
  setting: 'dateFormat',
  value: 'serial',
  purpose: 'To read it as one (with serial1904 for the 1904 date system)',
});
/** A two-digit year is in this century only if that puts it at most so many years ahead. */
const MAX_YEARS_AHEAD = 10;
const NEEDS_CENTURY = new AmbiguousValue(EITHER_CENTURY, 'ambiguous_date', CENTURY_REMEDY);
const TOKEN = /y{4}|y{2}|m{1,4}|d{1,2}|h{1,2}|ss|(?<![a-z])a(?![a-z])/gi;

function patternOf(format: string): RegExp {
  // An offset may follow any time, and is read as one. As a literal, the Z would be matched and then ignored.
  const parts = format.replace(/(?<=[ms]) ?(?:'Z'|Z{1,3}|X{1,3})$/, '').split(new RegExp(`(${TOKEN.source})`, 'i'));
  let afterHour = false;
  const pieces = parts.map((part, i) => {
    if (i % 2 === 0) return part.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
    // A number with no separator beside it must have a fixed width.
    const packed = (i > 1 && parts[i - 1] === '') || (i < parts.length - 2 && parts[i + 1] === '');
    const number = packed ? '\\d\\d' : '\\d\\d?';
    const token = part.toLowerCase();
    const isMinute = afterHour && token[0] === 'm' && token.length <= 2;
    afterHour = token[0] === 'h';
    if (isMinute) return '(?<minute>\\d\\d)';
    if (token === 'ss') return SECONDS;
    if (token === 'a') return '(?<half>[ap]m)';
    if (token[0] === 'y') return `(?<year>\\d{${token.length}})`;
    if (token[0] === 'm') return token.length > 2 ? '(?<month>[a-zà-ÿ]{3,10})\\.?' : `(?<month>${number})`;
    return `(?<${afterHour ? 'hour' : 'day'}>${number})`;
  });
  const source = pieces.join('');
  return new RegExp(`^${source}${source.includes('?<hour>') ? ZONE : `(?:(?:T|,? +)${CLOCK}|${DAY_ZONE})?`}$`, 'iu');
}

/** Whether a format such as `DD/MM/YYYY` names a year, a month and a day, each once. */
export function isDateFormat(format: string): boolean {
  if (Object.hasOwn(EPOCHS, format)) return true;
  try {
    const { source } = patternOf(format);
    return ['year', 'month', 'day'].every((part) => source.includes(`?<${part}>`));
  } catch (error) {
    // A part that is named twice makes an invalid pattern.
    if (error instanceof SyntaxError) return false;
    throw error;
  }
}

/** Reads the groups of a match. A part that makes no sense is NaN. The default `century` is that of POSIX. */
export function momentOf(
  groups: Record<string, string | undefined>,
  { century = 1969, timezone }: Notation = {},
): Moment | ParseError {
  const { year = '', month = '', day, hour = 0, minute = 0, second = 0, fraction = '', half } = groups;
  const zone = groups.zone ?? groups.dayZone;
  const offset = zone === undefined ? undefined : offsetOf(zone, timezone);
  if (offset instanceof ParseError) return offset;
  let hours = Number(hour);
  if (half) hours = hours >= 1 && hours <= 12 ? (hours % 12) + (/p/i.test(half) ? 12 : 0) : Number.NaN;
  return {
    year: year.length === 2 ? century + ((Number(year) + 100 - (century % 100)) % 100) : Number(year),
    month: /\D/.test(month) ? monthOf(month) : Number(month),
    day: Number(day),
    hour: hours,
    minute: Number(minute),
    second: Number(second),
    fraction: fraction.replace(/0+$/, ''),
    offset,
    hasTime: groups.hour !== undefined,
  };
}

function momentOfSerial(text: string, epoch: 1900 | 1904): Moment | ParseError {
  const start = epoch === 1900 ? Date.UTC(1899, 11, 30) : Date.UTC(1904, 0, 1);
  // A saved fraction of a day has too few digits for fractions of a second.
  const time = new Date(start + Math.round(Number(text.replace(',', '.')) * 86_400) * 1000);
  return momentOf(YEAR_FIRST.exec(time.toISOString().slice(0, 19))?.groups ?? {});
}

/** Puts day and month in the only order that is possible for the value, or else in its column's order. */
function inDayMonthOrder(moment: Moment, text: string, { order }: ColumnFormat): Moment | ParseError {
  const { day, month } = moment;
  if (day === month || day === 0 || month === 0 || Math.min(day, month) > 12) return moment;
  // A date that exists in neither order is a typing error, so it is no evidence for the column.
  if (Math.max(day, month) > new Date(Date.UTC(moment.year, Math.min(day, month), 0)).getUTCDate()) return moment;
  const shown = day > 12 ? 'day first' : month > 12 ? 'month first' : undefined;
  if (shown) order.observe(shown, text);
  const chosen = shown ?? order.resolveFor(text);
  if (!chosen)
    return new AmbiguousValue('could have the day or the month first', 'ambiguous_date', dateFormatRemedy(text));
  if (chosen === 'month first') [moment.day, moment.month] = [month, day];
  return moment;
}

/** Builds a parser for dates in the stated format or a common one. The parser returns undefined for a text that is not a date. */
export function momentParser(
  notation: Notation,
  columnFormat: ColumnFormat,
): (text: string) => Moment | ParseError | undefined {
  const { dateFormat = '', century } = notation;
  const latestYear = century === undefined ? new Date().getUTCFullYear() + MAX_YEARS_AHEAD : Infinity;
  const epoch = EPOCHS[dateFormat] ?? notation.epoch;
  const stated = dateFormat && !EPOCHS[dateFormat] ? patternOf(dateFormat) : undefined;
  // Many programs leave out the time when it is midnight.
  const dayFormat = dateFormat.replace(/[T ]h{1,2}\W?m[^dy]*$/i, '');
  const dayOnly = stated && dayFormat !== dateFormat ? patternOf(dayFormat) : undefined;
  // Where a format of bare digits is stated, other bare digits are a mistake.
  const forms = stated ? UNAMBIGUOUS_FORMS.slice(0, -1) : UNAMBIGUOUS_FORMS.toSpliced(1, 0, EITHER_ORDER);
  return (guarded) => {
    // Exports put an apostrophe before a date, so that a spreadsheet does not convert it.
    const written = guarded[0] === "'" ? guarded.slice(1) : guarded;
    const asStated = (stated?.exec(written) ?? dayOnly?.exec(written))?.groups;
    if (asStated) {
      const moment = momentOf(asStated, notation);
      if (moment instanceof ParseError || moment.year <= latestYear || asStated.year?.length !== 2) return moment;
      columnFormat.century.resolveFor(written);
      return NEEDS_CENTURY;
    }
    const text = written.replace(/[\u00a0\u202f]/g, ' ');
    for (const form of forms) {
      const groups = form.exec(text)?.groups;
      const moment = groups && momentOf(groups, notation);
      if (moment instanceof ParseError) return moment;
      if (!moment || Number.isNaN(moment.month)) continue;
      if (groups.year?.length === 4)
        return form === EITHER_ORDER ? inDayMonthOrder(moment, text, columnFormat) : moment;
      if (stated) return undefined;
      columnFormat.shortYear.resolveFor(text);
      return new AmbiguousValue('has a two-digit year', 'ambiguous_date', dateFormatRemedy(text, 'YY'));
    }
    if (!SERIAL.test(text)) return undefined;
    return epoch ? momentOfSerial(text, epoch) : stated ? undefined : LOOKS_LIKE_SERIAL;
  };
}
