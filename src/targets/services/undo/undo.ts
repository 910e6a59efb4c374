// Undoes a run in a service. Each step checks the current records, so an undo that was interrupted can be run again.

import { LadingError } from '../../../core/errors.js';
import { at } from '../../../core/lists.js';
import { counted } from '../../../core/wording.js';
import type { ManifestRecord } from '../../journal.js';
import type { Target, UndoCounts, UndoJob } from '../../target.js';
import { ServiceError } from '../client.js';
import { type Describe, fieldsOf, type Service, type ServiceTable } from '../service.js';
import type { TempDatabase } from '../temp-database.js';
import { RecordUndo, type Reference } from './record-undo.js';

/**
 * The template's refs and lookups to a record's keys. They count as references even if the service does not declare
 * them.
 */
function referencesTo(record: ManifestRecord, job: UndoJob, tables: ServiceTable[]): Reference[] {
  const referenced = at(tables, record.position);
  const keys = [referenced.idField.name, ...(referenced.primaryKey ?? []), ...record.key];
  return job.manifest.records.flatMap(({ refs, position }) =>
    refs.flatMap((ref) => {
      const table = at(tables, position);
      const target = ref.record === undefined ? ref.table : tables[ref.record]?.id;
      const [[field], [to]] = [fieldsOf(table, [ref.field]), fieldsOf(referenced, [ref.returns])];
      return field && to && target === referenced.id && keys.includes(ref.returns) ? { table, field, to } : [];
    }),
  );
}

export async function undo(
  job: UndoJob,
  service: Service,
  describe: Describe,
  tempDb: TempDatabase,
): ReturnType<Target['undo']> {
  const tables: ServiceTable[] = [];
  for (const { table, position } of job.manifest.records) {
    const found = await describe(table.name);
    if (!found)
      throw new LadingError('table_not_found', `The table ${table.name} is gone, so the run cannot be undone`);
    tables[position] = found;
  }
  // The records that this undo deletes, and the fields that it restores: they no longer refer to anything. An empty
  // `field` means the whole record.
  const released = tempDb.table('tableId TEXT, id TEXT, field TEXT, value TEXT, PRIMARY KEY (tableId, id, field)');
  const undos: RecordUndo[] = [];
  const records = (): Record<string, UndoCounts> =>
    Object.fromEntries(undos.toReversed().map(({ record, counts }) => [record.name, counts]));
  try {
    for (const record of job.manifest.records.toReversed()) {
      const recordUndo = new RecordUndo(record, at(tables, record.position), job, service, tempDb, released);
      const hasSkipped = (table: ServiceTable) =>
        undos.some((each) => each.table.id === table.id && each.counts.left > 0);
      undos.push(recordUndo);
      const references = async () => {
        const fromTemplate = referencesTo(record, job, tables);
        const declared = (await service.referrers?.(recordUndo.table, describe)) ?? [];
        const others = declared.filter(
          ({ table, field }) =>
            !fromTemplate.some((each) => each.table.id === table.id && each.field.api === field.api),
        );
        return [...fromTemplate, ...others.map((referrer) => ({ ...referrer, to: recordUndo.table.idField }))];
      };
      await recordUndo.run(references, hasSkipped);
    }
  } catch (error) {
    if (!(error instanceof ServiceError) || job.plan) throw error;
    const done = undos.reduce((sum, { counts }) => sum + counts.deleted + counts.restored, 0);
    const message = `${error.message}. The undo stopped after ${counted(done, 'record')}; run it again to finish`;
    return { records: records(), changes: [], stop: new LadingError(error.code, message) };
  }
  const changes = undos.flatMap((recordUndo) => recordUndo.changes).sort((a, b) => a.line - b.line);
  return { records: records(), changes: changes.slice(0, job.limit) };
}
