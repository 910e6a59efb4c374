import { quoted } from '../core/wording.js';
import { dateText, formatOffset, twoDigits } from '../values/dates.js';
import { ParseError } from '../values/types.js';
import type { Zone } from '../values/zones.js';
import { FormulaFailure } from './errors.js';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const EARLIEST = Date.parse('0001-01-01T00:00:00Z');
const LATEST = Date.parse('9999-12-31T23:59:59Z');
const OUT_OF_RANGE = new FormulaFailure('The formula makes a date outside the years 1 to 9999. Check its values');

/** A time of day. `fraction` is the decimals of its second, without trailing zeros. */
export class TimeValue {
  constructor(
    readonly clock: number,
    readonly fraction = '',
  ) {}

  toString(): string {
    const [hour, minute] = [Math.floor(this.clock / HOUR), Math.floor(this.clock / MINUTE) % 60];
    return `${twoDigits(hour)}:${twoDigits(minute)}:${twoDigits((this.clock / SECOND) % 60)}${this.fraction && `.${this.fraction}`}`;
  }
}

/** A date, perhaps with a time, on the clock of the file's zone. */
export class DateValue {
  constructor(
    /** Milliseconds, in whole seconds, counted as if the clock were in UTC. */
    readonly clock: number,
    readonly hasTime = false,
    readonly fraction = '',
    /** Present if the value is tied to an instant. It is then written with its offset. */
    readonly instant?: number,
  ) {}

  /** For its `getUTC` methods, which give the parts of the clock. */
  get parts(): Date {
    return new Date(this.clock);
  }

  get midnight(): number {
    return Math.floor(this.clock / DAY) * DAY;
  }

  get time(): TimeValue {
    return new TimeValue(this.clock - this.midnight, this.fraction);
  }

  toString(): string {
    const { parts, instant } = this;
    const date = dateText(parts.getUTCFullYear(), parts.getUTCMonth() + 1, parts.getUTCDate());
    if (!this.hasTime) return date;
    if (instant === undefined) return `${date} ${this.time}`;
    const offset = (this.clock - instant) / MINUTE;
    // Old local times are off UTC by odd seconds, which an offset cannot express.
    if (!Number.isInteger(offset)) return String(new DateValue(instant, true, this.fraction, instant));
    return `${date} ${this.time}${formatOffset(offset)}`;
  }
}

/** A month or a day that is too large overflows into the next year or month. */
export function clockOf(year: number, month: number, day: number): number {
  return new Date(0).setUTCFullYear(year, month - 1, day);
}

export function inRange(date: DateValue): DateValue | FormulaFailure {
  return date.clock >= EARLIEST && date.clock <= LATEST ? date : OUT_OF_RANGE;
}

function instantOf(date: DateValue, zone: Zone): number | FormulaFailure {
  if (date.instant !== undefined) return date.instant;
  const instant = zone.instantOf(date.clock);
  return instant instanceof ParseError ? new FormulaFailure(`${quoted(String(date))} ${instant.reason}`) : instant;
}

/** Orders decimals of a second, which have no trailing zeros and so sort as text. */
const byFraction = (a: string, b: string) => (a < b ? -1 : a > b ? 1 : 0);

export function compareClocks(a: TimeValue | DateValue, b: TimeValue | DateValue): number {
  return a.clock - b.clock || byFraction(a.fraction, b.fraction);
}

export function compareDates(a: DateValue, b: DateValue, zone: Zone): number | FormulaFailure {
  if ((a.instant === undefined && b.instant === undefined) || a.midnight !== b.midnight) return compareClocks(a, b);
  const elapsed = elapsedBetween(b, a, zone);
  return elapsed instanceof FormulaFailure ? elapsed : elapsed || byFraction(a.fraction, b.fraction);
}

function elapsedBetween(start: DateValue, end: DateValue, zone: Zone): number | FormulaFailure {
  const [from, to] = [instantOf(start, zone), instantOf(end, zone)];
  return from instanceof FormulaFailure ? from : to instanceof FormulaFailure ? to : to - from;
}

