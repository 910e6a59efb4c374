import { createHash } from 'node:crypto';
import type { Connection, FieldPacket, Query, ResultSetHeader } from 'mysql2';
import { messageOf, systemCodeOf } from '../../../../core/errors.js';
import type { Cell } from '../../../../values/typed.js';
import type { ConnectOptions } from '../../../target.js';
import { withDeadline } from '../../connection/heartbeat.js';
import { dumpByRow } from '../../journal/dump.js';
import type { Column, SqlTable } from '../../schema.js';
import { CONNECT_TIMEOUT, parseServerUrl } from '../../server-url.js';
import {
  asText,
  type LoadBatches,
  type Rejection,
  type Row,
  type RowSink,
  runInSavepoint,
  type Session,
  select,
  type TransactionControl,
  type WorkColumn,
} from '../../session.js';
import { LINE } from '../../work-tables.js';
import { cellReaderFor } from './cells.js';
import { errorNumber, MysqlClient, setupError } from './client.js';
import { countersOf } from './counters.js';
import { Describer } from './describe.js';
import { createTempTableAsSql, dialect, quoteString } from './dialect.js';
import { insertRows, loadData } from './load.js';
import { lockControlOf } from './locks.js';

const OWN_MODE = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION';
const RELATION_ERRORS = [1062, 1451, 1452, 1586, 1761];
/** A cut value, a field with no default, a bad string, no partition, a signal, a check: their SQLSTATE does not say. */
const ROW_ERRORS = [1265, 1364, 1366, 1526, 1644, 3819, 4025];
const DENIED_ERRORS = [1044, 1142, 1143, 1227, 1290, 1792];
const BUSY_ERRORS = [1205, 1213];
const NO_SUCH_TABLE = 1146;
const FULL_ERRORS = [1021, 1114];

class MysqlSession implements Session {
  readonly dialect = dialect;
  readonly counters: Session['counters'] = countersOf(this);
  locks: Session['locks'];
  #isMariaDb = false;
  #takesFiles = false;
  #usersMode = '';
  #guarded = false;
  /** The milliseconds that a load may pause before the server could take the client for gone. */
  #maxPause = 0;
  readonly connection: Connection;

  constructor(readonly client: MysqlClient) {
    this.connection = client.connection;
  }

