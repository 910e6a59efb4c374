// Fills an empty table with no work table in between, so that the database writes while the file is read.
import { at } from '../../../core/lists.js';
import type { MergeJob, RecordRows } from '../../target.js';
import { isEmpty, isEmptyBeforeLock } from '../compare/diff.js';
import { breakableConstraints } from '../constraints/relations.js';
import type { LoadBatch } from '../session.js';
import type { FieldSlot, StagingLayout } from '../stage/layout.js';
import type { StagedRecords } from '../stage/staged-records.js';
import type { Subscriptions } from '../urns/subscriptions.js';
import { awaitInserts, layoutOfNonUniqueKey } from '../write/concurrent-inserts.js';
import { hasIdsToSpare } from '../write/counters.js';
import type { BufferedBatches } from './buffered-batches.js';
import { assignsIdsInOrder, journalInIdOrder } from './id-order-journal.js';
import { RowHashJournal } from './row-hash-journal.js';
import { NeedsFullMerge, type SpeculativeResult, writeSpeculatively } from './speculative-write.js';

/** Whether the rows can go in as they are, and the table has no rule that could turn one away. A try is not worth a gamble. */
function takesAnyRow({ layout: shape, derived }: StagedRecords): boolean {
  const { table, slots, spec } = shape;
  const isGiven = ({ column, on }: FieldSlot) => on !== 'update' && !column.parse && !column.needsWorkTable;
  return (
    assignsIdsInOrder(shape) &&
    slots.length > 0 &&
    slots.every(isGiven) &&
    !(spec.urn || shape.matchFilter || derived.size > 0 || table.checks.length > 0) &&
    table.fields.every((column) => !column.needed || shape.slotOf(column)) &&
    table.foreignKeys.every(({ own }) => own.every((column) => isLeftNull(column, shape))) &&
    breakableConstraints(shape).uniques.length === 0
  );
}

const isLeftNull = (column: FieldSlot['column'], shape: StagingLayout) =>
  !shape.slotOf(column) && column.default === undefined && !column.computed && !column.generatedId;

/** Whether each row so far is a record of its own, in which a field that it leaves blank is simply null. */
function needsNoMerge({ layout: shape, stage }: StagedRecords): boolean {
  const isAsGiven = ({ column, seen }: FieldSlot) =>
    column.notNull ? !seen.blank && !seen.clear : !seen.blank || column.default === undefined;
  return stage.repeats === 'none' && shape.slots.every(isAsGiven);
}

/**
 * Tries to load the file straight into its table. Gives nothing, with the table as it was, if the table is not empty, or
 * as soon as a row needs the merge or the database objects. `intake` only watches the rows, and is of no use afterwards.
 */
export async function loadDirectly(
  { journal, early, allow }: MergeJob,
  intake: StagedRecords,
  reel: BufferedBatches,
  subscriptions: Subscriptions | undefined,
): Promise<SpeculativeResult | undefined> {
  const { layout: shape, work } = intake;
  const { session } = work;
  if (!journal || !early || !allow.includes('insert') || !takesAnyRow(intake)) return undefined;
  if (!(await isEmptyBeforeLock(shape.table, session))) return undefined;
  intake.expect(early.expectedRows());
  const head = reel.head.map(({ records = [] }) => at(records, 0));
  for (const rows of head) intake.toLoadBatch(rows);
  // Another import may have filled the table before the lock was had.
  if (!needsNoMerge(intake) || !(await early.claim()) || !(await isEmpty(shape.table, session))) return undefined;
  if (!(await hasIdsToSpare(session, shape.table, early.expectedRows()))) return undefined;

  early.onWrite();
  const imprints = RowHashJournal.open(shape, journal);
  const batchOf = (rows: RecordRows): LoadBatch => {
    imprints?.add(rows);
    return { count: rows.lines.length, columns: rows.fields };
  };
  async function* batches(): AsyncGenerator<LoadBatch> {
    yield* head.map(batchOf);
    for (let rows = await reel.take(); rows; rows = await reel.take()) {
      intake.toLoadBatch(rows);
      if (!needsNoMerge(intake)) return;
      yield batchOf(rows);
    }
  }
  const written = await writeSpeculatively(work, reel, async () => {
    await subscriptions?.removeOrphans();
    const columns = shape.slots.map(({ column }) => ({ name: column.sql, like: column }));
    await session.load(shape.table.sql, columns, batches());
    await reel.rewind();
    if (!needsNoMerge(intake)) throw new NeedsFullMerge();
    // Both journals below give up if the table has any record of the application's.
    if (layoutOfNonUniqueKey(shape, session)) await awaitInserts(shape, session);
    const { lines } = intake;
    const entry =
      (await imprints?.finish(session, lines.size)) ??
      (await journalInIdOrder(shape, session, { journal, position: 0 }, lines[Symbol.iterator](), lines.size));
    if (!entry) throw new NeedsFullMerge();
    // A worker that died on this run may have left these.
    for (const part of ['before-0', 'twins-0'] as const) journal.open(part).end();
    return { counts: { inserted: lines.size, updated: 0, unchanged: 0 }, entry };
  });
  if (!written?.entry.imprints) imprints?.discard();
  return written;
}
