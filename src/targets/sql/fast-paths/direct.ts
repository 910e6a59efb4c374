// Fills an empty table with no work table in between, so that the database writes while the file is read.
import { at } from '../../../core/lists.js';
import type { MergeJob, RecordRows } from '../../target.js';
import { hasIdsToSpare } from '../counters.js';
import { isEmpty, looksEmpty } from '../diff.js';
import { awaitInserts, unguardedKeyOf } from '../duplicates.js';
import type { Intake } from '../intake.js';
import { relationsAtStake } from '../relations.js';
import type { LoadBatch } from '../session.js';
import type { Shape, Slot } from '../shape.js';
import type { Subscriptions } from '../subscriptions.js';
import { ImprintList } from './imprint-list.js';
import { drawsIdsInOrder, recordInOrder } from './in-order.js';
import type { Reel } from './reel.js';
import { tryOut, Unsuited, type Written } from './tries.js';

/** Whether the rows can go in as they are, and the table has no rule that could turn one away. A try is not worth a gamble. */
function takesAnyRow({ shape, derived }: Intake): boolean {
  const { table, slots, spec } = shape;
  const isGiven = ({ column, on }: Slot) => on !== 'update' && !column.parse && !column.indirect;
  return (
    drawsIdsInOrder(shape) &&
    slots.length > 0 &&
    slots.every(isGiven) &&
    !(spec.urn || shape.narrowing || derived.size > 0 || table.checks.length > 0) &&
    table.fields.every((column) => !column.needed || shape.slotOf(column)) &&
    table.parents.every(({ own }) => own.every((column) => isLeftNull(column, shape))) &&
    relationsAtStake(shape).uniques.length === 0
  );
}

const isLeftNull = (column: Slot['column'], shape: Shape) =>
  !shape.slotOf(column) && column.default === undefined && !column.computed && !column.generatedId;

/** Whether each row so far is a record of its own, in which a field that it leaves blank is simply null. */
function needsNoMerge({ shape, stage }: Intake): boolean {
  const isAsGiven = ({ column, seen }: Slot) =>
    column.notNull ? !seen.blank && !seen.clear : !seen.blank || column.default === undefined;
  return stage.repeats === 'none' && shape.slots.every(isAsGiven);
}

/**
 * Tries to load the file straight into its table. Gives nothing, with the table as it was, if the table is not empty, or
 * as soon as a row needs the merge or the database objects. `intake` only watches the rows, and is of no use afterwards.
 */
export async function fillDirectly(
  { journal, early, allow }: MergeJob,
  intake: Intake,
  reel: Reel,
  subscriptions: Subscriptions | undefined,
): Promise<Written | undefined> {
  const { shape, work } = intake;
  const { session } = work;
  if (!journal || !early || !allow.includes('insert') || !takesAnyRow(intake)) return undefined;
  if (!(await looksEmpty(shape.table, session))) return undefined;
  intake.expect(early.expectedRows());
  const head = reel.head.map(({ records = [] }) => at(records, 0));
  for (const rows of head) intake.layOut(rows);
  // Another import may have filled the table before the lock was had.
  if (!needsNoMerge(intake) || !(await early.claim()) || !(await isEmpty(shape.table, session))) return undefined;
  if (!(await hasIdsToSpare(session, shape.table, early.expectedRows()))) return undefined;

  early.onWrite();
  const imprints = ImprintList.open(shape, journal);
  const batchOf = (rows: RecordRows): LoadBatch => {
    imprints?.add(rows);
    return { count: rows.lines.length, columns: rows.fields };
  };
  async function* batches(): AsyncGenerator<LoadBatch> {
    yield* head.map(batchOf);
    for (let rows = await reel.take(); rows; rows = await reel.take()) {
      intake.layOut(rows);
      if (!needsNoMerge(intake)) return;
      yield batchOf(rows);
    }
  }
  const written = await tryOut(work, reel, async () => {
    await subscriptions?.forgetGone();
    const columns = shape.slots.map(({ column }) => ({ name: column.sql, like: column }));
    await session.load(shape.table.sql, columns, batches());
    await reel.rewind();
    if (!needsNoMerge(intake)) throw new Unsuited();
    // Both journals below give up if the table has any record of the application's.
    if (unguardedKeyOf(shape, session)) await awaitInserts(shape, session);
    const { lines } = intake;
    const entry =
      (await imprints?.finish(session, lines.size)) ??
      (await recordInOrder(shape, session, { journal, position: 0 }, lines[Symbol.iterator](), lines.size));
    if (!entry) throw new Unsuited();
    // A worker that died on this run may have left these.
    for (const part of ['before-0', 'twins-0'] as const) journal.open(part).end();
    return { counts: { inserted: lines.size, updated: 0, unchanged: 0 }, entry };
  });
  if (!written?.entry.imprints) imprints?.discard();
  return written;
}