  readonly transaction: TransactionControl = {
    begin: 'START TRANSACTION',
    end: async (how) => {
      if (!this.#guarded) return void (await this.run(how));
      // After a deadlock, the server has ended the transaction's work already.
      await this.run(`XA END ${this.#xid}`).catch(() => {});
      await this.run(how === 'COMMIT' ? `XA COMMIT ${this.#xid} ONE PHASE` : `XA ROLLBACK ${this.#xid}`);
      await this.run(`XA START ${this.#xid}`);
    },
    // Starting a transaction commits the one before.
    checkpoint: async () => {
      await (this.#guarded ? this.transaction.end('COMMIT') : this.run(this.transaction.begin));
    },
    unlock: async () => {
      await this.run('DO RELEASE_ALL_LOCKS()');
    },
  };

  async start(lockTimeout: number, connectAgain: () => Promise<Session>): Promise<void> {
    const [[version, localInfile, mode] = []] = await select(this, 'SELECT VERSION(), @@local_infile, @@sql_mode');
    // A template's statements run as the application's do, but strictly, and with strings read as they were split.
    this.#usersMode = [...(mode ?? '').split(','), 'STRICT_ALL_TABLES']
      .filter((flag) => flag && flag !== 'NO_BACKSLASH_ESCAPES')
      .join();
    this.#isMariaDb = /mariadb/i.test(version ?? '');
    this.#takesFiles = localInfile === '1';
    this.locks = lockControlOf(this, lockTimeout, version ?? '', connectAgain);
    const seconds = Math.min(Math.max(Math.ceil(lockTimeout / 1000), 1), 31_536_000);
    // Under READ COMMITTED, reading the table locks nothing. The time zone stays the application's.
    await this.run('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED');
    await this.run(`SET autocommit = 0, foreign_key_checks = 1, sql_safe_updates = 0, sql_big_selects = 1, sql_select_limit = 18446744073709551615,
      sql_mode = '${OWN_MODE}',
      innodb_lock_wait_timeout = ${seconds}, lock_wait_timeout = ${seconds},
      sql_quote_show_create = 1, tmp_table_size = 268435456, max_heap_table_size = 268435456`);
    this.#maxPause = await this.client.startKeepAlive();
  }

  async run(sql: string): Promise<number> {
    const [result] = await this.connection.promise().query<ResultSetHeader>(sql);
    return result.affectedRows;
  }

  get supportsReturning(): boolean {
    return this.#isMariaDb;
  }

  async each(sql: string, onRow: (row: Row) => void): Promise<void> {
    await this.#stream(this.connection.query(sql), onRow);
  }

  dump(sql: string, onChunk: (chunk: Buffer) => void): Promise<number> {
    return dumpByRow(this, sql, onChunk);
  }

  async runUserStatement(sql: string, values: Row, onRow: (row: Row, names: string[]) => void): Promise<boolean> {
    // A rollback leaves temporary tables, so one from an earlier try at the same statement may still be there.
    const [, temporary] = /^CREATE\s+TEMPORARY\s+TABLE\s+(?!IF\s)(`[^`]+`|\w+)/i.exec(sql) ?? [];
    if (temporary) await this.run(dialect.dropWorkTable(temporary));
    await this.run(`SET sql_mode = '${this.#usersMode}'`);
    try {
      return await this.#stream(
        values.length > 0 ? this.connection.execute(sql, values) : this.connection.query(sql),
        onRow,
      );
    } finally {
      await this.run(`SET sql_mode = '${OWN_MODE}'`);
    }
  }

  /** In UTC, since the server sends an instant as a clock time with no offset. Prepared, since only then is a FLOAT exact. */
  async readSource(sql: string, values: string[], sink: RowSink): Promise<void> {
    await this.run(`SET time_zone = '+00:00', sql_mode = '${this.#usersMode}'`);
    if (!this.#guarded) await this.forbidCommits();
    let readers: ((value: unknown) => Cell)[] = [];
    await this.#events(
      this.connection.execute(sql, values),
      (fields) => {
        sink.headings(fields.map(({ name }) => name));
        readers = fields.map(cellReaderFor);
      },
      (row) => sink.row(readers.map((read, i) => (row[i] === null ? null : read(row[i])))),
    );
  }

  async #stream(query: Query, onRow: (row: Row, names: string[]) => void): Promise<boolean> {
    let names: string[] | undefined;
    const onFields = (fields: FieldPacket[]) => {
      names = fields.map(({ name }) => name);
    };
    await this.#events(query, onFields, (row) => onRow(row.map(asText), names ?? []));
    return names !== undefined;
  }

  #events(query: Query, onFields: (fields: FieldPacket[]) => void, onRow: (row: unknown[]) => void): Promise<void> {
    return new Promise((done, fail) => {
      // The driver tells a query without a callback nothing of a lost connection.
      this.connection.once('error', fail);
      query
        .on('fields', (fields?: FieldPacket[]) => fields && onFields(fields))
        .on('result', (row) => Array.isArray(row) && onRow(row))
        .on('error', fail)
        .on('end', () => {
          this.connection.off('error', fail);
          done();
        });
    });
  }

  async readOnly<T>(work: () => Promise<T>): Promise<T> {
    // This is the session's setting rather than one transaction's, so that it outlasts a procedure that commits.
    for (const sql of ['COMMIT', 'SET SESSION TRANSACTION READ ONLY']) await this.run(sql);
    const result = await work();
    for (const sql of ['COMMIT', 'SET SESSION TRANSACTION READ WRITE']) await this.run(sql);
    return result;
  }

  /** Inside an XA transaction, a statement that would commit is an error. */
  async forbidCommits(): Promise<void> {
    for (const sql of ['COMMIT', `XA START ${this.#xid}`]) await this.run(sql);
    this.#guarded = true;
  }

  get #xid(): string {
    return `'lading ${this.connection.threadId}'`;
  }

  async load(table: string, columns: WorkColumn[], batches: LoadBatches): Promise<void> {
    // Instants come in UTC. Only the load reads them so, since defaults and triggers must see the application's zone.
    const hasInstants = columns.some(({ like }) => typeof like !== 'string' && like.workType.startsWith('timestamp'));
    if (hasInstants) await this.run("SET @lading_zone = @@time_zone, time_zone = '+00:00'");
    await (this.#takesFiles ? loadData : insertRows)(
      this.connection.promise(),
      table,
      columns,
      batches,
      this.#maxPause,
    );
    if (hasInstants) await this.run('SET time_zone = @lading_zone');
  }

  async createTempTableAs(name: string, select: string, index: WorkColumn[]): Promise<void> {
    await this.run(createTempTableAsSql(name, select, index));
  }

  withSavepoint<T>(work: () => Promise<T>): Promise<T> {
    return runInSavepoint(this, work);
  }

  rejectionOf(error: unknown): Rejection | undefined {
    const [number, message] = [errorNumber(error), messageOf(error)];
    if (RELATION_ERRORS.includes(number)) return { kind: 'relation', message };
    if (DENIED_ERRORS.includes(number)) return { kind: 'denied', message };
    const state = error instanceof Error && 'sqlState' in error ? String(error.sqlState) : '';
    return ROW_ERRORS.includes(number) || /^(?:21|22|23|45)/.test(state) ? { kind: 'row', message } : undefined;
  }

  faultOf(error: unknown): ReturnType<Session['faultOf']> {
    if (BUSY_ERRORS.includes(errorNumber(error))) return 'busy';
    if (FULL_ERRORS.includes(errorNumber(error))) return 'full';
    return /CONNECTION_(?:LOST|KILLED)|ECONNRESET|EPIPE|ETIMEDOUT|INTERACTION_TIMEOUT|NET_READ_INTERRUPTED/.test(
      systemCodeOf(error),
    ) || /closed state|was killed/.test(messageOf(error))
      ? 'lost'
      : undefined;
  }

  findUnreadable(table: string, text: string, column: Column, onRow: (row: Row) => void): Promise<void> {
    const reason = quoteString(`a column of type ${column.workType} cannot keep it`);
    const bad = `${column.parse?.(text)} IS NULL OR ${column.isAlteredByParse?.(text) ?? '1 = 0'}`;
    return this.each(`SELECT ${LINE}, ${text}, ${reason} FROM ${table} WHERE ${text} IS NOT NULL AND (${bad})`, onRow);
  }

  /** AUTO_INCREMENT moves by itself. A MariaDB sequence does not, and ignores a value that is behind it. */
  async advanceCounter(table: SqlTable, { sql, counter }: Column): Promise<void> {
    if (!counter?.sequence) return;
    const [[highest] = []] = await select(this, `SELECT MAX(${sql}) FROM ${table.sql}`);
    if (highest) await this.run(`DO SETVAL(${counter.sequence}, ${BigInt(highest)})`);
  }

  async tables(): ReturnType<Session['tables']> {
    const rows = await select(
      this,
      `SELECT TABLE_SCHEMA, TABLE_NAME, BINARY TABLE_SCHEMA = DATABASE(), TABLE_TYPE FROM information_schema.TABLES
       WHERE TABLE_SCHEMA NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys') AND TABLE_TYPE <> 'SEQUENCE' ORDER BY 1, 2`,
    );
    return rows.map(([schema, name, visible, type]) => ({
      schema: schema ?? '',
      name: name ?? '',
      visible: visible === '1',
      view: type === 'VIEW',
    }));
  }

  describe(schema: string, name: string): Promise<SqlTable> {
    return new Describer(this, this.#isMariaDb, schema, name).describe();
  }

  async draft(schema: string | undefined, name: string, columns: [string, string][]): Promise<SqlTable> {
    return new Describer(this, this.#isMariaDb, schema ?? this.client.options.database, name).draft(columns);
  }

  async referrers(table: SqlTable): ReturnType<Session['referrers']> {
    const links = await new Describer(this, this.#isMariaDb, table.schema, table.name).referrers(table, true);
    return links.map((link) => ({ ...link, followsUpdates: ['CASCADE', 'RESTRICT', 'NO ACTION'].includes(link.rule) }));
  }

  /** A missing table is reported as missing only to a user with SELECT on the whole database, by any grant or role. */
  async seesAllTables(schema: string): Promise<boolean> {
    try {
      await select(this, `SELECT 1 FROM ${dialect.quote(schema)}.lading_no_such_table LIMIT 0`);
    } catch (error) {
      if (this.rejectionOf(error)?.kind === 'denied') return false;
      if (errorNumber(error) !== NO_SUCH_TABLE) throw error;
    }
    return true;
  }

  async withoutForeignKeyChecks<T>(work: () => Promise<T>): Promise<T> {
    await this.run('SET foreign_key_checks = 0');
    return work().finally(() => this.run('SET foreign_key_checks = 1'));
  }

  async tryLock(name: string): Promise<boolean> {
    const [[locked] = []] = await select(
      this,
      `SELECT GET_LOCK('lading ${createHash('sha1').update(name).digest('hex')}', 0)`,
    );
    return locked === '1';
  }

  async commit(): Promise<void> {
    for (const sql of this.#guarded ? [`XA END ${this.#xid}`, `XA COMMIT ${this.#xid} ONE PHASE`] : ['COMMIT'])
      await this.run(sql);
  }

  interrupt(): Promise<void> {
    if (this.locks) this.locks.isInterrupted = true;
    return this.client.cancel();
  }

  async close(): Promise<void> {
    // The server would roll back by itself, but only after this process has gone.
    await this.run('ROLLBACK').catch(() => {});
    await this.client.close();
  }
}

export async function connect(address: string, options: ConnectOptions): Promise<Session> {
  const { folder, lockTimeout } = options;
  const url = parseServerUrl(address);
  let client: MysqlClient | undefined;
  try {
    client = await MysqlClient.connect(url, folder);
    const session = new MysqlSession(client);
    await withDeadline(client.socket, CONNECT_TIMEOUT, () =>
      session.start(lockTimeout, () => connect(address, options)),
    );
    return session;
  } catch (error) {
    client?.socket.destroy();
    throw setupError(url, error);
  }
}
