// Guards against runs that are at work on a table although the caller holds its lock. In rows mode, SQLite's lock ends with
// each row, and a run on a server gives up its locks to call a method. A service's locks reach only one machine.
import { LadingError, TransientError } from '../../core/errors.js';
import type { History } from '../history.js';
import type { RunRecord, TableWrite } from '../record.js';
import { tablesOverlap } from '../related-runs.js';

interface NewRun {
  target: string | undefined;
  writes: TableWrite[];
  /** Its rows are older than the run itself, as those of a retry or a rejects file are. */
  hasOldRows: boolean;
  sha256(): Promise<string>;
}

/** Refuses a run that could repeat or overwrite what a running one writes, or be overwritten by it. Call it with the tables locked. */
export async function refuseConcurrent(
  history: History,
  { target, writes, hasOldRows, sha256 }: NewRun,
): Promise<void> {
  for (const other of await history.store.find({ unsettled: true })) {
    if (other.status !== 'running' || other.target !== target) continue;
    // A retry has already asked which of its rows are stale. One that calls methods may be waiting for this very run.
    const wouldOverwrite = other.retryOf !== undefined && !other.methods?.length;
    for (const theirs of other.manifest?.records ?? other.writes ?? []) {
      const own = writes.filter(({ table }) => tablesOverlap(table, theirs.table));
      if (own.length === 0) continue;
      const repeats = theirs.appends && own.some(({ appends }) => appends) && other.sha256 === (await sha256());
      if (hasOldRows || wouldOverwrite || repeats)
        throw new TransientError(
          `Run ${other.run} is still writing ${repeats ? 'this file ' : ''}to ${theirs.table.name}. Try again once it has ended, or add --force`,
        );
    }
  }
}

/** Refuses a retry whose import was undone while the retry waited for its locks. */
export async function refuseRetryAfterUndo(history: History, origin: RunRecord): Promise<void> {
  const { run, status, pending } = await history.find(origin.run);
  if (status === 'undone' || pending?.outcome.status === 'undone')
    throw new LadingError(
      `Run ${run} ${pending ? 'may have been' : 'was'} undone meanwhile. Import its file again, or add --force to retry only its failed rows`,
    );
}
