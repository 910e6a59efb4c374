// Old news never overwrites new.
import { Stop } from '../problems.js';
import { lineOf } from '../targets/journal.js';
import type { MergeJob, Script, Table } from '../targets/target.js';
import type { History } from './history.js';
import { eachTouch, failuresOf } from './outcomes.js';
import { hasLanded, type RunRecord } from './record.js';

/** Refuses a file that has been appended to one of these tables before, unless all of that was undone. */
export async function refuseSecondAppend(
  history: History,
  target: string | undefined,
  sha256: string,
  tables: Table[],
): Promise<void> {
  for (const run of await history.store.find({ target })) {
    // A commit whose outcome is unknown may have landed.
    const { manifest, records } = { ...run, ...(run.status === 'interrupted' && run.pending?.outcome) };
    const left = Object.values(run.undone?.records ?? {}).some((counts) => counts.left > 0);
    if (run.sha256 !== sha256 || (run.status === 'undone' && !left)) continue;
    const appended = manifest?.records.find(
      ({ appends, table, name }) => appends && records[name]?.inserted && tables.some(({ id }) => id === table.id),
    );
    if (!appended) continue;
    throw new Stop(
      `This file was already appended to ${appended.table.name} by run ${run.run}. Undo that run, or add --force to append it again`,
    );
  }
}

/** A statement that deletes what the file lacks would, given only a file's failed rows, delete all that landed. */
export function refuseDeletesForPart(script: Script): void {
  for (const step of [...script.import, ...script.results]) {
    if (typeof step === 'number' || !step.deletes) continue;
    const message = `These are only a file's failed rows, and the statement ${step.start} may delete those that landed. Import the whole file again, or add --force`;
    throw new Stop([{ ...step.place, message }]);
  }
}

/** The import that a run is, or retries, and all of that import's retries. */
export async function familyOf(
  history: History,
  run: RunRecord,
): Promise<{ origin: RunRecord; retries: RunRecord[]; all: RunRecord[] }> {
  const origin = run.retryOf ? await history.find(run.retryOf) : run;
  const all = await history.store.find({ target: origin.target });
  return { origin, retries: all.filter(({ retryOf }) => retryOf === origin.run), all };
}

/** The lines that failed in a run, and that no retry of the same import has landed since. */
export async function stillFailed(history: History, run: RunRecord): Promise<Set<number>> {
  const failed = new Set<number>();
  for (const [line, { outcome }] of await failuresOf(history.keptFolderOf(run)))
    if (outcome === 'failed' || run.retryOf) failed.add(line);
  for (const retry of (await familyOf(history, run)).retries) {
    if (retry.pending)
      throw new Stop(`Whether the retry ${retry.run} landed is not known yet. See it with: lading show ${retry.run}`);
    const isPartlyUndone = Object.values(retry.undone?.records ?? {}).some(({ left }) => left > 0);
    if (!hasLanded(retry) && !isPartlyUndone) continue;
    const folder = history.keptFolderOf(retry);
    const again = await failuresOf(folder);
    for await (const rows of folder.read('lines')) {
      for (const [first, last] of rows)
        for (let line = Number(first); line <= Number(last); line++) if (!again.has(line)) failed.delete(line);
    }
  }
  return failed;
}

/** Tells which rows of a retry match a record that a later line of the same file, or a later import, has touched. */
export function newerData(history: History, run: RunRecord): NonNullable<MergeJob['outdated']> {
  return async (table, matchesBy) => {
    const reasons = new Map<number, string>();
    if ((await matchesBy([])).size === 0) return reasons;
    const { origin, all } = await familyOf(history, run);
    // A retry's data is as old as the import that it retries.
    const ages = new Map(all.map((each, age) => [each.run, age]));
    const ageOf = ({ run: id, retryOf }: RunRecord) => ages.get(retryOf ?? id) ?? Infinity;
    for (const other of all.filter((each) => hasLanded(each) && ageOf(each) <= ageOf(origin))) {
      const isSameFile = ageOf(other) === ageOf(origin);
      for (const record of other.manifest?.records ?? []) {
        if (record.table.id !== table.id) continue;
        if (other.purged) {
          throw new Stop(
            `The later run ${other.run} was purged, so there is no telling which rows it has overtaken. Add --force to retry them all the same`,
          );
        }
        const folder = history.keptFolderOf(other);
        const failures = await failuresOf(folder);
        const byFields = new Map<string[], Map<string, number[]>>();
        for (const fields of [record.identity, record.key])
          if (fields.length > 0) byFields.set(fields, await matchesBy(fields));
        await eachTouch(folder, record, (touchedOn, _, fields, values) => {
          if (failures.has(touchedOn)) return;
          for (const line of byFields.get(fields)?.get(lineOf(values)) ?? []) {
            if (!isSameFile) reasons.set(line, `run ${other.run} has imported its key since`);
            else if (touchedOn > line && !reasons.has(line))
              reasons.set(line, `line ${touchedOn} has imported its key`);
          }
        });
      }
    }
    return reasons;
  };
}
