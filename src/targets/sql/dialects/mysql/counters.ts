import type { Column, SqlTable } from '../../schema.js';
import { type Session, select } from '../../session.js';
import { type Counters, lastValueOf } from '../../write/counters.js';

export function countersOf(session: Session): Counters {
  return {
    async state(table, column) {
      const { counter, type } = column;
      if (type.kind !== 'integer') return undefined;
      if (counter?.sequence) {
        const query = `SELECT next_not_cached_value, increment, minimum_value, maximum_value FROM ${counter.sequence} WHERE cycle_option = 0`;
        const [row] = await select(session, query).catch((error: unknown) => {
          if (session.rejectionOf(error)?.kind === 'denied') return [];
          throw error;
        });
        if (!row) return undefined;
        const [next = 0n, increment, min = 0n, max = 0n] = row.map((value) => BigInt(value ?? 0));
        const step = increment || 1n;
        const end = lastValueOf(column, step, min, max);
        // Values in the sequence's cache count as used, although they may still be issued.
        return { last: next - step, end, step, isKnown: true, canDraw: true };
      }
      // MySQL 8 caches the catalogue's AUTO_INCREMENT for a day. This statement shows the current value.
      const [[, definition] = []] = await select(session, `SHOW CREATE TABLE ${table.sql}`);
      const next = /^\) ENGINE=\w+ AUTO_INCREMENT=(\d+)/m.exec(definition ?? '')?.[1] ?? 1;
      const [[step] = []] = await select(session, 'SELECT @@auto_increment_increment');
      return { last: BigInt(next) - 1n, end: type.max, step: BigInt(step ?? 1), isKnown: true, canDraw: false };
    },

    /** Only ALTER TABLE sets an AUTO_INCREMENT, but an insert moves it too, and it stays there after a rollback. */
    async reserve({ counter }, id, insert) {
      if (counter?.sequence) {
        await session.run(`DO SETVAL(${counter.sequence}, ${id})`);
        return true;
      }
      if (!insert || !session.withoutForeignKeyChecks) return false;
      await session.run('SAVEPOINT lading_reserve');
      // With IGNORE, the insert succeeds although the row's refs and lookups are not resolved yet.
      const written = await session.withoutForeignKeyChecks(() =>
        session.run(insert.replace('INSERT', 'INSERT IGNORE')),
      );
      await session.run('ROLLBACK TO SAVEPOINT lading_reserve');
      return written > 0;
    },
  };
}

/** AUTO_INCREMENT advances by itself. A MariaDB sequence does not, and SETVAL never moves it backwards. */
export async function advanceCounter(session: Session, table: SqlTable, { sql, counter }: Column): Promise<void> {
  if (!counter?.sequence) return;
  const [[highest] = []] = await select(session, `SELECT MAX(${sql}) FROM ${table.sql}`);
  if (highest) await session.run(`DO SETVAL(${counter.sequence}, ${BigInt(highest)})`);
}
