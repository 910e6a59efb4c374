// Gives a failed row the same error that a bulk import would give it.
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

export async function rowErrorFor(
  { layout, table, work }: StagedRecords,
  line: number,
  violation: Violation,
): Promise<RowRefusedError> {
  const sql = `SELECT ${layout.shown(violation.slots, 'c')} FROM ${table.sql} c WHERE c.${LINE} = ${line}`;
  const [values = []] = violation.slots.length > 0 ? await select(work.session, sql) : [];
  return new RowRefusedError(failureOf(violation, values));
}

/** Rolls the diagnosis back, which drops its work tables. */
class DiagnosisDone extends Error {}

/**
 * Runs the bulk merge's checks on a row that the database refused, because those can name the column and the value.
 * `identity` has the SQL literals of the record that the row matched. The row's earlier records, in `rolledBackTables`,
 * no longer exist, so foreign keys to those tables are not checked.
 */
export async function diagnoseRejection(
  { layout, table, work }: StagedRecords,
  line: number,
  identity: string[],
  rolledBackTables: Set<string>,
  allow: readonly Operation[],
): Promise<RowRefusedError | undefined> {
  let found: RowRefusedError | undefined;
  const context: MergeContext = {
    layout,
    work,
    fail: (_, violation, values) => {
      found ??= new RowRefusedError(failureOf(violation, values));
    },
    firstLineOf: (own) => own,
    // Only one row is diagnosed, so no message names another.
    fileLineOf: (own) => own,
    unforeseen: new Set(),
    repeats: undefined,
  };
  const original = layout.table;
  layout.table = {
    ...original,
    foreignKeys: original.foreignKeys.filter((foreignKey) => !rolledBackTables.has(foreignKey.table)),
  };
  try {
    await work.attempt(async () => {
      const candidate = await work.create('changes', layout.candidateColumns);
      const ids = layout.identity.slice(0, identity.length).map(({ name }) => name);
      const names = namesOf(layout.valueColumns);
      await work.session.run(
        `INSERT INTO ${candidate.sql} (${[LINE, ...ids, names].filter(Boolean)})
         SELECT ${[LINE, ...identity, names].filter(Boolean)} FROM ${table.sql} WHERE ${LINE} = ${line}`,
      );
      await work.analyze(candidate, []);
      await checkRows(context, candidate, allow);
      if (!found) await orderChanges(context, candidate, false);
      throw new DiagnosisDone();
    });
  } catch (error) {
    if (!(error instanceof DiagnosisDone) && !work.session.rejectionOf(error)) throw error;
  } finally {
    layout.table = original;
  }
  return found;
}
