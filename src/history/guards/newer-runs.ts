import type { History } from '../history.js';
import type { RunRecord } from '../record.js';
import { importOf } from '../related-runs.js';

/** Whether what a run wrote, at an instant in ISO form, comes from a later import than the one that is taken up. */
export type IsNewer = (run: string, written: string) => Promise<boolean>;

/** A retry's data is as old as its import. A run that this history lacks is judged by the clock. */
export async function newerThan(history: History, run: RunRecord): Promise<IsNewer> {
  const origin = await importOf(history, run);
  const { target } = origin;
  const answers = new Map<string, boolean | undefined>();
  async function isLater(id: string): Promise<boolean | undefined> {
    const [other] = await history.store.find({ id, target });
    if (!other) return undefined;
    if (id === origin.run || other.retryOf === origin.run) return false;
    return (await history.store.find({ id, since: origin.run })).length > 0;
  }
  return async (other, written) => {
    if (!answers.has(other)) answers.set(other, await isLater(other));
    return answers.get(other) ?? written > origin.started;
  };
}
