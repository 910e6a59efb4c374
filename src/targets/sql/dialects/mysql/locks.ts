import { setTimeout as sleep } from 'node:timers/promises';
import { type Session, selectNumbers } from '../../session.js';
import { LockConflict, type LockControl, maxWaitOf } from '../../write/locks.js';

const MAX_SECONDS = 31_536_000;

/**
 * With a timeout of 0, MariaDB skips the locked record and then fails the statement. SKIP LOCKED never waits anyway.
 */
const skipLockedOnMariaDb = (sql: string) => `SET STATEMENT innodb_lock_wait_timeout = 1 FOR ${sql}`;

/** Runs a query for one number on another connection, which also sees uncommitted rows. */
async function readUncommitted(connect: () => Promise<Session>, sql: string): Promise<number> {
  // Skip this check for a user who is limited to one connection.
  const other = await connect().catch(() => undefined);
  if (!other) return 0;
  try {
    // An ALTER TABLE that waits for the import would otherwise block this query.
    await other.run('SET lock_wait_timeout = 1');
    await other.run('SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED');
    return (await selectNumbers(other, sql))[0] ?? 0;
  } finally {
    await other.close();
  }
}

export function lockControlOf(
  session: Session,
  timeout: number,
  version: string,
  connectAgain: () => Promise<Session>,
): LockControl {
  const isMariaDb = /mariadb/i.test(version);
  const locks: LockControl = {
    timeout,
    // With 0, MariaDB never queues for a lock, so it finds no deadlock. MySQL's shortest wait is a second.
    limit: (milliseconds) =>
      `SET innodb_lock_wait_timeout = ${Math.min(Math.max(Math.ceil(milliseconds / 1000), isMariaDb ? 0 : 1), MAX_SECONDS)}`,
    limitIsLocal: false,
    keepsLocks: true,
    release: () => session.transaction.end('ROLLBACK'),
    skipping: isMariaDb ? (/^10\.[0-5]\./.test(version) ? undefined : skipLockedOnMariaDb) : (sql) => sql,
    sleep: (milliseconds) => `SELECT SLEEP(${(milliseconds / 1000).toFixed(3)}) AS lading_waits`,

    async awaitInserts(table, countDuplicatesSql) {
      const deadline = Date.now() + maxWaitOf(locks);
      // Duplicates that only the other connection sees are uncommitted inserts.
      for (; ; await sleep(20)) {
        const duplicates = await readUncommitted(connectAgain, countDuplicatesSql);
        if (duplicates === 0 || duplicates <= ((await selectNumbers(session, countDuplicatesSql))[0] ?? 0)) return;
        if (Date.now() >= deadline) throw new LockConflict(table);
      }
    },
  };
  return locks;
}
