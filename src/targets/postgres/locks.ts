import { setTimeout as sleep } from 'node:timers/promises';
import { isLockConflict, LockConflict, type LockControl } from '../sql/locks.js';
import type { SqlTable } from '../sql/schema.js';
import { type Session, select } from '../sql/session.js';
import { quoteString } from '../sql/standard.js';

/**
 * PostgreSQL looks for a deadlock once, a second into a wait, and ends the transaction that looked. This wait is far
 * shorter, and still outlasts the internal locks that `lock_timeout` also covers, such as the one for extending a table.
 */
const SHORTEST_WAIT = 50;

export function lockControlOf(session: Session, timeout: number): LockControl {
  const locks: LockControl = {
    timeout,
    limit: (milliseconds) =>
      `SET LOCAL lock_timeout = ${Math.min(Math.max(Math.ceil(milliseconds), SHORTEST_WAIT), 2 ** 31 - 1)}`,
    limitIsLocal: true,
    keepsLocks: false,
    skipping: (sql) => sql,
    sleep: (milliseconds) => `SELECT pg_sleep(${(milliseconds / 1000).toFixed(3)})`,
    awaitInserts: (table) => awaitWriters(session, locks, table),
  };
  return locks;
}

/**
 * An uncommitted insert cannot be seen, so this waits for the transactions that are writing to the table, and then keeps
 * new writers out until the commit. It does neither while a transaction waits for this one, as that could be a deadlock.
 */
async function awaitWriters(session: Session, locks: LockControl, table: SqlTable): Promise<void> {
  const look = () =>
    select(
      session,
      `SELECT virtualtransaction, granted::int FROM pg_locks WHERE pid IS DISTINCT FROM pg_backend_pid() AND CASE WHEN granted
         THEN relation = ${quoteString(table.sql)}::regclass AND mode = 'RowExclusiveLock'
           AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
         ELSE locktype <> 'advisory' AND pg_backend_pid() = ANY (pg_blocking_pids(pid)) END`,
    );
  const deadline = Date.now() + locks.timeout;
  const first = new Set((await look()).map(([transaction]) => transaction));
  while (first.size > 0) {
    const now = await look();
    if (now.some(([, granted]) => granted === '0')) return;
    if (!now.some(([transaction]) => first.has(transaction))) break;
    if (Date.now() >= deadline) throw new LockConflict(table);
    await sleep(20);
  }
  try {
    await session.attempt(() => session.run(`LOCK TABLE ${table.sql} IN SHARE MODE`));
  } catch (error) {
    // A vacuum or a newer writer has the table, or the user's rights are on columns only.
    if (!isLockConflict(session, error) && session.refusal(error)?.kind !== 'denied') throw error;
  }
}
