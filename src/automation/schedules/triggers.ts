// What a pipeline's file says of when it runs.

import { cronOf } from '../../config/cron.js';
import type { Pipeline } from '../../config/pipeline/schema.js';
import type { History } from '../../history/history.js';
import type { ChangesPlace, Watched } from './changes.js';
import { TriggerState } from './trigger-state.js';

export interface SchedulePlace {
  /** An instant in ISO form, or null if the pattern has no more. */
  next: string | null;
}

export function scheduleOf(history: History, name: string, { schedule, timezone = 'UTC' }: Pipeline) {
  if (schedule === undefined) return undefined;
  return {
    place: new TriggerState<SchedulePlace>(history, 'schedule', name, `${schedule} ${timezone}`),
    after(now: Date): string | null {
      // In the hour that a clock change repeats, a local time can lie behind `now`.
      const times = cronOf(schedule, timezone);
      let next = times.nextRun(now);
      for (let minutes = 1; next && next <= now; minutes++) next = times.nextRun(new Date(+now + minutes * 60_000));
      return next?.toISOString() ?? null;
    },
  };
}

export function changeTriggerOf(history: History, name: string, { trigger, connection }: Pipeline) {
  if (typeof trigger !== 'object') return undefined;
  const watched: Watched = { connection, ...trigger.changes };
  // A connection may be a URL with a password, which the history must not keep.
  const settings = JSON.stringify([watched.table, watched.by, watched.connection?.replace(/\/\/.*@|\?.*/gs, '')]);
  return { watched, place: new TriggerState<ChangesPlace>(history, 'changes', name, settings) };
}
