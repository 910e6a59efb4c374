import type { History } from '../history.js';
import type { RunRecord } from '../record.js';
import { importOf } from '../related-runs.js';

/** Whether data that a run wrote, at an instant in ISO form, comes from a later import than the one being retried. */
export type IsNewer = (run: string, written: string) => Promise<boolean>;

/** A retry's data is as old as its import. A run that is not in this history is compared by time. */
export async function newerThan(history: History, run: RunRecord): Promise<IsNewer> {
  const origin = await importOf(history, run);
  const { target } = origin;
  const cache = new Map<string, boolean | undefined>();
  async function isLater(id: string): Promise<boolean | undefined> {
    const [other] = await history.store.find({ id, target });
    if (!other) return undefined;
    if (id === origin.run || other.retryOf === origin.run) return false;
    return (await history.store.find({ id, since: origin.run })).length > 0;
  }
  return async (other, written) => {
    if (!cache.has(other)) cache.set(other, await isLater(other));
    return cache.get(other) ?? written > origin.started;
  };
}
