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
}

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const ZONE = String.raw`(?: ?(?<zone>Z|UTC|[+-]\d\d(?::?\d\d)?))?`;
const SECONDS = String.raw`(?<second>\d\d)(?:[.,](?<fraction>\d{1,12}))?`;

/** A time of day: `14:05`, `2:05:30.25 pm`, `14:05:30+02:00`. */
export const CLOCK = String.raw`(?<hour>\d{1,3}):(?<minute>\d\d)(?::${SECONDS})?(?: ?(?<half>[ap]m))?${ZONE}`;
const ISO = new RegExp(String.raw`^(?<year>\d{4})[-/](?<month>\d\d?)[-/](?<day>\d\d?)(?:[T ]${CLOCK})?$`, 'i');
const TOKEN = /y{4}|y{2}|m{1,4}|d{1,2}|h{1,2}|ss|(?<![a-z])a(?![a-z])/gi;

function patternOf(format: string): RegExp {
  const parts = format.split(new RegExp(`(${TOKEN.source})`, 'i'));
  let afterHour = false;
  const pieces = parts.map((part, i) => {
    if (i % 2 === 0) return part.replace(/[^\w ]/g, '\\$&');
    // With no separator beside it, only its width tells where a number ends.
    const packed = (i > 1 && parts[i - 1] === '') || (i < parts.length - 2 && parts[i + 1] === '');
    const number = packed ? '\\d\\d' : '\\d\\d?';
    const token = part.toLowerCase();
    const isMinute = afterHour && token[0] === 'm' && token.length <= 2;
    afterHour = token[0] === 'h';
    if (isMinute) return '(?<minute>\\d\\d)';
    if (token === 'ss') return SECONDS;
    if (token === 'a') return '(?<half>[ap]m)';
    if (token[0] === 'y') return `(?<year>\\d{${token.length}})`;
    if (token[0] === 'm') return token.length > 2 ? '(?<month>[a-z]{3,9})' : `(?<month>${number})`;
    return `(?<${afterHour ? 'hour' : 'day'}>${number})`;
  });
  const source = pieces.join('');
  return new RegExp(`^${source}${source.includes('?<hour>') ? ZONE : `(?:[T ]${CLOCK})?`}$`, 'i');
}

/** Whether a format such as `DD/MM/YYYY` names a year, a month and a day, each once. */
export function isDateFormat(format: string): boolean {
  try {
    const { source } = patternOf(format);
    return ['year', 'month', 'day'].every((part) => source.includes(`?<${part}>`));
  } catch {
    return false;
  }
}

function offsetOf(zone: string): number {
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(zone) ?? [];
  if (Number(hours) > 15 || Number(minutes) > 59) return Number.NaN;
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

/** Reads the groups of a match. A part that makes no sense is NaN. */
export function momentOf(groups: Record<string, string | undefined>): Moment {
  const { year = '', month = '', day, hour = 0, minute = 0, second = 0, fraction = '', half, zone } = groups;
  let hours = Number(hour);
  if (half) hours = hours >= 1 && hours <= 12 ? (hours % 12) + (/p/i.test(half) ? 12 : 0) : Number.NaN;
  return {
    // Two-digit years, which only a stated format allows, run from 1969 to 2068 as in POSIX.
    year: Number(year) + (year.length === 2 ? (Number(year) < 69 ? 2000 : 1900) : 0),
    month: Number(month) || MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1,
    day: Number(day),
    hour: hours,
    minute: Number(minute),
    second: Number(second),
    fraction: fraction.replace(/0+$/, ''),
    offset: zone === undefined ? undefined : offsetOf(zone),
  };
}

/** Gives a function that takes apart dates in `format`, or else in year-month-day order. */
export function momentParser(format: string | undefined): (text: string) => Moment | undefined {
  const stated = format === undefined ? undefined : patternOf(format);
  return (text) => {
    const groups = (stated?.exec(text) ?? ISO.exec(text))?.groups;
    return groups && momentOf(groups);
  };
}
