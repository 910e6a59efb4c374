import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { MissingIndex, SqlTable } from '../../schema.js';
import { type Session, select } from '../../session.js';
import { quoteString } from '../../syntax/standard.js';
import { isLockConflict, LockConflict, type LockControl } from '../../write/locks.js';

/**
 * PostgreSQL checks for a deadlock after one second of waiting, and aborts the transaction that checked. This timeout
 * is far shorter, but longer than the internal locks that `lock_timeout` also covers, such as for extending a table.
 */
const SHORTEST_WAIT = 50;

export function lockControlOf(session: Session, timeout: number): LockControl {
  let isPersistent = false;
  const locks: LockControl = {
    timeout,
    limit: (milliseconds) =>
      `SET LOCAL lock_timeout = ${Math.min(Math.max(Math.ceil(milliseconds), SHORTEST_WAIT), 2 ** 31 - 1)}`,
    limitIsLocal: true,
    keepsLocks: false,
    // A transaction that blocked on a write in a released savepoint waits for our whole transaction, even after that
    // write is rolled back. So ours must end. It has only work tables to commit by now.
    async release() {
      isPersistent ||= await makeStatePersistent(session);
      if (isPersistent) await session.run('COMMIT AND CHAIN');
    },
    skipping: (sql) => sql,
    sleep: (milliseconds) => `SELECT pg_sleep(${(milliseconds / 1000).toFixed(3)})`,
    awaitInserts: (table) => awaitWriters(session, locks, table),
  };
  return locks;
}

/**
 * Makes the work tables, import locks and settings survive a commit. Returns false if that would commit a new table
 * too.
 */
async function makeStatePersistent(session: Session): Promise<boolean> {
  const ownLocks = 'FROM pg_locks WHERE pid = pg_backend_pid()';
  const createdTables = await select(
    session,
    `SELECT 1 FROM pg_class WHERE relkind = 'r' AND relpersistence <> 't' AND relname NOT LIKE 'lading\\_%'
       AND oid IN (SELECT relation ${ownLocks} AND mode = 'AccessExclusiveLock')`,
  );
  if (createdTables.length > 0) return false;
  await session.transaction.persistSessionState?.();
  await session.run(
    `SELECT pg_advisory_lock(classid::bigint << 32 | objid::bigint) ${ownLocks} AND locktype = 'advisory' AND objsubid = 1`,
  );
  // ON COMMIT DROP cannot be removed from a table, so each is replaced by a copy.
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
  const listLocks = () =>
    select(
      session,
      `SELECT virtualtransaction, granted::int FROM pg_locks WHERE pid IS DISTINCT FROM pg_backend_pid() AND CASE WHEN granted
         THEN relation = ${quoteString(table.sql)}::regclass AND mode = 'RowExclusiveLock'
           AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
         ELSE locktype <> 'advisory' AND pg_backend_pid() = ANY (pg_blocking_pids(pid)) END`,
    );
  const deadline = Date.now() + locks.timeout;
  const initial = new Set((await listLocks()).map(([transaction]) => transaction));
  while (initial.size > 0) {
    const current = await listLocks();
    if (current.some(([, granted]) => granted === '0')) return;
    if (!current.some(([transaction]) => initial.has(transaction))) break;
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

const LOCK_ATTEMPTS = 20;

/**
 * Dropping the index later needs the table's exclusive lock, so take that first. Use NOWAIT, because the application's
 * queries would queue behind a waiting lock request.
 */
export async function tryCreateIndex(
  session: Session,
  name: string,
  { schema, table, key }: MissingIndex,
): Promise<boolean> {
  const sql = `LOCK TABLE ONLY ${schema}.${table} NOWAIT; CREATE INDEX ${name} ON ${schema}.${table} (${key})`;
  for (let attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
    try {
      await session.withSavepoint(() => session.run(sql));
      return true;
    } catch (error) {
      if (!(error instanceof pg.DatabaseError)) throw error;
      if (session.faultOf(error) !== 'busy') break;
    }
    await sleep(100);
  }
  return false;
}
