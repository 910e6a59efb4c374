import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { at } from '../../lists.js';
import { codeOf, messageOf, Stop } from '../../problems.js';
import type { SqlTable } from '../sql/schema.js';
import {
  type LoadBatches,
  type Refusal,
  type Row,
  type Session,
  TransactionLost,
  underSavepoint,
  type WorkColumn,
} from '../sql/session.js';
import { namesOf } from '../sql/shape.js';
import type { ConnectOptions } from '../target.js';
import { describe, draft } from './describe.js';
import { dialect } from './dialect.js';

const VALUES_PER_INSERT = 1000;
/** How long SQLite itself waits for a lock, with the event loop stopped, before this code takes over. */
const BUSY_SLICE = 100;

/** Text is bound as it is and the column's affinity converts it, except where that would not be exact. */
function binderOf({ like }: WorkColumn): ((text: string) => unknown) | undefined {
  if (typeof like === 'string') return undefined;
  if (like.type.kind === 'binary') return (text) => Buffer.from(text.slice(2), 'hex');
  if (like.type.kind === 'float') return (text) => (text.length > 15 && /^-?\d+$/.test(text) ? text : Number(text));
  return undefined;
}

class SqliteSession implements Session {
  readonly dialect = dialect;
  #locked = false;
  #interrupted = false;
  /** Some trigger says RAISE(ROLLBACK), which ends the whole transaction and every savepoint in it. */
  #triggersRollBack = false;
  #attempts = 0;

  constructor(
    readonly db: Database.Database,
    readonly lockTimeout: number,
  ) {}

  run(sql: string): Promise<number> {
    return this.#patiently(() => this.db.prepare(sql).run().changes);
  }

