import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { codeOf, messageOf, Stop } from '../../problems.js';
import { Typed } from '../../values/typed.js';
import { Chunker, dumpByRow } from '../sql/dump.js';
import type { SqlTable } from '../sql/schema.js';
import {
  asText,
  type LoadBatches,
  type Refusal,
  type Row,
  type RowSink,
  type Series,
  type Session,
  type TransactionLost,
  underSavepoint,
  type WorkColumn,
} from '../sql/session.js';
import { tokensOf, unquote } from '../sql/tokens.js';
import { GROUP, LINE } from '../sql/work.js';
import type { ConnectOptions } from '../target.js';
import { Annex } from './annex.js';
import { describe, draft, linksOf } from './describe.js';
import { dialect } from './dialect.js';
import { addExactFunctions } from './exact.js';
import { addFingerprintFunctions } from './fingerprint.js';
import { boundOf, Inserter } from './inserter.js';
import { addTidyFunctions } from './tidy.js';
import { affinityOf } from './types.js';

/** A load that goes on for more batches than this is worth a second thread. */
const BATCHES_ALONE = 20;
/** SQLite limits the arguments of a function. */
const MOST_DUMPED_COLUMNS = 100;
/** How long SQLite itself waits for a lock, with the event loop stopped, before this code takes over. */
const BUSY_SLICE = 100;

class SqliteSession implements Session {
  readonly dialect = dialect;
  readonly returnsRows = true;
  #locked = false;
  #readsOnly = false;
  #interrupted = false;
  #chunker: Chunker | undefined;

  constructor(
    readonly db: Database.Database,
    readonly lockTimeout: number,
    readonly onWait: (() => void) | undefined,
  ) {
    db.function('lading_dump', { safeIntegers: true, varargs: true, directOnly: true }, (...values) =>
      Number(this.#chunker?.add(values.map(asText))),
    );
  }

  readonly series: Series = {
    begin: 'BEGIN IMMEDIATE',
    end: async (how) => {
      // A trigger may have ended it.
      if (this.db.inTransaction) await this.run(how);
    },
    othersWrites: 'PRAGMA data_version',
  };

  run(sql: string): Promise<number> {
    return this.#patiently(() => this.db.prepare(sql).run().changes);
  }

  async each(sql: string, onRow: (row: Row) => void): Promise<void> {
    await this.perform(sql, [], onRow);
  }

  /** Handing a row to a function costs a third of fetching it. The query gives a row of its own for each full chunk. */
  async dump(sql: string, onChunk: (chunk: Buffer) => void): Promise<number> {
    const names = await this.#patiently(() =>
      this.db
        .prepare(sql)
        .columns()
        .map((_, i) => `c${i}`),
    );
    if (names.length > MOST_DUMPED_COLUMNS) return dumpByRow(this, sql, onChunk);
    const chunker = new Chunker(onChunk);
    this.#chunker = chunker;
    // With an OFFSET, SQLite runs the query as it is, and calls the function once for each of its rows, in order.
    const chunks = `WITH lading_rows (${names}) AS (${sql} LIMIT -1 OFFSET 0) SELECT 1 FROM lading_rows WHERE lading_dump(${names})`;
    for (const _ of this.db.prepare(chunks).iterate()) {
      chunker.flush();
      await this.#giveWay();
    }
    chunker.flush();
    return chunker.count;
  }

