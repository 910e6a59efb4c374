// Refuses to append rows that an earlier run has appended.
import { Stop } from '../problems.js';
import type { ManifestRecord } from '../targets/journal.js';
import type { Table } from '../targets/target.js';
import { familyOf, isPartlyUndone, overlap } from './family.js';
import type { History } from './history.js';
import { hasLanded, originOf, type RunRecord } from './record.js';

/** The record by which a run appended to one of these tables. */
function appendedBy(run: RunRecord, tables: Table[]): ManifestRecord | undefined {
  // A commit whose outcome is unknown may have landed.
  const { manifest, records } = { ...run, ...(run.status === 'interrupted' && run.pending?.outcome) };
  return manifest?.records.find(
    ({ appends, table, name, unsure }) =>
      appends && (records[name]?.inserted || unsure) && tables.some((other) => overlap(table, other)),
  );
}

/** Refuses a file that has been appended to one of these tables before, unless all of that was undone. */
export async function refuseSecondAppend(
  history: History,
  target: string | undefined,
  sha256: string,
  tables: Table[],
): Promise<void> {
  for (const run of await history.store.find({ target })) {
    if (run.sha256 !== sha256 || (run.status === 'undone' && !isPartlyUndone(run))) continue;
    const appended = appendedBy(run, tables);
    if (!appended) continue;
    throw new Stop(
      `This file was already appended to ${appended.table.name} by run ${run.run}. Undo that run, or add --force to append it again`,
    );
  }
}

/** A mended rejects file has no key to tell which failed rows it held, so a retry after it could append them twice. */
export async function refuseRetryAfterRejects(history: History, run: RunRecord, tables: Table[]): Promise<void> {
  const { since, origin } = await familyOf(history, run);
  for (const later of since.filter((each) => each.isRejects && hasLanded(each) && originOf(each) !== origin.run)) {
    const appended = appendedBy(later, tables);
    if (!appended) continue;
    throw new Stop(
      `Run ${later.run} has since appended a rejects file to ${appended.table.name}. If that did not hold these rows, add --force`,
    );
  }
}