  each(sql: string, onRow: (row: Row) => void): Promise<void> {
    return this.#patiently(() => {
      for (const row of this.db.prepare<[], unknown[]>(sql).raw().safeIntegers().iterate()) {
        onRow(row.map((value) => (value === null ? null : String(value))));
      }
    });
  }

  async load(table: string, columns: WorkColumn[], batches: LoadBatches): Promise<void> {
    const binders = columns.map(binderOf);
    const width = columns.length;
    const statementFor = (rows: number) =>
      this.#patiently(() =>
        this.db.prepare(
          `INSERT INTO ${table} (${namesOf(columns)}) VALUES ${Array(rows).fill(`(${Array(width).fill('?')})`)}`,
        ),
      );
    const rowsAtOnce = Math.ceil(VALUES_PER_INSERT / width);
    const many = await statementFor(rowsAtOnce);
    const values: unknown[] = Array(rowsAtOnce * width).fill(null);
    let filled = 0;

    await underSavepoint(this, async () => {
      for await (const { count, columns: lists } of batches) {
        for (let row = 0; row < count; row++) {
          for (let c = 0; c < width; c++) {
            const list = at(lists, c);
            const value = row < list.length ? (list[row] ?? null) : null;
            const bind = binders[c];
            values[filled++] = bind && typeof value === 'string' ? bind(value) : value;
          }
          if (filled < values.length) continue;
          many.run(...values);
          filled = 0;
        }
      }
      if (filled > 0) (await statementFor(filled / width)).run(values.slice(0, filled));
    });
  }

  async attempt<T>(work: () => Promise<T>): Promise<T> {
    this.#attempts++;
    try {
      return await underSavepoint(this, work);
    } catch (error) {
      if (!(error instanceof TransactionLost) || !this.#triggersRollBack) throw error;
      // The trigger took back more than was asked. The work tables are safe, so the search for its rows can go on.
      if (this.#attempts === 1 && this.db.inTransaction) await this.run('ROLLBACK');
      if (!this.db.inTransaction) await this.run('BEGIN IMMEDIATE');
      throw error.cause;
    } finally {
      this.#attempts--;
    }
  }

  async secureWork(): Promise<void> {
    if (!this.#triggersRollBack) return;
    await this.run('COMMIT');
    await this.run('BEGIN IMMEDIATE');
  }

  refusal(error: unknown): Refusal | undefined {
    const [code, message] = [codeOf(error), messageOf(error)];
    if (/^SQLITE_CONSTRAINT_(?:FOREIGNKEY|UNIQUE|PRIMARYKEY)/.test(code)) return { kind: 'relation', message };
    if (/^SQLITE_(?:READONLY|PERM|CANTOPEN)/.test(code)) return { kind: 'denied', message };
    const isBadValue =
      code === 'SQLITE_ERROR' && /malformed JSON|JSON path|integer overflow|non-deterministic/.test(message);
    return isBadValue || /^SQLITE_(?:CONSTRAINT|MISMATCH|TOOBIG)/.test(code) ? { kind: 'row', message } : undefined;
  }

  fault(error: unknown): ReturnType<Session['fault']> {
    if (codeOf(error).startsWith('SQLITE_BUSY')) return 'busy';
    return codeOf(error) === 'SQLITE_FULL' ? 'full' : undefined;
  }

  tables(): ReturnType<Session['tables']> {
    const sql = `SELECT name, type <> 'table' AS view FROM pragma_table_list
      WHERE schema = 'main' AND type <> 'shadow' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY 1`;
    return this.#patiently(() =>
      this.db
        .prepare<[], { name: string; view: number }>(sql)
        .all()
        .map(({ name, view }) => ({ schema: 'main', name, visible: true, view: view === 1 })),
    );
  }

  describe(_schema: string, name: string): Promise<SqlTable> {
    return this.#patiently(() => describe(this.db, name));
  }

  async draft(schema: string | undefined, name: string, columns: [string, string][]): Promise<SqlTable> {
    return draft(schema, name, columns);
  }

  /** The lock is the database's one write lock, whichever the table. */
  async tryLock(): Promise<boolean> {
    if (this.#locked) return true;
    try {
      this.db.exec('BEGIN IMMEDIATE');
    } catch (error) {
      if (this.fault(error) === 'busy') return false;
      throw error;
    }
    this.#locked = true;
    const triggers = this.db.prepare<[], string>("SELECT sql FROM sqlite_schema WHERE type = 'trigger'").pluck().all();
    this.#triggersRollBack = triggers.some((sql) => /\b(?:RAISE\s*\(|OR)\s*ROLLBACK\b/i.test(sql));
    // This keeps the lock from one transaction to the next.
    if (this.#triggersRollBack) this.db.pragma('main.locking_mode = EXCLUSIVE');
    return true;
  }

  async commit(): Promise<void> {
    try {
      await this.run('COMMIT');
    } catch (error) {
      throw new Stop(`SQLite could not commit: ${messageOf(error)}. Remove the cause, and run the import again`);
    }
  }

  async interrupt(): Promise<void> {
    this.#interrupted = true;
  }

  async close(): Promise<void> {
    this.db.close();
  }

  /** Runs a call once the database is free for it. SQLite blocks the event loop, so signals get a turn first. */
  async #patiently<T>(call: () => T): Promise<T> {
    const deadline = Date.now() + this.lockTimeout;
    await nextTurn();
    for (;;) {
      if (this.#interrupted) throw new Error('interrupted');
      try {
        return call();
      } catch (error) {
        if (this.fault(error) !== 'busy' || Date.now() > deadline) throw error;
      }
      await sleep(10);
    }
  }
}

export async function connect(url: string, { folder, intent, create, lockTimeout }: ConnectOptions): Promise<Session> {
  const written = url.replace(/^sqlite:(?:\/\/)?/i, '');
  if (written === '' || written === ':memory:')
    throw new Stop('An SQLite connection must name a file, as in sqlite:shop.db');
  const file = resolve(folder, written);
  const exists = existsSync(file);
  if (!exists && !create)
    throw new Stop(`There is no database ${file}. Check the path, or make it and the table with --create`);
  let db: Database.Database | undefined;
  try {
    db = new Database(!exists && intent === 'plan' ? ':memory:' : file, { timeout: BUSY_SLICE });
    const session = new SqliteSession(db, lockTimeout);
    await session.tables();
    for (const pragma of ['foreign_keys = ON', 'main.cache_size = -64000', 'temp.cache_size = -16000'])
      await session.run(`PRAGMA ${pragma}`);
    db.pragma('analysis_limit = 1000');
    return session;
  } catch (error) {
    db?.close();
    throw new Stop(`Cannot open ${file} as an SQLite database: ${messageOf(error)}. Check the path and the file`);
  }
}
