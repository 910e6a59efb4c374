import { setTimeout as sleep } from 'node:timers/promises';
import { milliseconds } from '../config/duration.js';
import { TransientError } from '../core/errors.js';
import type { Table, Target } from '../targets/target.js';

const POLL = 50;

/** Every run takes its locks in the same order, so that no two wait for each other. A run with no table takes one too. */
export function inLockOrder(tables: Table[]): (Table | undefined)[] {
  return tables.length > 0 ? tables.toSorted((a, b) => (a.id < b.id ? -1 : 1)) : [undefined];
}

/** Waits for a table's import lock. */
export async function lockTable(
  target: Target,
  table: Table | undefined,
  timeout: string,
  onWait: () => void,
): Promise<void> {
  const deadline = Date.now() + milliseconds(timeout);
  while (!(await target.tryLock(table))) {
    if (Date.now() >= deadline) {
      throw new TransientError(
        `Another import or writer has held ${table?.name ?? 'the database'} for ${timeout}. Try again later, or wait longer with --lock-timeout (lockTimeout)`,
      );
    }
    onWait();
    await sleep(POLL);
  }
}
