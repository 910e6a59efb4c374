import { at } from '../../../lists.js';
import { Stop } from '../../../problems.js';
import type { ManifestRecord } from '../../journal.js';
import type { Target, UndoChange, UndoCounts, UndoJob } from '../../target.js';
import type { Referrer, SqlTable } from '../schema.js';
import { Subscriptions } from '../subscriptions.js';
import type { SqlTarget } from '../target.js';
import type { WorkTables } from '../work.js';
import { columnsOf, Entries } from './entries.js';
import { Reversal } from './reversal.js';

/** A `ref` or a lookup points at a record whether or not a foreign key says so. */
function refsTo(record: ManifestRecord, job: UndoJob, tables: Map<string, SqlTable>, declared: Referrer[]): Referrer[] {
  const links: Referrer[] = [];
  for (const { refs, table } of job.manifest.records) {
    const other = tables.get(table.id) as SqlTable;
    for (const { field, returns } of refs.filter(
      (ref) => ref.record === record.position || ref.table === record.table.id,
    )) {
      const [own, pointer] = [
        at(columnsOf(tables.get(record.table.id) as SqlTable, [returns]), 0),
        at(columnsOf(other, [field]), 0),
      ];
      const isDeclared = declared.some((link) => link.table === other.sql && link.columns.includes(pointer.sql));
      // A ref to any other field only copies a value.
      const isPointer = record.identity.join() === returns && own.type.kind === pointer.type.kind;
      if (isPointer && !isDeclared)
        links.push({ own: [own], table: other.sql, columns: [pointer.sql], name: other.name, followsUpdates: true });
    }
  }
  return links;
}

/** Works back through a run's records, so that children go before their parents. */
export async function undo(job: UndoJob, target: SqlTarget, work: WorkTables): ReturnType<Target['undo']> {
  const tables = new Map<string, SqlTable>();
  for (const { table } of job.manifest.records) {
    const found = await target.describe(`${table.schema}.${table.name}`);
    if ('others' in found) throw new Stop(`The table ${table.name} is gone, so the run cannot be undone`);
    tables.set(table.id, found as SqlTable);
  }
  await work.session.checkDeferred?.();

  const records: [string, UndoCounts][] = [];
  const changes: UndoChange[] = [];
  for (const record of job.manifest.records.toReversed()) {
    const table = tables.get(record.table.id) as SqlTable;
    const entries = await Entries.load(record, table, job.journal, work);
    const declared = await work.session.referrers(table);
    const referrers = [...declared, ...refsTo(record, job, tables, declared)];
    const reversal = new Reversal(entries, referrers, await Subscriptions.of(table, target, work));
    await reversal.run(job.limit);
    records.unshift([record.name, reversal.counts]);
    changes.unshift(...reversal.changes);
    await reversal.reportLeft(job.onLeft);
  }
  return { records: Object.fromEntries(records), changes: changes.sort((a, b) => a.line - b.line).slice(0, job.limit) };
}
