// Fills an empty table with no work table in between, so that the database writes while the file is read.
import { at } from '../../lists.js';
import type { ManifestRecord } from '../journal.js';
import type { MergeJob, RecordRows } from '../target.js';
import { isEmpty, looksEmpty } from './diff.js';
import { drawsIdsInOrder, recordInOrder } from './in-order.js';
import type { Intake } from './intake.js';
import type { Reel } from './reel.js';
import { relationsAtStake } from './relations.js';
import { type LoadBatch, TransactionLost } from './session.js';
import type { Shape, Slot } from './shape.js';

/** A try that is taken back has drawn ids, which a smaller type might miss. */
const FEWEST_IDS = 2n ** 31n - 1n;

/** Ends a try, so that what it wrote is taken back. */
class Unsuited extends Error {}

/** Whether the job is one record's merge and nothing more. */
export function isPlain({ records, script, staging, allow }: MergeJob): boolean {
  const steps = [...script.validate, ...script.import, ...script.results];
  return records.length === 1 && steps.length === 1 && steps[0] === 0 && !staging && allow.includes('insert');
}

/** Whether the rows can go in as they are, and the table has no rule that could turn one away. A try is not worth a gamble. */
function takesAnyRow({ shape, derived }: Intake): boolean {
  const { table, slots, spec } = shape;
  const idType = table.risingId?.type;
  const isGiven = ({ column, on }: Slot) => on !== 'update' && !column.parse && !column.indirect;
  return (
    drawsIdsInOrder(shape) &&
    idType?.kind === 'integer' &&
    idType.max >= FEWEST_IDS &&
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

export interface Filled {
  inserted: number;
  entry: ManifestRecord;
}

/**
 * Tries to load the file straight into its table. Gives nothing, with the table as it was, if the table is not empty, or
 * as soon as a row needs the merge or the database objects. `intake` only watches the rows, and is of no use afterwards.
 */
export async function fillDirectly(
  { journal, early }: MergeJob,
  intake: Intake,
  reel: Reel,
): Promise<Filled | undefined> {
  const { shape, work } = intake;
  const { session } = work;
  if (!journal || !early || !takesAnyRow(intake) || !(await looksEmpty(shape.table, session))) return undefined;
  const layOut = (rows: RecordRows): LoadBatch => {
    intake.layOut(rows);
    return { count: rows.lines.length, columns: rows.fields };
  };
  const head = reel.head.map(({ records = [] }) => layOut(at(records, 0)));
  // Another import may have filled the table before the lock was had.
  if (!needsNoMerge(intake) || !(await early.claim()) || !(await isEmpty(shape.table, session))) return undefined;

  async function* batches(): AsyncGenerator<LoadBatch> {
    yield* head;
    for (let rows = await reel.take(); rows; rows = await reel.take()) {
      const batch = layOut(rows);
      if (!needsNoMerge(intake)) return;
      yield batch;
    }
  }
  try {
    return await work.attempt(async () => {
      const columns = shape.slots.map(({ column }) => ({ name: column.sql, like: column }));
      await session.load(shape.table.sql, columns, batches());
      await reel.rewind();
      if (!needsNoMerge(intake)) throw new Unsuited();
      await session.checkDeferred?.();
      const { lines } = intake;
      const entry = await recordInOrder(shape, session, { journal, position: 0 }, lines[Symbol.iterator](), lines.size);
      if (!entry) throw new Unsuited();
      // A worker that died on this run may have left these.
      for (const part of ['before-0', 'twins-0'] as const) journal.open(part).end();
      return { inserted: lines.size, entry };
    });
  } catch (error) {
    await reel.rewind();
    // Whatever else went wrong, the merge meets it too, and can tell which rows it was about.
    if (error instanceof TransactionLost || session.fault(error)) throw error;
    return undefined;
  }
}
