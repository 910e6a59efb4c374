import { setTimeout as sleep, setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { LadingError, messageOf, TransientError } from '../../../../core/errors.js';
import type { MissingIndex, SqlTable } from '../../schema.js';
import type { ListedTable } from '../../session.js';
import {
  asText,
  type LoadBatches,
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
import { cellOf } from './cells.js';
import type { EngineClient } from './client.js';
import { describe, draft, listTables, type QueryCatalog } from './describe.js';
import { dialect } from './dialect.js';
import { faultOf, rejectionOf } from './errors.js';
import { internalText } from './exact-text.js';
import { insertColumnOf } from './load.js';
import { referrers } from './referrers.js';
import { affinityOf } from './types.js';

const MAX_PENDING_BATCHES = 16;

export class SqliteSession implements Session {
  readonly dialect = dialect;
  readonly supportsReturning = true;
  onCalls: Session['onCalls'];
  #isLocked = false;
  #isReadOnly = false;
  #isInterrupted = false;

  constructor(
    readonly client: EngineClient,
    readonly lockTimeout: number,
    readonly onWait: (() => void) | undefined,
  ) {}

  readonly #queryCatalog: QueryCatalog = async <Found>(sql: string, ...values: Row) =>
    (await this.client.call('all', [sql, values])) as Found[];

  readonly transaction: TransactionControl = {
    begin: 'BEGIN IMMEDIATE',
    end: async (how) => {
      // A trigger may have rolled the transaction back.
      if (await this.client.call('inTransaction', [])) await this.run(how);
    },
    dataVersionQuery: 'PRAGMA data_version',
  };

  run(sql: string): Promise<number> {
    this.onCalls?.(1);
    return this.#retryWhileBusy(() => this.client.call('run', [sql]));
  }

  async each(sql: string, onRow: (row: Row) => void): Promise<void> {
    await this.#query(sql, [], (row) => onRow(row.map(internalText)));
  }

  dump(sql: string, onChunk: (chunk: Buffer) => void): Promise<number> {
    this.onCalls?.(1);
    return this.#retryWhileBusy(() =>
      this.client.call('dump', [sql], ({ buffer, byteOffset, length }: Uint8Array) => {
        this.#throwIfInterrupted();
        onChunk(Buffer.from(buffer, byteOffset, length));
      }),
    );
  }

  runUserStatement(sql: string, values: Row, onRow: (row: Row, names: string[]) => void): Promise<boolean> {
    return this.#query(sql, values, (row, names) => onRow(row.map(asText), names));
  }

  #query(sql: string, values: Row, onRow: (row: unknown[], names: string[]) => void): Promise<boolean> {
    this.onCalls?.(1);
    return this.#retryWhileBusy(async () => {
      if (this.#isReadOnly && (await this.#writesToTarget(sql, values)))
        throw new Error('it writes to the database, which it may only read');
      let names: string[] | undefined;
      return this.client.call('query', [sql, values, false], (chunk: unknown[]) => {
        if (names) onRow(chunk, names);
        names ??= chunk as string[];
      });
    });
  }

  async readSource(sql: string, values: string[], sink: RowSink): Promise<void> {
    let isStarted = false;
    await this.#retryWhileBusy(() =>
      this.client.call('query', [sql, values, true], (chunk: unknown[]) => {
        if (isStarted) sink.row(chunk.map(cellOf));
        else sink.headings(chunk as string[]);
        isStarted = true;
      }),
    );
  }

  async readOnly<T>(work: () => Promise<T>): Promise<T> {
    this.#isReadOnly = true;
    return work().finally(() => {
      this.#isReadOnly = false;
    });
  }

  /** `query_only` would also block temporary tables, so inspect the statement's bytecode. Database 0 is the target. */
  async #writesToTarget(sql: string, values: Row): Promise<boolean> {
    const program = await this.#queryCatalog<{ opcode: string; p1: number; p2: number }>(`EXPLAIN ${sql}`, ...values);
    return program.some(({ opcode, p1, p2 }) => opcode === 'Transaction' && p1 === 0 && p2 !== 0);
  }

  async load(table: string, columns: WorkColumn[], batches: LoadBatches): Promise<void> {
    this.onCalls?.(1);
    const { client } = this;
    await this.#retryWhileBusy(() => client.call('beginLoad', [table, columns.map(insertColumnOf)]));
    const fill = async () => {
      const pending: Promise<void>[] = [];
      for await (const batch of batches) {
        const loading = client.call('load', [client.prepareBatch(batch)]);
        // The promise is awaited later. Until then, a rejection must not count as unhandled.
        loading.catch(() => {});
        if (pending.push(loading) > MAX_PENDING_BATCHES) await pending.shift();
      }
      await Promise.all(pending);
      await this.#retryWhileBusy(() => client.call('endLoad', []));
    };
    await ((await client.call('inTransaction', [])) ? fill() : runInSavepoint(this, fill));
  }

  /**
   * SQLite builds an index by itself for a join that has none, but only on a column with the right affinity.
   * CREATE TABLE AS gives a computed column none, so the table is declared here.
   */
  async createTempTableAs(name: string, select: string, index: WorkColumn[]): Promise<void> {
    const columns = await this.#retryWhileBusy(() => this.client.call('columns', [select]));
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
    if (!this.#isLocked || !this.rejectionOf(cause) || (await this.client.call('inTransaction', []))) return false;
    if ((await this.#rollbackTriggers()).length === 0) return false;
    await this.run('BEGIN IMMEDIATE');
    return true;
  }

  async downgradeRollbackTriggers(): Promise<void> {
    for (const { name, sql } of await this.#rollbackTriggers()) {
      const tokens = tokensOf(sql, dialect.syntax).map((token) => (/^ROLLBACK$/i.test(token) ? 'ABORT' : token));
      await this.run(`DROP TRIGGER main.${dialect.quote(name)}`);
      await this.run(tokens.join(''));
    }
  }

  async #rollbackTriggers(): Promise<{ name: string; sql: string }[]> {
    const triggers = await this.#queryCatalog<{ name: string; sql: string }>(
      "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'",
    );
    return triggers.filter(({ sql }) => /\bROLLBACK\b/i.test(sql));
  }

  readonly rejectionOf = rejectionOf;
  readonly faultOf = faultOf;

  tables(): Promise<ListedTable[]> {
    return this.#retryWhileBusy(() => listTables(this.#queryCatalog));
  }

  describe(_schema: string, name: string): Promise<SqlTable> {
    return this.#retryWhileBusy(() => describe(this.#queryCatalog, name));
  }

  async draft(schema: string | undefined, name: string, columns: [string, string][]): Promise<SqlTable> {
    return draft(schema, name, columns);
  }

  referrers(table: SqlTable): ReturnType<Session['referrers']> {
    return this.#retryWhileBusy(() => referrers(this.#queryCatalog, table));
  }

  async tryCreateIndex(name: string, { schema, table, key }: MissingIndex): Promise<boolean> {
    await this.run(`CREATE INDEX ${schema}.${name} ON ${table} (${key})`);
    return true;
  }

  /** RESTRICT is checked at once, unless all foreign keys are deferred to the commit. */
  async withoutForeignKeyChecks<T>(work: () => Promise<T>): Promise<T> {
    await this.client.call('run', ['PRAGMA defer_foreign_keys = ON']);
    return work().finally(() => this.client.call('run', ['PRAGMA defer_foreign_keys = OFF']));
  }

  /** SQLite has one write lock for the whole database, so the name is ignored. */
  async tryLock(): Promise<boolean> {
    if (this.#isLocked) return true;
    try {
      await this.client.call('run', ['BEGIN IMMEDIATE']);
    } catch (error) {
      if (this.faultOf(error) === 'busy') return false;
      throw error;
    }
    this.#isLocked = true;
    return true;
  }

  async commit(): Promise<void> {
    try {
      await this.run('COMMIT');
    } catch (error) {
      const cause = `SQLite could not commit: ${messageOf(error)}`;
      if (this.faultOf(error) === 'full')
        throw new TransientError('disk_full', `${cause}. Free some space on its disk, and run it again`);
      throw new LadingError('target_error', `${cause}. Remove the cause, and run it again`);
    }
  }

  async interrupt(): Promise<void> {
    this.#isInterrupted = true;
  }

  close(): Promise<void> {
    return this.client.call('close', []);
  }

  #throwIfInterrupted(): void {
    if (this.#isInterrupted) throw new Error('interrupted');
  }

  /** Retries until the database is free. SQLite may block the event loop, so let signal handlers run first. */
  async #retryWhileBusy<T>(call: () => Promise<T>): Promise<T> {
    const deadline = Date.now() + this.lockTimeout;
    await yieldToEventLoop();
    for (;;) {
      this.#throwIfInterrupted();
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
