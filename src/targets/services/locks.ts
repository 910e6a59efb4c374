import { createHash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { systemCodeOf } from '../../core/errors.js';

/**
 * A service has no locks, so one user's imports on one machine exclude each other by locking an empty file. SQLite's
 * locks work on every system, and are released when their process ends.
 */
export class Locks {
  readonly #held = new Map<string, Sqlite.Database>();

  tryLock(name: string): boolean {
    if (this.#held.has(name)) return true;
    const folder = join(tmpdir(), `lading-locks-${process.getuid?.() ?? 'user'}`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const file = new Sqlite(join(folder, createHash('sha256').update(name).digest('hex').slice(0, 32)), { timeout: 0 });
    try {
      file.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
    } catch (error) {
      file.close();
      if (systemCodeOf(error).startsWith('SQLITE_BUSY')) return false;
      throw error;
    }
    this.#held.set(name, file);
    return true;
  }

  release(): void {
    for (const file of this.#held.values()) file.close();
    this.#held.clear();
  }
}
