import { setTimeout as sleep } from 'node:timers/promises';
import { SqliteDialect } from 'kysely';
import { systemCodeOf } from '../../core/errors.js';

import type { StoreBackend } from './open.js';

export async function sqliteBackend(file: string): Promise<StoreBackend> {
  const { default: Database } = await import('better-sqlite3');
  const database = new Database(file, { timeout: 30_000 });
  // Changing the journal mode does not wait for a lock, and several first runs may do it at once.
  for (let attempt = 0; ; attempt++) {
    try {
      database.pragma('journal_mode = WAL');
      break;
    } catch (error) {
      if (!systemCodeOf(error).startsWith('SQLITE_BUSY') || attempt === 500) throw error;
      await sleep(20);
    }
  }
  database.pragma('synchronous = FULL');
  // A deleted job may have contained a webhook's body.
  database.pragma('secure_delete = ON');
  return { dialect: new SqliteDialect({ database }), lock: 'BEGIN IMMEDIATE', unlock: 'COMMIT' };
}
