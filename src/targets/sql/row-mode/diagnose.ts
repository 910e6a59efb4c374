// Puts a row's failure in the words that a bulk import has for it.
import { RowRefusedError } from '../../row-writer.js';
import type { Operation } from '../../target.js';
import { failureOf, type Violation } from '../constraints/failed-rows.js';
import { checkRows } from '../constraints/row-checks.js';
import type { MergeContext } from '../constraints/rule-checker.js';
import { orderChanges } from '../constraints/write-order.js';
import { select } from '../session.js';
import { namesOf } from '../stage/layout.js';
import type { StagedRecords } from '../stage/staged-records.js';
import { LINE } from '../work-tables.js';

export async function refusalFor(
  { layout: shape, table, work }: StagedRecords,
  line: number,
  charge: Violation,
): Promise<RowRefusedError> {
  const sql = `SELECT ${shape.shown(charge.slots, 'c')} FROM ${table.sql} c WHERE c.${LINE} = ${line}`;
  const [values = []] = charge.slots.length > 0 ? await select(work.session, sql) : [];
  return new RowRefusedError(failureOf(charge, values));
}

class Examined extends Error {}

/**
 * Takes a row that the database refused through the bulk merge's checks, which know the column and the value.
 * `identity` has SQL for that of the record which it matched. The row's earlier records, in the tables `gone`, have been
 * taken back by now, so their absence is no fault.
 */
export async function examine(
  { layout: shape, table, work }: StagedRecords,
  line: number,
  identity: string[],
  gone: Set<string>,
  allow: readonly Operation[],
): Promise<RowRefusedError | undefined> {
  let found: RowRefusedError | undefined;
  const context: MergeContext = {
    layout: shape,
    work,
    fail: (_, charge, values) => {
      found ??= new RowRefusedError(failureOf(charge, values));
    },
    firstLineOf: (own) => own,
    unforeseen: new Set(),
    repeats: undefined,
  };
  const whole = shape.table;
  shape.table = { ...whole, foreignKeys: whole.foreignKeys.filter((link) => !gone.has(link.table)) };
  try {
    await work.attempt(async () => {
      const candidate = await work.create('changes', shape.candidateColumns);
      const ids = shape.identity.slice(0, identity.length).map(({ name }) => name);
      const names = namesOf(shape.valueColumns);
      await work.session.run(
        `INSERT INTO ${candidate.sql} (${[LINE, ...ids, names].filter(Boolean)})
         SELECT ${[LINE, ...identity, names].filter(Boolean)} FROM ${table.sql} WHERE ${LINE} = ${line}`,
      );
      await work.analyze(candidate, []);
      await checkRows(context, candidate, allow);
      if (!found) await orderChanges(context, candidate, false);
      // This takes the work tables away.
      throw new Examined();
    });
  } catch (error) {
    if (!(error instanceof Examined) && !work.session.rejectionOf(error)) throw error;
  } finally {
    shape.table = whole;
  }
  return found;
}
