import { type Issue, LadingError } from '../../../core/errors.js';
import type { Manifest } from '../../journal.js';
import type { Target, UndoChange, UndoCounts, UndoJob } from '../../target.js';
import type { SqlTable } from '../schema.js';
import type { SqlTarget } from '../target.js';
import { Subscriptions } from '../urns/subscriptions.js';
import type { WorkTables } from '../work-tables.js';
import { retryOnLocks } from '../write/locks.js';
import { referrersOf, type Tables } from './foreign-keys.js';
import { JournalTables } from './journal-tables.js';
import { TableUndo } from './table-undo.js';

async function tablesOf({ records }: Manifest, target: SqlTarget): Promise<Tables> {
  const tables: Tables = new Map();
  for (const { table } of records) {
    const found = await target.describe(`${table.schema}.${table.name}`);
    if ('others' in found) throw new LadingError(`The table ${table.name} is gone, so the run cannot be undone`);
    tables.set(table.id, found as SqlTable);
  }
  return tables;
}

/** Works back through a run's records, so that children go before their parents. */
export async function undo(job: UndoJob, target: SqlTarget, work: WorkTables): ReturnType<Target['undo']> {
  const { manifest } = job;
  const { session } = work;
  const tables = await tablesOf(manifest, target);

  const { records, changes, left } = await retryOnLocks(work, async () => {
    await session.checkDeferred?.();
    const records: [string, UndoCounts][] = [];
    const changes: UndoChange[] = [];
    const left: Issue[] = [];
    for (const record of manifest.records.toReversed()) {
      const table = tables.get(record.table.id) as SqlTable;
      const entries = await JournalTables.load(record, table, job.journal, work);
      const referrers = await referrersOf(record, manifest, tables, session);
      const reversal = new TableUndo(entries, referrers, await Subscriptions.of(table, target, work));
      await reversal.subscriptions.aroundUndo(() => reversal.run(job.limit));
      records.unshift([record.name, reversal.counts]);
      changes.unshift(...reversal.changes);
      await reversal.reportLeft((problem) => left.push(problem));
    }
    return { records, changes, left };
  });
  for (const problem of left) job.onNotUndone(problem);
  return { records: Object.fromEntries(records), changes: changes.sort((a, b) => a.line - b.line).slice(0, job.limit) };
}
