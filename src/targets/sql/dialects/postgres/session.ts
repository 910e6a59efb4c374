import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { messageOf, systemCodeOf, TransientError } from '../../../../core/errors.js';
import { at } from '../../../../core/lists.js';
import type { ConnectOptions } from '../../../target.js';
import type { Column, MissingIndex, SqlTable } from '../../schema.js';
import {
  type LoadBatches,
  type Rejection,
  type Row,
  type RowSink,
  runInSavepoint,
  type Session,
  type TransactionControl,
  type WorkColumn,
} from '../../session.js';
import { namesOf } from '../../stage/layout.js';
import { tabSeparated } from '../../stage/tsv.js';
import { quoteString } from '../../syntax/standard.js';
import { tokensOf } from '../../syntax/tokens.js';
import { LINE } from '../../work-tables.js';
import { type Backend, BEGIN, openBackend } from './backend.js';
import { TABLES } from './catalog.js';
import { type CellReader, cellReaderFor } from './cells.js';
import { closeClient } from './client.js';
import { copyOut } from './copy-out.js';
import { countersOf } from './counters.js';
import { describe, draft, type QueryCatalog, referrers } from './describe.js';
import { dialect, persistentDialect } from './dialect.js';
import { lockControlOf } from './locks.js';
import { transactionStatusOf } from './transaction-status.js';

const AS_TEXT = { getTypeParser: () => String };
const LOCK_TRIES = 20;
/** Classes of SQLSTATE that a row's values can cause: data, constraints, and what triggers raise. */
const ROW_STATES = /^(?:22(?!00H)|23|21|27|09|2F|38|39|44|P0|54000)/;

class PostgresSession implements Session {
  dialect = dialect;
  readonly supportsReturning = true;
  readonly counters: Session['counters'] = countersOf(this);
  readonly locks: Session['locks'];
  readonly #ask: QueryCatalog = async (sql, parameters) => (await this.client.query(sql, parameters)).rows;

  #prepared = 0;

  readonly client: pg.Client;

  constructor(
    readonly backend: Backend,
    lockTimeout: number,
  ) {
    this.locks = lockControlOf(this, lockTimeout);
    this.client = backend.client;
    // The transaction that is already open may be old, and now() would give its start.
    if (backend.isPooled) this.transaction.begin = 'COMMIT AND CHAIN';
  }

  readonly transaction: TransactionControl = {
    persistSessionState: async () => {
      this.dialect = persistentDialect;
      await this.run(this.backend.settings.map((setting) => `SET ${setting}`).join('; '));
    },
    begin: BEGIN,
    end: async (how) => {
      await (how === 'COMMIT' ? this.commit() : this.backend.rollback());
    },
    unlock: async () => {
      await this.run('SELECT pg_advisory_unlock_all()');
    },
    runBatch: async (requests) => {
      const text = requests.map(([sql]) => sql).join('; ');
      const results = await this.client.query<Row>({ text, rowMode: 'array', types: AS_TEXT });
      return [results].flat().map(({ rows, rowCount }) => ({ rows, count: rowCount ?? 0 }));
    },
    prepare: async (sql) => {
      const name = `lading_${++this.#prepared}`;
      await this.run(`PREPARE ${name} AS ${sql}`);
      return (literals) => `EXECUTE ${name}(${literals})`;
    },
    discardPlans: 'DISCARD PLANS',
    deferredConstraintsQuery: 'SELECT 1 FROM pg_constraint WHERE condeferred LIMIT 1',
  };

  async run(sql: string): Promise<number> {
    return (await this.client.query(sql)).rowCount ?? 0;
  }

  /** After an error, the rollback to a savepoint restores the settings. */
  async runByIndex(sql: string): Promise<number> {
    const joins = (value: string) => `SET LOCAL enable_hashjoin = ${value}; SET LOCAL enable_mergejoin = ${value}`;
    await this.run(joins('off'));
    const count = await this.run(sql);
    await this.run(joins('DEFAULT'));
    return count;
  }

  /** Rows then count for more than pages. Cheaper pages alone would make it read the whole table along an index. */
  async assumeCachedTables(): Promise<void> {
    await this.run('SET LOCAL random_page_cost = 1; SET LOCAL seq_page_cost = 1; SET LOCAL cpu_tuple_cost = 1');
  }

  async each(sql: string, onRow: (row: Row) => void): Promise<void> {
    await this.#stream({ text: sql }, onRow);
  }

