import { setTimeout as sleep } from 'node:timers/promises';
import { LockConflict, type LockControl, patienceOf } from '../sql/locks.js';
import { numbers, type Session } from '../sql/session.js';

const MAX_SECONDS = 31_536_000;

/** `readUncommitted` runs a query for one number on another connection, which sees every transaction's rows. */
export function lockControlOf(
  session: Session,
  timeout: number,
  version: string,
  readUncommitted: (sql: string) => Promise<number>,
): LockControl {
  const isMariaDb = /mariadb/i.test(version);
  const locks: LockControl = {
    timeout,
    // With 0, MariaDB never queues for a lock, so it finds no deadlock. MySQL's shortest wait is a second.
    limit: (milliseconds) =>
      `SET innodb_lock_wait_timeout = ${Math.min(Math.max(Math.ceil(milliseconds / 1000), isMariaDb ? 0 : 1), MAX_SECONDS)}`,
    limitIsLocal: false,
    keepsLocks: true,
    hasSkipLocked: !(isMariaDb && /^10\.[0-5]\./.test(version)),
    sleep: (milliseconds) => `SELECT SLEEP(${(milliseconds / 1000).toFixed(3)}) AS lading_waits`,

    async awaitInserts(table, countRepeats) {
      const deadline = Date.now() + patienceOf(locks);
      // The repeats that only the other connection sees are uncommitted.
      for (; ; await sleep(20)) {
        const repeats = await readUncommitted(countRepeats);
        if (repeats === 0 || repeats <= ((await numbers(session, countRepeats))[0] ?? 0)) return;
        if (Date.now() >= deadline) throw new LockConflict(table);
      }
    },
  };
  return locks;
}
