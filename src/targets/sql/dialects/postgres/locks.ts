import { setTimeout as sleep } from 'node:timers/promises';
import type { SqlTable } from '../../schema.js';
import { type Session, select } from '../../session.js';
import { quoteString } from '../../syntax/standard.js';
import { isLockConflict, LockConflict, type LockControl } from '../../write/locks.js';

/**
 * PostgreSQL looks for a deadlock once, a second into a wait, and ends the transaction that looked. This wait is far
 * shorter, and still outlasts the internal locks that `lock_timeout` also covers, such as the one for extending a table.
 */
const SHORTEST_WAIT = 50;

export function lockControlOf(session: Session, timeout: number): LockControl {
  let isLasting = false;
  const locks: LockControl = {
    timeout,
    limit: (milliseconds) =>
      `SET LOCAL lock_timeout = ${Math.min(Math.max(Math.ceil(milliseconds), SHORTEST_WAIT), 2 ** 31 - 1)}`,
    limitIsLocal: true,
    keepsLocks: false,
    // A transaction that met a write made under a released savepoint waits for the whole transaction, even once that
    // write is rolled back. So the transaction has to end. By now it has nothing to commit but work tables.
    async release() {
      isLasting ||= await outlastTransaction(session);
      if (isLasting) await session.run('COMMIT AND CHAIN');
    },
    skipping: (sql) => sql,
    sleep: (milliseconds) => `SELECT pg_sleep(${(milliseconds / 1000).toFixed(3)})`,
    awaitInserts: (table) => awaitWriters(session, locks, table),
  };
  return locks;
}

/** Makes the work tables, import locks and settings survive a commit. Gives false if a commit would keep a new table too. */
async function outlastTransaction(session: Session): Promise<boolean> {
  const own = 'FROM pg_locks WHERE pid = pg_backend_pid()';
  const made = await select(
    session,
    `SELECT 1 FROM pg_class WHERE relkind = 'r' AND relpersistence <> 't' AND relname NOT LIKE 'lading\\_%'
       AND oid IN (SELECT relation ${own} AND mode = 'AccessExclusiveLock')`,
  );
  if (made.length > 0) return false;
  await session.transaction.persistSessionState?.();
  await session.run(
    `SELECT pg_advisory_lock(classid::bigint << 32 | objid::bigint) ${own} AND locktype = 'advisory' AND objsubid = 1`,
  );
  // ON COMMIT DROP cannot be taken off a table, so each is replaced by a copy.
  const tables = "SELECT quote_ident(relname) FROM pg_class WHERE relnamespace = pg_my_temp_schema() AND relkind = 'r'";
  for (const [name] of await select(session, tables)) {
    await session.run(`CREATE TEMPORARY TABLE lading_copy (LIKE pg_temp.${name} INCLUDING ALL);
      INSERT INTO pg_temp.lading_copy SELECT * FROM pg_temp.${name}; DROP TABLE pg_temp.${name};
      ALTER TABLE pg_temp.lading_copy RENAME TO ${name}; ANALYZE pg_temp.${name}`);
  }
  return true;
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
    await session.withSavepoint(() => session.run(`LOCK TABLE ${table.sql} IN SHARE MODE`));
  } catch (error) {
    // A vacuum or a newer writer has the table, or the user's rights are on columns only.
    if (!isLockConflict(session, error) && session.rejectionOf(error)?.kind !== 'denied') throw error;
  }
}
