// Finds the rows of a retry that would overwrite newer data.
import { append } from '../lists.js';
import { Stop } from '../problems.js';
import { type Cells, lineOf } from '../targets/journal.js';
import type { NewerData } from '../targets/rows.js';
import type { MergeJob, Table } from '../targets/target.js';
import { bringHere } from './copies.js';
import { importOf, overlap, runsSince } from './family.js';
import type { History } from './history.js';
import { eachTouch, failuresOf } from './outcomes.js';
import { hasLanded, originOf, type RunRecord } from './record.js';

/** Hears that a record, known by these values of some fields, was touched. The function tells what that means for a retry's line. */
type OnNewer = (values: Cells, reasonFor: (line: number) => string | undefined, isSameFile: boolean) => void;

/** Goes through what a later line of a run's file, or a later import, has touched in a table. */
async function eachNewer(
  history: History,
  run: RunRecord,
  table: Table,
  hearerOf: (fields: string[]) => Promise<OnNewer>,
): Promise<void> {
  const origin = await importOf(history, run);
  for await (const other of runsSince(history, origin, { tables: [table] })) {
    if (!hasLanded(other)) continue;
    const isSameFile = originOf(other) === origin.run;
    const byOther = () => `run ${other.run} has imported its key since`;
    for (const record of other.manifest?.records ?? []) {
      if (!overlap(record.table, table)) continue;
      if (other.purged) {
        throw new Stop(
          `The later run ${other.run} was purged, so there is no telling which rows it has overtaken. Add --force to retry them all the same`,
        );
      }
      await bringHere(history, other);
      const folder = history.keptFolderOf(other);
      const failures = await failuresOf(folder);
      const hearers = new Map<string[], OnNewer>();
      for (const fields of [record.identity, record.key])
        if (fields.length > 0) hearers.set(fields, await hearerOf(fields));
      await eachTouch(folder, record, (touchedOn, _, fields, values) => {
        const byLine = (line: number) => (touchedOn > line ? `line ${touchedOn} has imported its key` : undefined);
        if (!failures.has(touchedOn)) hearers.get(fields)?.(values, isSameFile ? byLine : byOther, isSameFile);
      });
    }
  }
}

/** For rows mode, where a row's record is known only when its turn comes. `inFile` gives the file's line for a merge's. */
export async function newerRecords(
  history: History,
  run: RunRecord,
  table: Table,
  inFile: (line: number) => number,
): Promise<NewerData[]> {
  const found: NewerData[] = [];
  await eachNewer(history, run, table, async (fields) => {
    const reasons = new Map<string, Parameters<OnNewer>[1][]>();
    const reasonFor = (values: Cells, line: number) =>
      reasons
        .get(lineOf(values))
        ?.map((each) => each(inFile(line)))
        .find(Boolean);
    found.push({ fields, reasonFor });
    return (values, reason) => append(reasons, lineOf(values), reason);
  });
  return found;
}

/** Tells which rows of a retry match a record that a later line of the same file, or a later import, has touched. */
export function newerData(history: History, run: RunRecord): NonNullable<MergeJob['outdated']> {
  return async (table, matchesBy) => {
    const reasons = new Map<number, string>();
    if ((await matchesBy([])).size === 0) return reasons;
    await eachNewer(history, run, table, async (fields) => {
      const matches = await matchesBy(fields);
      return (values, reasonFor, isSameFile) => {
        for (const line of matches.get(table.spell?.(fields, values) ?? lineOf(values)) ?? []) {
          const reason = reasonFor(line);
          if (reason && !(isSameFile && reasons.has(line))) reasons.set(line, reason);
        }
      };
    });
    return reasons;
  };
}
