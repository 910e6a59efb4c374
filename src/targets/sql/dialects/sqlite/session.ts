import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { LadingError, messageOf, systemCodeOf, TransientError } from '../../../../core/errors.js';
import { TypedValue } from '../../../../values/typed.js';
import type { ConnectOptions } from '../../../target.js';
import type { MissingIndex, SqlTable } from '../../schema.js';
import {
  asText,
  type LoadBatches,
  type Rejection,
  type Row,
  type RowSink,
  runInSavepoint,
  type Session,
  type TransactionControl,
  type TransactionLost,
  type WorkColumn,
} from '../../session.js';
import { tokensOf, unquote } from '../../syntax/tokens.js';
import { GROUP, LINE } from '../../work-tables.js';
import { type EngineClient, inProcessClient, threadClient } from './client.js';
import { describe, draft, type QueryCatalog } from './describe.js';
import { dialect } from './dialect.js';
import { internalText } from './exact-text.js';
import { insertColumnOf } from './inserter.js';
import { referrers } from './referrers.js';
import { affinityOf } from './types.js';

const MOST_BATCHES_UNDER_WAY = 16;

class SqliteSession implements Session {
  readonly dialect = dialect;
  readonly supportsReturning = true;
  #locked = false;
  #readsOnly = false;
  #interrupted = false;

  constructor(
    readonly link: EngineClient,
    readonly lockTimeout: number,
    readonly onWait: (() => void) | undefined,
  ) {}

  readonly #ask: QueryCatalog = async <Found>(sql: string, ...values: Row) =>
    (await this.link.call('all', [sql, values])) as Found[];

  readonly transaction: TransactionControl = {
    begin: 'BEGIN IMMEDIATE',
    end: async (how) => {
      // A trigger may have ended it.
      if (await this.link.call('inTransaction', [])) await this.run(how);
    },
    dataVersionQuery: 'PRAGMA data_version',
  };

  run(sql: string): Promise<number> {
    return this.#patiently(() => this.link.call('run', [sql]));
  }

  async each(sql: string, onRow: (row: Row) => void): Promise<void> {
    await this.#query(sql, [], (row) => onRow(row.map(internalText)));
  }

