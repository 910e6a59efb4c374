// The cron patterns that the form has choices for. Any other is shown as it is written.
export const DAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];

export interface Recurrence {
  every: 'minutes' | 'hour' | 'day' | 'weekday' | 'week' | 'month';
  minutes: number;
  minute: number;
  hour: number;
  weekday: number;
  day: number;
}

export const USUAL: Recurrence = { every: 'day', minutes: 15, minute: 0, hour: 6, weekday: 1, day: 1 };

/** Only these divide an hour, so only they keep even gaps. */
export const MINUTES = [1, 2, 5, 10, 15, 20, 30];

const PATTERNS: Record<Recurrence['every'], string> = {
  minutes: '*/{minutes} * * * *',
  hour: '{minute} * * * *',
  day: '{minute} {hour} * * *',
  weekday: '{minute} {hour} * * 1-5',
  week: '{minute} {hour} * * {weekday}',
  month: '{minute} {hour} {day} * *',
};

export const patternOf = (recurrence: Recurrence) =>
  PATTERNS[recurrence.every].replace(/\{(\w+)\}/g, (_, name: keyof Recurrence) => String(recurrence[name]));

export function recurrenceOf(pattern: string): Recurrence | undefined {
  for (const [every, shape] of Object.entries(PATTERNS)) {
    const found = new RegExp(`^${shape.replaceAll('*', '\\*').replace(/\{(\w+)\}/g, '(?<$1>\\d+)')}$`).exec(pattern);
    if (!found) continue;
    const numbers = Object.entries(found.groups ?? {}).map(([name, digits]) => [name, Number(digits)]);
    const recurrence: Recurrence = { ...USUAL, ...Object.fromEntries(numbers), every };
    const { minutes, minute, hour, weekday, day } = recurrence;
    if (MINUTES.includes(minutes) && minute < 60 && hour < 24 && weekday < 7 && day > 0 && day < 32) return recurrence;
  }
  return undefined;
}

export const timeOf = ({ hour, minute }: Recurrence) => [hour, minute].map((n) => String(n).padStart(2, '0')).join(':');

export function scheduleInWords(pattern: string, zone = 'UTC'): string {
  const recurrence = recurrenceOf(pattern);
  if (!recurrence) return `On the schedule ${pattern} (${zone})`;
  const at = `at ${timeOf(recurrence)} (${zone})`;
  return {
    minutes: recurrence.minutes === 1 ? 'Every minute' : `Every ${recurrence.minutes} minutes`,
    hour: recurrence.minute === 0 ? 'Every hour' : `Every hour, at ${recurrence.minute} past`,
    day: `Every day ${at}`,
    weekday: `Monday to Friday ${at}`,
    week: `Every ${DAYS[recurrence.weekday]} ${at}`,
    month: `On day ${recurrence.day} of each month ${at}`,
  }[recurrence.every];
}