  runUserStatement(sql: string, values: Row, onRow: (row: Row, names: string[]) => void): Promise<boolean> {
    return this.#bound(sql, values, (row, fields) =>
      onRow(
        row,
        fields.map(({ name }) => name),
      ),
    ).then(({ length }) => length > 0);
  }

  async readSource(sql: string, values: string[], sink: RowSink): Promise<void> {
    const arrays = await this.#ask<{ oid: number }>(
      "SELECT oid::int FROM pg_type WHERE typcategory = 'A' AND typname LIKE '\\_%'",
    );
    const cursors: string[] = [];
    let readers: CellReader[] | undefined;
    const start = (fields: pg.FieldDef[]) => {
      sink.headings(fields.map(({ name }) => name));
      return fields.map(({ dataTypeID }) =>
        cellReaderFor(
          dataTypeID,
          arrays.some(({ oid }) => oid === dataTypeID),
        ),
      );
    };
    const isCursor = ({ dataTypeID }: pg.FieldDef) => dataTypeID === pg.types.builtins.REFCURSOR;
    const fields = await this.#bound(sql, values, (row, own) => {
      // A procedure hands its rows back through a cursor.
      if (own.some(isCursor))
        cursors.push(...row.filter((name, i): name is string => name !== null && isCursor(at(own, i))));
      else {
        readers ??= start(own);
        sink.row(readers.map((read, i) => (row[i] === null ? null : read(row[i] as string))));
      }
    });
    if (!readers && fields.length > 0 && !fields.some(isCursor)) start(fields);
    for (const name of cursors) await this.readSource(`FETCH ALL FROM ${dialect.quote(name)}`, [], sink);
  }

  async #bound(sql: string, values: Row, onRow: (row: Row, fields: pg.FieldDef[]) => void): Promise<pg.FieldDef[]> {
    // The extended protocol takes one statement only, however the text was split.
    const config = { text: sql, values, queryMode: 'extended' };
    const run = () => this.#stream(config, (row, result) => onRow(row, result?.fields ?? []));
    if (values.length === 0) return run();
    try {
      return await this.withSavepoint(run);
    } catch (error) {
      // A bound value takes the type that its place asks for. Where none does, as in concat(), it is text.
      const untyped = systemCodeOf(error) === '42P18' && /\$\d+/.exec(messageOf(error))?.[0];
      if (!untyped || sql.includes(`${untyped}::text`)) throw error;
      const typed = tokensOf(sql, dialect.syntax).map((token) => (token === untyped ? `${token}::text` : token));
      return this.#bound(typed.join(''), values, onRow);
    }
  }

  #stream(config: pg.QueryConfig, onRow: (row: Row, result?: pg.QueryResultBase) => void): Promise<pg.FieldDef[]> {
    const asArrays: pg.QueryArrayConfig = { ...config, rowMode: 'array', types: AS_TEXT };
    return new Promise((done, fail) => {
      const query = new pg.Query<Row>(asArrays);
      query
        .on('row', onRow)
        .on('error', fail)
        .on('end', ({ fields }) => done(fields));
      this.client.query(query);
    });
  }

  readOnly<T>(work: () => Promise<T>): Promise<T> {
    // The setting ends with the savepoint, even when that is released.
    return this.withSavepoint(async () => {
      await this.run('SET LOCAL transaction_read_only = on');
      return work();
    });
  }

  load(table: string, columns: WorkColumn[], batches: LoadBatches): Promise<void> {
    return pipeline(
      tabSeparated(batches),
      this.client.query(copyFrom(`COPY ${table} (${namesOf(columns)}) FROM STDIN`)),
    );
  }

  async createTempTableAs(name: string, select: string): Promise<void> {
    await this.run(`CREATE TEMPORARY TABLE ${name} ON COMMIT DROP AS ${select}`);
  }

  dump(sql: string, onChunk: (chunk: Buffer) => void): Promise<number> {
    return copyOut(this.client, sql, onChunk);
  }

  referrers(table: SqlTable): ReturnType<Session['referrers']> {
    return referrers(this.#ask, table);
  }

  /**
   * Dropping the index needs the table's exclusive lock, so that is taken first.
   * It is not queued for, since the application's queries would then queue behind it.
   */
  async tryCreateIndex(name: string, { schema, table, key }: MissingIndex): Promise<boolean> {
    const sql = `LOCK TABLE ONLY ${schema}.${table} NOWAIT; CREATE INDEX ${name} ON ${schema}.${table} (${key})`;
    for (let tries = 0; tries < LOCK_TRIES; tries++) {
      try {
        await this.withSavepoint(() => this.run(sql));
        return true;
      } catch (error) {
        if (!(error instanceof pg.DatabaseError)) throw error;
        if (this.faultOf(error) !== 'busy') break;
      }
      await sleep(100);
    }
    return false;
  }

  readonly transactionStatus = transactionStatusOf(this.#ask);

  withSavepoint<T>(work: () => Promise<T>): Promise<T> {
    return runInSavepoint(this, work);
  }

  rejectionOf(error: unknown): Rejection | undefined {
    if (!(error instanceof pg.DatabaseError)) return undefined;
    const { code = '', routine } = error;
    const detail = error.detail && !error.detail.startsWith('Failing row') ? `. ${error.detail}` : '';
    const message = error.message + detail;
    if (routine === 'exec_stmt_raise' || routine === 'ExecWithCheckOptions') return { kind: 'row', message };
    if (code === '42501' || code === '25006') return { kind: 'denied', message };
    if (code === '23503' || code === '23505') return { kind: 'relation', message };
    return ROW_STATES.test(code) ? { kind: 'row', message } : undefined;
  }

  faultOf(error: unknown): ReturnType<Session['faultOf']> {
    const code = systemCodeOf(error);
    if (code === '55P03' || code === '40P01') return 'busy';
    if (code === '53100') return 'full';
    return /^(?:57P|08|25P03|ECONNRESET|EPIPE|ETIMEDOUT)/.test(code) ||
      /Connection terminated|not queryable/.test(messageOf(error))
      ? 'lost'
      : undefined;
  }

  /** Tries all values at once, and only if one is refused, each by itself. Both happen inside the server. */
  async findUnreadable(table: string, text: string, column: Column, onRow: (row: Row) => void): Promise<void> {
    const bends = (value: string) => column.isAlteredByParse?.(value) ?? `${column.parse?.(value)}::text IS NULL`;
    const reason = quoteString(`a column of type ${column.workType} would alter it`);
    const body = `DECLARE r record; BEGIN
        INSERT INTO pg_temp.lading_unreadable SELECT ${LINE}, ${text}, ${reason} FROM ${table} WHERE ${text} IS NOT NULL AND ${bends(text)};
      EXCEPTION WHEN OTHERS THEN
        FOR r IN SELECT ${LINE} AS line, ${text} AS value FROM ${table} WHERE ${text} IS NOT NULL LOOP BEGIN
          IF ${bends('r.value')} THEN INSERT INTO pg_temp.lading_unreadable VALUES (r.line, r.value, ${reason}); END IF;
        EXCEPTION WHEN OTHERS THEN
          INSERT INTO pg_temp.lading_unreadable VALUES (r.line, r.value, SQLERRM);
        END; END LOOP;
      END`;
    await this.run(
      `CREATE TEMPORARY TABLE lading_unreadable (line integer, value text, reason text); DO ${quoteString(body)}`,
    );
    await this.each('SELECT * FROM pg_temp.lading_unreadable', onRow);
    await this.run('DROP TABLE pg_temp.lading_unreadable');
  }

  async checkDeferred(): Promise<void> {
    await this.run('SET CONSTRAINTS ALL IMMEDIATE');
  }

  /** An id at the sequence's very end is passed over, or the application could draw no more. */
  async advanceCounter(table: SqlTable, { sql, counter, type }: Column): Promise<void> {
    if (type.kind !== 'integer' && type.kind !== 'decimal') return;
    await this.#ask(
      `SELECT setval(seqrelid, highest::bigint) FROM pg_sequence s,
         LATERAL (SELECT max(t.${sql}) AS highest FROM ${table.sql} t WHERE t.${sql} < s.seqmax) h
       WHERE seqrelid = $1::regclass AND seqincrement > 0
         AND highest > COALESCE(pg_sequence_last_value(seqrelid), (SELECT last_value - 1 FROM ${counter?.sequence}))`,
      [counter?.sequence],
    );
  }

  tables(): ReturnType<Session['tables']> {
    return this.#ask(TABLES);
  }

  describe(schema: string, name: string): Promise<SqlTable> {
    return describe(this.#ask, schema, name);
  }

  draft(schema: string | undefined, name: string, columns: [string, string][]): Promise<SqlTable> {
    return draft(this.#ask, schema, name, columns);
  }

  async tryLock(name: string): Promise<boolean> {
    const lock = this.dialect === persistentDialect ? 'pg_try_advisory_lock' : 'pg_try_advisory_xact_lock';
    const sql = `SELECT ${lock}(hashtextextended($1, 0)) AS locked`;
    return (await this.#ask<{ locked: boolean }>(sql, [`lading ${name}`]))[0]?.locked ?? false;
  }

  async commit(): Promise<void> {
    if (!(await this.backend.commit())) throw new TransientError('The database rolled the import back. Run it again');
  }

  interrupt(): Promise<void> {
    return this.backend.terminate();
  }

  close(): Promise<void> {
    return closeClient(this.client);
  }
}

export async function connect(address: string, { folder, lockTimeout }: ConnectOptions): Promise<Session> {
  // The time zone stays the application's.
  const settings = [
    "client_encoding = 'UTF8'",
    'standard_conforming_strings = on',
    'DateStyle = ISO',
    'extra_float_digits = 1',
    'IntervalStyle = postgres',
    'bytea_output = hex',
    "work_mem = '256MB'",
    'jit = off',
    'default_statistics_target = 20',
    `lock_timeout = ${Math.min(Math.max(Math.ceil(lockTimeout), 1), 2 ** 31 - 1)}`,
  ];
  return new PostgresSession(await openBackend(address, folder, settings), lockTimeout);
}