  perform(sql: string, values: Row, onRow: (row: Row, names: string[]) => void): Promise<boolean> {
    return this.#patiently(() => {
      if (this.#readsOnly && this.#writesToTarget(sql, values))
        throw new Error('it writes to the database, which it may only read');
      const statement = this.db.prepare<Row, unknown[]>(sql);
      if (!statement.reader) {
        statement.run(...values);
        return false;
      }
      const names = statement.columns().map(({ name }) => name);
      for (const row of statement
        .raw()
        .safeIntegers()
        .iterate(...values))
        onRow(row.map(asText), names);
      return true;
    });
  }

  read(sql: string, values: string[], sink: RowSink): Promise<void> {
    const cellOf = (value: unknown) =>
      typeof value === 'number' || typeof value === 'bigint' ? new Typed('number', String(value)) : asText(value);
    return this.#patiently(() => {
      const statement = this.db.prepare<string[], unknown[]>(sql);
      if (!statement.reader || !statement.readonly) return;
      const rows = statement
        .raw()
        .safeIntegers()
        .iterate(...values);
      // The first step is the one that may have to wait for a lock, and be tried again.
      let next = rows.next();
      sink.headings(statement.columns().map(({ name }) => name));
      for (; !next.done; next = rows.next()) sink.row(next.value.map(cellOf));
    });
  }

  async readOnly<T>(work: () => Promise<T>): Promise<T> {
    this.#readsOnly = true;
    return work().finally(() => {
      this.#readsOnly = false;
    });
  }

  /** `query_only` would bar the temporary tables too, so the statement's program is looked at: database 0 is the target. */
  #writesToTarget(sql: string, values: Row): boolean {
    const program = this.db.prepare<Row, { opcode: string; p1: number; p2: number }>(`EXPLAIN ${sql}`).all(...values);
    return program.some(({ opcode, p1, p2 }) => opcode === 'Transaction' && p1 === 0 && p2 !== 0);
  }

  async load(table: string, columns: WorkColumn[], batches: LoadBatches): Promise<void> {
    const bound = columns.map(boundOf);
    const inserter = await this.#patiently(() => new Inserter(this.db, table, bound));
    const name = this.db.inTransaction ? undefined : /^temp\.(\w+)$/.exec(table)?.[1];
    let annex: Annex | undefined;
    await underSavepoint(this, async () => {
      let count = 0;
      for await (const batch of batches) {
        if (++count === BATCHES_ALONE && name) annex = Annex.open(this.db, name, bound);
        if (!annex?.takes(batch)) inserter.add(batch);
      }
      for (const batch of (await annex?.handOver()) ?? []) inserter.add(batch);
      await this.#patiently(() => inserter.end());
    }).finally(() => annex?.close());
  }

  /**
   * SQLite builds an index by itself for a join that has none, but only on a column with the right affinity.
   * CREATE TABLE AS gives a computed column none, so the table is declared here.
   */
  async keep(name: string, select: string, index: WorkColumn[]): Promise<void> {
    const columns = await this.#patiently(() => this.db.prepare(select).columns());
    const definitions = columns.map((column) => {
      const { like } = index.find((each) => unquote(each.name) === column.name) ?? {
        like: [LINE, GROUP].includes(column.name) ? 'integer' : undefined,
      };
      const type = typeof like === 'object' ? like.workType : (like ?? affinityOf(column.type ?? ''));
      return `${dialect.quote(column.name)} ${type.split(' ', 1)}`;
    });
    await this.run(`CREATE TEMPORARY TABLE ${name} (${definitions})`);
    await this.run(`INSERT INTO temp.${name} ${select}`);
  }

  attempt<T>(work: () => Promise<T>): Promise<T> {
    return underSavepoint(this, work);
  }

  async recover({ cause }: TransactionLost): Promise<boolean> {
    if (!this.#locked || this.db.inTransaction || !this.refusal(cause) || this.#rollingBackTriggers().length === 0)
      return false;
    await this.run('BEGIN IMMEDIATE');
    return true;
  }

  async softenTriggers(): Promise<void> {
    for (const { name, sql } of this.#rollingBackTriggers()) {
      const tokens = tokensOf(sql, dialect.syntax).map((token) => (/^ROLLBACK$/i.test(token) ? 'ABORT' : token));
      await this.run(`DROP TRIGGER main.${dialect.quote(name)}`);
      await this.run(tokens.join(''));
    }
  }

  #rollingBackTriggers(): { name: string; sql: string }[] {
    const triggers = this.db.prepare<[], { name: string; sql: string }>(
      "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'",
    );
    return triggers.all().filter(({ sql }) => /\bROLLBACK\b/i.test(sql));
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
    return /^SQLITE_(?:FULL|IOERR_WRITE)/.test(codeOf(error)) ? 'full' : undefined;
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

  referrers(table: SqlTable): ReturnType<Session['referrers']> {
    return this.#patiently(() =>
      linksOf(this.db, table, 'incoming').map((link) => ({ ...link, followsUpdates: !link.rule.startsWith('SET') })),
    );
  }

  /** RESTRICT is checked at once, unless all checks are put off to the commit. */
  async unchecked<T>(work: () => Promise<T>): Promise<T> {
    this.db.pragma('defer_foreign_keys = ON');
    return work().finally(() => this.db.pragma('defer_foreign_keys = OFF'));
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
    return true;
  }

  async commit(): Promise<void> {
    try {
      await this.run('COMMIT');
    } catch (error) {
      throw new Stop(
        `SQLite could not commit: ${messageOf(error)}. ${this.fault(error) === 'full' ? 'Free some space on its disk' : 'Remove the cause'}, and run it again`,
      );
    }
  }

  async interrupt(): Promise<void> {
    this.#interrupted = true;
  }

  async close(): Promise<void> {
    this.db.close();
  }

  async #giveWay(): Promise<void> {
    await nextTurn();
    if (this.#interrupted) throw new Error('interrupted');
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
      this.onWait?.();
      await sleep(10);
    }
  }
}

export async function connect(
  url: string,
  { folder, intent, create, lockTimeout, onWait }: ConnectOptions,
): Promise<Session> {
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
    addTidyFunctions(db);
    addExactFunctions(db);
    addFingerprintFunctions(db);
    const session = new SqliteSession(db, lockTimeout, onWait);
    await session.tables();
    for (const pragma of ['foreign_keys = ON', 'main.cache_size = -48000', 'temp.cache_size = -16000'])
      await session.run(`PRAGMA ${pragma}`);
    db.pragma('analysis_limit = 1000');
    return session;
  } catch (error) {
    db?.close();
    if (codeOf(error).startsWith('SQLITE_BUSY'))
      throw new Stop(`Another program has ${file} locked. Try again later, or wait longer with --lock-timeout`);
    throw new Stop(`Cannot open ${file} as an SQLite database: ${messageOf(error)}. Check the path and the file`);
  }
}
