import { displayKey } from '../../journal.js';
import { RowRefusedError } from '../../row-writer.js';
import { type Session, select } from '../session.js';
import type { StagingLayout } from '../stage/layout.js';
import type { StoredRecord } from './record-reader.js';

/**
 * SQLite has no counter to move ahead: between two rows, the application's insert gets the highest id plus one, which a
 * later row may give too. This gives a check that fails such a row, so that it does not overwrite the application's record.
 */
export async function takenIdGuard(
  shape: StagingLayout,
  session: Session,
): Promise<((found: StoredRecord) => Promise<void>) | undefined> {
  const { dataVersionQuery: othersWrites } = session.transaction;
  const [key, other] = shape.key;
  if (!othersWrites || !key?.column.counter || other || shape.table.creation) return undefined;
  const { column } = key;
  const ask = async (sql: string) => (await select(session, sql))[0]?.[0];
  const highest = BigInt((await ask(`SELECT MAX(${column.sql}) FROM ${shape.table.sql}`)) ?? 0);
  const writesBefore = await ask(othersWrites);
  return async (found) => {
    const id = displayKey([column.name], found.exact([column]))[column.name] ?? '0';
    if (BigInt(id) <= highest || (await ask(othersWrites)) === writesBefore) return;
    throw new RowRefusedError({
      column: key.heading,
      value: id,
      message: `Another program inserted a record with the ${column.name} ${id} during the run. Give the row another ${column.name}, or retry it to overwrite that record`,
    });
  };
}
