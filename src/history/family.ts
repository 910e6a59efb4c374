// Finds the runs that came after an import, and tells whether two runs wrote to the same table.
import type { Table } from '../targets/target.js';
import type { History } from './history.js';
import { originOf, type RunRecord } from './record.js';

export const overlap = (a: Pick<Table, 'id' | 'partOf'>, b: Table) =>
  a.id === b.id || a.partOf === b.id || a.id === b.partOf;

export const isPartlyUndone = ({ undone }: RunRecord) =>
  Object.values(undone?.records ?? {}).some(({ left }) => left > 0);

/** The import that a run is, or retries, and `since`: that import, the later ones to its target, and the retries of them all. */
export async function familyOf(history: History, run: RunRecord): Promise<{ origin: RunRecord; since: RunRecord[] }> {
  const origin = run.retryOf ? await history.find(run.retryOf) : run;
  const newestFirst = await history.store.find({ target: origin.target });
  const ages = new Map(newestFirst.map((each, age) => [each.run, age]));
  const ageOf = (each: RunRecord) => ages.get(originOf(each)) ?? Infinity;
  return { origin, since: newestFirst.filter((each) => ageOf(each) <= ageOf(origin)) };
}
