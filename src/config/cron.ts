import { createRequire } from 'node:module';
import type { Cron } from 'croner';

/** Every command reads the settings' schemas, and few settings have a schedule, so the library loads on first use. */
export function cronOf(schedule: string, timezone = 'UTC'): Cron {
  const croner: typeof import('croner') = createRequire(import.meta.url)('croner');
  return new croner.Cron(schedule, { timezone });
}

export function isSchedule(schedule: string, timezone?: string): boolean {
  try {
    // Croner would read a text with a colon as a single date and time.
    return !schedule.includes(':') && cronOf(schedule, timezone).nextRun() !== null;
  } catch {
    // Croner throws plain errors for a bad pattern or zone.
    return false;
  }
}
