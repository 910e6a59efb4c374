import { createRequire } from 'node:module';
import type { Cron } from 'croner';

/** Every command reads the settings' schemas, and few meet a schedule, so the library loads on first use. */
export function cronOf(schedule: string, timezone = 'UTC'): Cron {
  const croner: typeof import('croner') = createRequire(import.meta.url)('croner');
  return new croner.Cron(schedule, { timezone });
}

export function isSchedule(schedule: string, timezone?: string): boolean {
  try {
    // The library takes text with a colon for one instant.
    return !schedule.includes(':') && cronOf(schedule, timezone).nextRun() !== null;
  } catch {
    return false;
  }
}