/** Months and days follow the calendar, whatever their length. `elapsed` is real time in milliseconds, across clock changes. */
export interface Unit {
  kind: 'months' | 'days' | 'elapsed';
  size: number;
}

export const DAYS: Unit = { kind: 'days', size: 1 };
export const MONTHS: Unit = { kind: 'months', size: 1 };

const UNIT_NAMES: [string, Unit][] = [
  ['years year yrs yr yyyy yy y', { kind: 'months', size: 12 }],
  ['quarters quarter qtr qq q', { kind: 'months', size: 3 }],
  ['months month mon mo mm m', MONTHS],
  ['weeks week wks wk ww w', { kind: 'days', size: 7 }],
  ['days day dd d', DAYS],
  ['hours hour hrs hr hh h', { kind: 'elapsed', size: HOUR }],
  ['minutes minute mins min mi n', { kind: 'elapsed', size: MINUTE }],
  ['seconds second secs sec ss s', { kind: 'elapsed', size: SECOND }],
];
const UNITS = new Map(UNIT_NAMES.flatMap(([names, unit]) => names.split(' ').map((name) => [name, unit] as const)));

export function unitNamed(name: string): Unit | undefined {
  return UNITS.get(name.toLowerCase());
}

function monthsLater(date: DateValue, months: number): number {
  const { parts } = date;
  const [year, month] = [parts.getUTCFullYear(), parts.getUTCMonth() + 1 + months];
  return Math.min(clockOf(year, month, parts.getUTCDate()), clockOf(year, month + 1, 0)) + date.time.clock;
}

export function add(date: DateValue, count: number, { kind, size }: Unit, zone: Zone): DateValue | FormulaFailure {
  if (count === 0 && kind !== 'elapsed') return date;
  if (kind === 'elapsed') {
    const start = instantOf(date, zone);
    if (start instanceof FormulaFailure) return start;
    const instant = start + count * size;
    if (instant < EARLIEST - DAY || instant > LATEST + DAY) return OUT_OF_RANGE;
    const clock = zone.clockAt(instant);
    const needsOffset = date.instant !== undefined || zone.instantsOf(clock).length > 1;
    return inRange(new DateValue(clock, true, date.fraction, needsOffset ? instant : undefined));
  }
  const clock = kind === 'days' ? date.clock + count * size * DAY : monthsLater(date, count * size);
  const local = inRange(new DateValue(clock, date.hasTime, date.fraction));
  if (local instanceof FormulaFailure || date.instant === undefined) return local;
  const instant = instantOf(local, zone);
  return instant instanceof FormulaFailure ? instant : new DateValue(clock, true, date.fraction, instant);
}

/** The complete units from `start` to `end`; negative if `end` comes first. */
export function difference(start: DateValue, end: DateValue, unit: Unit, zone: Zone): number | FormulaFailure {
  const span = unit.kind === 'elapsed' ? elapsedBetween(start, end, zone) : end.clock - start.clock;
  if (span instanceof FormulaFailure) return span;
  // Decimals of a second matter only in whether the last unit is complete, so a millisecond stands for them.
  const fractionSign = byFraction(end.fraction, start.fraction);
  if (unit.kind !== 'months') return Math.trunc((span + fractionSign) / (unit.size * (unit.kind === 'days' ? DAY : 1)));
  const sign = span + fractionSign < 0 ? -1 : 1;
  const [early, late] = sign < 0 ? [end, start] : [start, end];
  const [from, to] = [early.parts, late.parts];
  const months = (to.getUTCFullYear() - from.getUTCFullYear()) * 12 + to.getUTCMonth() - from.getUTCMonth();
  const complete = monthsLater(early, months) <= late.clock + sign * fractionSign ? months : months - 1;
  return sign * Math.floor(complete / unit.size);
}
