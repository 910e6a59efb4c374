import { LadingError } from '../../core/errors.js';
import { childRunsOf } from '../../history/parent-runs.js';
import { type HistoryOptions, type Refused, toRefused, withRun } from './with-history.js';

/** Erases a run's stored file and all its values, and those of its retries. Its counts stay. It never throws. */
export function purge(
  id: string,
  options: HistoryOptions = {},
): Promise<{ status: 'completed'; purged: string[]; errors: [] } | Refused> {
  return withRun(id, options, async (history, run) => {
    const own = [run, ...(await childRunsOf(history, run))];
    const runs = [...own];
    for (const each of own) runs.push(...(await history.store.find({ retryOf: each.run, target: run.target })));
    const busy = runs.find(({ status, pending }) => status === 'running' || pending?.owner);
    if (busy)
      throw new LadingError('run_status_conflict', `Run ${busy.run} is still running. Purge it once it has ended`);
    if (run.status === 'queued')
      throw new LadingError(
        'run_status_conflict',
        `Run ${run.run} is queued. First take it out with: lading cancel ${run.run}`,
      );
    for (const each of runs) await history.purge(each);
    await history.truncateLog();
    return { status: 'completed' as const, purged: runs.map((each) => each.run), errors: [] as [] };
  }).catch(toRefused);
}
