// With no unique index on a key, the database takes a record that the application inserts beside Lading's own. So Lading
// looks for such records itself, just before it commits.

import { StoredRecords } from '../compare/diff.js';
import type { MergeContext } from '../constraints/rule-checker.js';
import { type Session, selectNumbers } from '../session.js';
import { StagingLayout } from '../stage/layout.js';
import { all, LINE, type WorkTable } from '../work-tables.js';

/** The shape that matches by the record's key, if no unique index keeps that key single and others can write meanwhile. */
export function layoutOfNonUniqueKey(shape: StagingLayout, session: Session): StagingLayout | undefined {
  if (!session.locks || shape.spec.key.length === 0 || shape.table.creation) return undefined;
  const keyed = shape.urn ? new StagingLayout(shape.spec, false, shape.dialect) : shape;
  return keyed.keyIsUnique ? undefined : keyed;
}

/** Lets the application's open inserts end, so that a later query sees them. */
export async function awaitInserts(
  { table, key, matchFilter: narrowing }: StagingLayout,
  session: Session,
): Promise<void> {
  const columns = key.map(({ column }) => column.sql);
  const where = all(narrowing, ...columns.map((column) => `${column} IS NOT NULL`));
  await session.locks?.awaitInserts(
    table,
    `SELECT COUNT(*) - COUNT(DISTINCT ${columns}) FROM ${table.sql} WHERE ${where}`,
  );
}

/** As `countDuplicates`, once the application's open inserts have ended. */
export async function countDuplicatesBeforeCommit(
  context: MergeContext,
  keyed: StagingLayout,
  changes: WorkTable,
): Promise<number> {
  const { session } = context.work;
  if (session.locks?.keepsLocks && keyed.keyIsIndexed) {
    // InnoDB's locking read meets uncommitted records too, and by an index it reads only those with these keys.
    const match = all(
      keyed.matches('s', ({ sql }) => `t.${sql}`),
      keyed.is('insert', 's'),
    );
    await selectNumbers(
      session,
      `SELECT COUNT(*) FROM ${changes.sql} s STRAIGHT_JOIN ${keyed.table.sql} t ON ${match} ${session.dialect.lockClause}`,
    );
  } else await awaitInserts(keyed, session);
  return countDuplicates(context, keyed, changes);
}

/** How many of the inserted changes now share their key with another record. */
export async function countDuplicates(
  context: MergeContext,
  keyed: StagingLayout,
  changes: WorkTable,
): Promise<number> {
  const { work } = context;
  let count = 0;
  await work.withCleanup(async () => {
    const stored = await StoredRecords.open({ ...context, layout: keyed });
    if (!stored) return;
    [count = 0] = await selectNumbers(
      work.session,
      `SELECT COUNT(*) FROM (SELECT s.${LINE} FROM ${changes.sql} s JOIN ${stored.sql} t ON ${stored.match}
       WHERE ${keyed.is('insert', 's')} GROUP BY s.${LINE} HAVING COUNT(*) > 1) repeated`,
    );
  });
  return count;
}
