import { familyOf } from './family.js';
import type { History } from './history.js';
import { originOf, type RunRecord } from './record.js';

/** Whether what a run wrote, at an instant in ISO form, comes from a later import than the one that is taken up. */
export type IsNewer = (run: string, written: string) => boolean;

/** A retry's data is as old as its import. A run that this history lacks is judged by the clock. */
export async function newerThan(history: History, run: RunRecord): Promise<IsNewer> {
  const { origin, since } = await familyOf(history, run);
  const known = new Set((await history.store.find({ target: origin.target })).map((each) => each.run));
  const later = new Set(since.flatMap((each) => (originOf(each) === origin.run ? [] : each.run)));
  return (other, written) => (known.has(other) ? later.has(other) : written > origin.started);
}
