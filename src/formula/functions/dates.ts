import { ParseError } from '../../values/types.js';
import {
  add,
  clockOf,
  DAY,
  DAYS,
  DateValue,
  difference,
  HOUR,
  inRange,
  MINUTE,
  MONTHS,
  SECOND,
  TimeValue,
  unitNamed,
} from '../calendar.js';
import { FormulaFailure } from '../errors.js';
import { eager } from './declaration.js';
import { date, optional, parsed, time, whole } from './parameters.js';

const NO_UNIT = new ParseError(
  'is not one of the units years, quarters, months, weeks, days, hours, minutes and seconds',
);

const unit = () =>
  optional(
    parsed('unit', (name) => unitNamed(name) ?? NO_UNIT),
    DAYS,
  );

/** From 0, for Monday. */
const weekday = (date: DateValue) => (date.parts.getUTCDay() + 6) % 7;

/** Weekdays before a day, counted from Monday 29 December 1969. */
function weekdaysBefore(midnight: number): number {
  const days = midnight / DAY + 3;
  const weeks = Math.floor(days / 7);
  return weeks * 5 + Math.min(days - weeks * 7, 5);
}

export const DATES = [
  eager('DATE', [whole('year', 100, 9999), whole('month', 1, 12), whole('day', 1, 31)], {
    description: 'A date from its parts. Fails if there is no such day, or the year has two digits.',
    examples: { 'DATE(2025, 3, 9)': '2025-03-09' },
    run: ([year, month, day]) => {
      const date = new DateValue(clockOf(year, month, day));
      if (date.parts.getUTCDate() === day) return date;
      return new FormulaFailure(`Month ${month} of ${year} has no day ${day}. Correct it, or add days with DATEADD`);
    },
  }),
  eager('TIME', [whole('hour', 0, 23), whole('minute', 0, 59), optional(whole('second', 0, 59), 0)], {
    description: 'A time of day from its parts.',
    examples: { 'TIME(14, 5, 0)': '14:05:00' },
    run: ([hour, minute, second]) => new TimeValue(hour * HOUR + minute * MINUTE + second * SECOND),
  }),
  eager('DATETIME', [date(), time()], {
    description: 'The day of a date, at a time of day.',
    examples: { 'DATETIME("2025-03-09", "2:05 pm")': '2025-03-09 14:05:00' },
    run: ([date, time]) => inRange(new DateValue(date.midnight + time.clock, true, time.fraction)),
  }),
  eager('TODAY', [], {
    description: "The date in the file's time zone when the import started.",
    examples: { 'TODAY() > DATE(2020, 1, 1)': 'true' },
    run: (_, { now, zone }) => new DateValue(Math.floor(zone.clockAt(now) / DAY) * DAY),
  }),
  eager('NOW', [], {
    description: 'The date and time when the import started, with its offset.',
    examples: { 'DATEVALUE(NOW()) = TODAY()': 'true' },
    run: (_, { now, zone }) => new DateValue(zone.clockAt(now), true, '', now),
  }),
  eager('DATEADD', [date(), whole('count'), unit()], {
    description:
      'A date some units later, or earlier if the count is negative. A day that the month lacks becomes its last.',
    examples: {
      'DATEADD("2025-03-09", 30, "days")': '2025-04-08',
      'DATEADD("2025-01-31", 1, "month")': '2025-02-28',
      'DATEADD("hh", -2, "2025-03-09")': '2025-03-08 22:00:00',
    },
    unitFirst: [2, 1, 0],
    run: ([date, count, unit], { zone }) => add(date, count, unit, zone),
  }),
  eager('DATEDIFF', [date('start'), date('end'), unit()], {
    description: 'The complete units from start to end; negative if the end comes first.',
    examples: {
      'DATEDIFF("2025-03-01", "2025-03-09", "days")': '8',
      'DATEDIFF("year", "2000-03-10", "2025-03-09")': '24',
    },
    unitFirst: [1, 2, 0],
    run: ([start, end, unit], { zone }) => difference(start, end, unit, zone),
  }),
  eager('DAYS', [date('end'), date('start')], {
    description: 'The calendar days from start to end, whatever their times. The end is the first argument.',
    examples: { 'DAYS("2025-03-09 01:00", "2025-03-08 23:00")': '1' },
    run: ([end, start]) => (end.midnight - start.midnight) / DAY,
  }),
  eager('NETWORKDAYS', [date('start'), date('end')], {
    description: 'The days from Monday to Friday between two dates, counting both.',
    examples: { 'NETWORKDAYS("2025-03-07", "2025-03-10")': '2', 'NETWORKDAYS("2025-03-31", "2025-03-01")': '-21' },
    run: ([{ midnight: start }, { midnight: end }]) =>
      start <= end
        ? weekdaysBefore(end + DAY) - weekdaysBefore(start)
        : weekdaysBefore(end) - weekdaysBefore(start + DAY),
  }),
  eager('EDATE', [date(), whole('months')], {
    description: 'The day some months later, without its time.',
    examples: { 'EDATE("2024-02-29", 12)': '2025-02-28' },
    run: ([date, months], { zone }) => add(new DateValue(date.midnight), months, MONTHS, zone),
  }),
  eager('EOMONTH', [date(), optional(whole('months'), 0)], {
    description: 'The last day of the month, or of one some months later.',
    examples: { 'EOMONTH("2024-01-15", 1)': '2024-02-29' },
    run: ([{ parts }, months]) =>
      inRange(new DateValue(clockOf(parts.getUTCFullYear(), parts.getUTCMonth() + 2 + months, 0))),
  }),
  eager('YEAR', [date()], {
    description: 'The year.',
    examples: { 'YEAR("2025-03-09")': '2025' },
    run: ([date]) => date.parts.getUTCFullYear(),
  }),
  eager('QUARTER', [date()], {
    description: 'The quarter, 1 to 4.',
    examples: { 'QUARTER("2025-04-01")': '2' },
    run: ([date]) => Math.floor(date.parts.getUTCMonth() / 3) + 1,
  }),
  eager('MONTH', [date()], {
    description: 'The month, 1 to 12.',
    examples: { 'MONTH("2025-03-09")': '3' },
    run: ([date]) => date.parts.getUTCMonth() + 1,
  }),
  eager('DAY', [date()], {
    description: 'The day of the month.',
    examples: { 'DAY("2025-03-09")': '9' },
    run: ([date]) => date.parts.getUTCDate(),
  }),
  eager('WEEKDAY', [date(), optional(whole('type', 1, 3), 1)], {
    description:
      'The day of the week. Type 1, the default, counts Sunday as 1; type 2 Monday as 1; type 3 Monday as 0.',
    examples: { 'WEEKDAY("2025-03-09")': '1', 'WEEKDAY("2025-03-09", 2)': '7' },
    run: ([date, type]) => (type === 1 ? date.parts.getUTCDay() + 1 : weekday(date) + (type === 2 ? 1 : 0)),
  }),
  eager('ISOWEEKNUM', [date()], {
    description: 'The week of the year by ISO 8601.',
    examples: { 'ISOWEEKNUM("2024-12-30")': '1', 'ISOWEEKNUM("2021-01-03")': '53' },
    run: ([date]) => {
      const thursday = new DateValue(date.midnight + (3 - weekday(date)) * DAY);
      return Math.floor((thursday.clock - clockOf(thursday.parts.getUTCFullYear(), 1, 1)) / (7 * DAY)) + 1;
    },
  }),
  eager('HOUR', [time()], {
    description: 'The hour of a time or a date.',
    examples: { 'HOUR("2025-03-09 14:05:30")': '14' },
    run: ([time]) => Math.floor(time.clock / HOUR),
  }),
  eager('MINUTE', [time()], {
    description: 'The minute of a time or a date.',
    examples: { 'MINUTE("14:05:30")': '5' },
    run: ([time]) => Math.floor(time.clock / MINUTE) % 60,
  }),
  eager('SECOND', [time()], {
    description: 'The whole second of a time or a date.',
    examples: { 'SECOND("14:05:30.9")': '30' },
    run: ([time]) => (time.clock / SECOND) % 60,
  }),
];