  dump(sql: string, onChunk: (chunk: Buffer) => void): Promise<number> {
    return this.#patiently(() =>
      this.link.call('dump', [sql], ({ buffer, byteOffset, length }: Uint8Array) => {
        this.#heedInterrupt();
        onChunk(Buffer.from(buffer, byteOffset, length));
      }),
    );
  }

  runUserStatement(sql: string, values: Row, onRow: (row: Row, names: string[]) => void): Promise<boolean> {
    return this.#query(sql, values, (row, names) => onRow(row.map(asText), names));
  }

  #query(sql: string, values: Row, onRow: (row: unknown[], names: string[]) => void): Promise<boolean> {
    return this.#patiently(async () => {
      if (this.#readsOnly && (await this.#writesToTarget(sql, values)))
        throw new Error('it writes to the database, which it may only read');
      let names: string[] | undefined;
      return this.link.call('query', [sql, values, false], (piece: unknown[]) => {
        if (names) onRow(piece, names);
        names ??= piece as string[];
      });
    });
  }

  async readSource(sql: string, values: string[], sink: RowSink): Promise<void> {
    const cellOf = (value: unknown) =>
      typeof value === 'number' || typeof value === 'bigint' ? new TypedValue('number', String(value)) : asText(value);
    let isStarted = false;
    await this.#patiently(() =>
      this.link.call('query', [sql, values, true], (piece: unknown[]) => {
        if (isStarted) sink.row(piece.map(cellOf));
        else sink.headings(piece as string[]);
        isStarted = true;
      }),
    );
  }

  async readOnly<T>(work: () => Promise<T>): Promise<T> {
    this.#readsOnly = true;
    return work().finally(() => {
      this.#readsOnly = false;
    });
  }

  /** `query_only` would bar the temporary tables too, so the statement's program is looked at: database 0 is the target. */
  async #writesToTarget(sql: string, values: Row): Promise<boolean> {
    const program = await this.#ask<{ opcode: string; p1: number; p2: number }>(`EXPLAIN ${sql}`, ...values);
    return program.some(({ opcode, p1, p2 }) => opcode === 'Transaction' && p1 === 0 && p2 !== 0);
  }

  async load(table: string, columns: WorkColumn[], batches: LoadBatches): Promise<void> {
    const { link } = this;
    await this.#patiently(() => link.call('beginLoad', [table, columns.map(insertColumnOf)]));
    const fill = async () => {
      const underWay: Promise<void>[] = [];
      for await (const batch of batches) {
        const loading = link.call('load', [link.prepareBatch(batch)]);
        // It is awaited in its turn. Until then, a failure must not count as unhandled.
        loading.catch(() => {});
        if (underWay.push(loading) > MOST_BATCHES_UNDER_WAY) await underWay.shift();
      }
      await Promise.all(underWay);
      await this.#patiently(() => link.call('endLoad', []));
    };
    await ((await link.call('inTransaction', [])) ? fill() : runInSavepoint(this, fill));
  }

  /**
   * SQLite builds an index by itself for a join that has none, but only on a column with the right affinity.
   * CREATE TABLE AS gives a computed column none, so the table is declared here.
   */
  async createTempTableAs(name: string, select: string, index: WorkColumn[]): Promise<void> {
    const columns = await this.#patiently(() => this.link.call('columns', [select]));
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

  withSavepoint<T>(work: () => Promise<T>): Promise<T> {
    return runInSavepoint(this, work);
  }

  async restartTransaction({ cause }: TransactionLost): Promise<boolean> {
    if (!this.#locked || !this.rejectionOf(cause) || (await this.link.call('inTransaction', []))) return false;
    if ((await this.#rollingBackTriggers()).length === 0) return false;
    await this.run('BEGIN IMMEDIATE');
    return true;
  }

  async downgradeRollbackTriggers(): Promise<void> {
    for (const { name, sql } of await this.#rollingBackTriggers()) {
      const tokens = tokensOf(sql, dialect.syntax).map((token) => (/^ROLLBACK$/i.test(token) ? 'ABORT' : token));
      await this.run(`DROP TRIGGER main.${dialect.quote(name)}`);
      await this.run(tokens.join(''));
    }
  }

  async #rollingBackTriggers(): Promise<{ name: string; sql: string }[]> {
    const triggers = await this.#ask<{ name: string; sql: string }>(
      "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'",
    );
    return triggers.filter(({ sql }) => /\bROLLBACK\b/i.test(sql));
  }

  rejectionOf(error: unknown): Rejection | undefined {
    const [code, message] = [systemCodeOf(error), messageOf(error)];
    if (/^SQLITE_CONSTRAINT_(?:FOREIGNKEY|UNIQUE|PRIMARYKEY)/.test(code)) return { kind: 'relation', message };
    if (/^SQLITE_(?:READONLY|PERM|CANTOPEN)/.test(code)) return { kind: 'denied', message };
    const isBadValue =
      code === 'SQLITE_ERROR' && /malformed JSON|JSON path|integer overflow|non-deterministic/.test(message);
    return isBadValue || /^SQLITE_(?:CONSTRAINT|MISMATCH|TOOBIG)/.test(code) ? { kind: 'row', message } : undefined;
  }

  faultOf(error: unknown): ReturnType<Session['faultOf']> {
    if (systemCodeOf(error).startsWith('SQLITE_BUSY')) return 'busy';
    return /^SQLITE_(?:FULL|IOERR_WRITE)/.test(systemCodeOf(error)) ? 'full' : undefined;
  }

  async tables(): ReturnType<Session['tables']> {
    const sql = `SELECT name, type <> 'table' AS view FROM pragma_table_list
      WHERE schema = 'main' AND type <> 'shadow' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY 1`;
    const found = await this.#patiently(() => this.#ask<{ name: string; view: number }>(sql));
    return found.map(({ name, view }) => ({ schema: 'main', name, visible: true, view: view === 1 }));
  }

  describe(_schema: string, name: string): Promise<SqlTable> {
    return this.#patiently(() => describe(this.#ask, name));
  }

  async draft(schema: string | undefined, name: string, columns: [string, string][]): Promise<SqlTable> {
    return draft(schema, name, columns);
  }

  referrers(table: SqlTable): ReturnType<Session['referrers']> {
    return this.#patiently(() => referrers(this.#ask, table));
  }

  async tryCreateIndex(name: string, { schema, table, key }: MissingIndex): Promise<boolean> {
    await this.run(`CREATE INDEX ${schema}.${name} ON ${table} (${key})`);
    return true;
  }

  /** RESTRICT is checked at once, unless all checks are put off to the commit. */
  async withoutForeignKeyChecks<T>(work: () => Promise<T>): Promise<T> {
    await this.link.call('run', ['PRAGMA defer_foreign_keys = ON']);
    return work().finally(() => this.link.call('run', ['PRAGMA defer_foreign_keys = OFF']));
  }

  /** The lock is the database's one write lock, whichever the table. */
  async tryLock(): Promise<boolean> {
    if (this.#locked) return true;
    try {
      await this.link.call('run', ['BEGIN IMMEDIATE']);
    } catch (error) {
      if (this.faultOf(error) === 'busy') return false;
      throw error;
    }
    this.#locked = true;
    return true;
  }

  async commit(): Promise<void> {
    try {
      await this.run('COMMIT');
    } catch (error) {
      const cause = `SQLite could not commit: ${messageOf(error)}`;
      if (this.faultOf(error) === 'full')
        throw new TransientError(`${cause}. Free some space on its disk, and run it again`);
      throw new LadingError(`${cause}. Remove the cause, and run it again`);
    }
  }

  async interrupt(): Promise<void> {
    this.#interrupted = true;
  }

  close(): Promise<void> {
    return this.link.call('close', []);
  }

  #heedInterrupt(): void {
    if (this.#interrupted) throw new Error('interrupted');
  }

  /** Runs a call once the database is free for it. SQLite may block the event loop, so signals get a turn first. */
  async #patiently<T>(call: () => Promise<T>): Promise<T> {
    const deadline = Date.now() + this.lockTimeout;
    await nextTurn();
    for (;;) {
      this.#heedInterrupt();
      try {
        return await call();
      } catch (error) {
        if (this.faultOf(error) !== 'busy' || Date.now() > deadline) throw error;
      }
      this.onWait?.();
      await sleep(10);
    }
  }
}

export async function connect(
  url: string,
  { folder, intent, create, lockTimeout, onWait, isLong }: ConnectOptions,
): Promise<Session> {
  const written = url.replace(/^sqlite:(?:\/\/)?/i, '');
  if (written === '' || written === ':memory:')
    throw new LadingError('An SQLite connection must name a file, as in sqlite:shop.db');
  const file = resolve(folder, written);
  const exists = existsSync(file);
  if (!exists && !create)
    throw new LadingError(`There is no database ${file}. Check the path, or make it and the table with --create`);
  let session: SqliteSession | undefined;
  try {
    const link = (isLong ? threadClient : inProcessClient)(!exists && intent === 'plan' ? ':memory:' : file);
    session = new SqliteSession(link, lockTimeout, onWait);
    await session.tables();
    for (const pragma of [
      'foreign_keys = ON',
      'main.cache_size = -32000',
      'temp.cache_size = -16000',
      'analysis_limit = 1000',
    ])
      await session.run(`PRAGMA ${pragma}`);
    return session;
  } catch (error) {
    await session?.close().catch(() => {});
    if (systemCodeOf(error).startsWith('SQLITE_BUSY'))
      throw new TransientError(
        `Another program has ${file} locked. Try again later, or wait longer with --lock-timeout`,
      );
    throw new LadingError(
      `Cannot open ${file} as an SQLite database: ${messageOf(error)}. Check the path and the file`,
    );
  }
}
