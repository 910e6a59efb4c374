// The cron patterns that the form has choices for. Any other is shown as it is written.
export const DAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];

export interface Rhythm {
  every: 'minutes' | 'hour' | 'day' | 'weekday' | 'week' | 'month';
  minutes: number;
  minute: number;
  hour: number;
  weekday: number;
  day: number;
}

export const USUAL: Rhythm = { every: 'day', minutes: 15, minute: 0, hour: 6, weekday: 1, day: 1 };

/** Only these divide an hour, so only they keep even gaps. */
export const MINUTES = [1, 2, 5, 10, 15, 20, 30];

const PATTERNS: Record<Rhythm['every'], string> = {
  minutes: '*/{minutes} * * * *',
  hour: '{minute} * * * *',
  day: '{minute} {hour} * * *',
  weekday: '{minute} {hour} * * 1-5',
  week: '{minute} {hour} * * {weekday}',
  month: '{minute} {hour} {day} * *',
};

export const patternOf = (rhythm: Rhythm) =>
  PATTERNS[rhythm.every].replace(/\{(\w+)\}/g, (_, name: keyof Rhythm) => String(rhythm[name]));

export function rhythmOf(pattern: string): Rhythm | undefined {
  for (const [every, shape] of Object.entries(PATTERNS)) {
    const found = new RegExp(`^${shape.replaceAll('*', '\\*').replace(/\{(\w+)\}/g, '(?<$1>\\d+)')}$`).exec(pattern);
    if (!found) continue;
    const numbers = Object.entries(found.groups ?? {}).map(([name, digits]) => [name, Number(digits)]);
    const rhythm: Rhythm = { ...USUAL, ...Object.fromEntries(numbers), every };
    const { minutes, minute, hour, weekday, day } = rhythm;
    if (MINUTES.includes(minutes) && minute < 60 && hour < 24 && weekday < 7 && day > 0 && day < 32) return rhythm;
  }
  return undefined;
}

export const timeOf = ({ hour, minute }: Rhythm) => [hour, minute].map((n) => String(n).padStart(2, '0')).join(':');

export function scheduleInWords(pattern: string, zone = 'UTC'): string {
  const rhythm = rhythmOf(pattern);
  if (!rhythm) return `On the schedule ${pattern} (${zone})`;
  const at = `at ${timeOf(rhythm)} (${zone})`;
  return {
    minutes: rhythm.minutes === 1 ? 'Every minute' : `Every ${rhythm.minutes} minutes`,
    hour: rhythm.minute === 0 ? 'Every hour' : `Every hour, at ${rhythm.minute} past`,
    day: `Every day ${at}`,
    weekday: `Monday to Friday ${at}`,
    week: `Every ${DAYS[rhythm.weekday]} ${at}`,
    month: `On day ${rhythm.day} of each month ${at}`,
  }[rhythm.every];
}
