// The interfaces that each database implements for the SQL merge.
import { messageOf } from '../../core/errors.js';
import type { InferredType } from '../../values/infer.js';
import type { Cell } from '../../values/typed.js';
import type { Value } from '../../values/types.js';
import type { FingerprintVersion } from '../journal.js';
import type { Column, IncomingForeignKey, MissingIndex, SqlTable } from './schema.js';
import type { Syntax } from './syntax/tokens.js';
import type { Counters } from './write/counters.js';
import type { LockControl } from './write/locks.js';

export type Row = (string | null)[];

/** A column of a work table. Its type is that of a target's column, an integer, or text. */
export interface WorkColumn {
  name: string;
  like: Column | 'integer' | 'text';
  /** The values to load come from `exactText`. */
  exact?: boolean;
}

/** Rows for a bulk load, column by column. Values past the end of a column's list are null. */
export interface LoadBatch {
  count: number;
  columns: ArrayLike<Value | number>[];
}

export type LoadBatches = AsyncIterable<LoadBatch> | Iterable<LoadBatch>;

/** Receives a query's result, with each value exact and typed. */
export interface RowSink {
  /** Called for each result, before its rows. */
  headings(names: string[]): void;
  row(cells: Cell[]): void;
}

/** A statement's failure that a row's values or a missing permission caused. */
export interface Rejection {
  /** `relation` is a unique or foreign key, where the cause can lie in another row. */
  kind: 'row' | 'relation' | 'denied';
  message: string;
  /** The message without the parts that could quote another record. Absent if any part could, as a trigger's can. */
  safeMessage?: string;
}

/** The database rolled back the whole transaction after an error, so the error affects more than one row. */
export class TransactionLost extends Error {}

/** A lock is held, the connection is lost, or the disk is full. */
export type Fault = 'busy' | 'lost' | 'full';

/** A table or a view. A `visible` one can be named without its schema. */
export interface ListedTable {
  schema: string;
  name: string;
  visible: boolean;
  view: boolean;
}

export interface Update {
  table: SqlTable;
  /** A table and its alias. The updated table's alias is `t`. */
  source: string;
  where: string;
  set: [column: string, value: string][];
}

/** The SQL text and the capabilities that differ between databases. */
export interface Dialect {
  capabilities: {
    /** The database joins large tables quickly without an index. */
    hashJoins: boolean;
    /** The database prints a time with as many decimals as its column stores. */
    padsSeconds: boolean;
    /** The type that does not keep the text of JSON, but prints it anew. */
    reprintedJson?: string;
    /** Foreign keys are checked after each row, not after the statement. */
    checksForeignKeysPerRow: boolean;
    /** A rollback undoes CREATE TABLE. */
    transactionalDdl: boolean;
    /** A deleted record's id can be given to a new one. */
    reusesIds: boolean;
    /** A rollback restores a work table's row that was deleted and inserted again. MariaDB's loses it. */
    restoresReinserts: boolean;
    /** A column can hold values of other types than its own. */
    storesAnyType: boolean;
    maxColumns: number;
    maxNameLength: { max: number; unit: 'bytes' | 'characters' };
  };
  syntax: Syntax;
  /** Whether a statement, given as its words in upper case, would end the transaction. */
  endsTransaction(words: string[]): boolean;
  /** The placeholder for a bound value. Positions start at 1. */
  placeholder(position: number): string;
  /** Follows a SELECT to lock the records that it reads from the table aliased `t`. */
  lockClause: string;
  /** Like `lockClause`, for records to delete. It also blocks new foreign keys to them. */
  deleteLockClause: string;
  /** Follows the column list of an INSERT that supplies ids. */
  overrideClause: string;
  /** Follows the table in an INSERT that has only default values. */
  defaultsClause: string;
  /** Follows the columns of CREATE TABLE. */
  tableOptions: string;
  quote(name: string): string;
  literal(value: string, column: Column): string;
  /** True where two values are not exactly the same, whatever the collation. Never null. */
  differs(a: string, b: string, column: Column): string;
  /** For a database whose texts ignore case by default: SQL that is true only where a value is this very text. */
  isExactly?(value: string, text: string): string;
  /** A column's value in a form that the database builds no index for, where it does that by itself. */
  withoutIndex?(value: string): string;
  /** The value as text for people. */
  displayText(value: string, column: Column): string;
  /** The value as text from which `load` restores it bit for bit. */
  exactText(value: string, column: Column): string;
  /** The value in the canonical text of its type, or in the form that a row hash expects. */
  canonicalText(value: string, column: Column): string;
  /** The reverse of `exactText`. */
  fromExactText(text: string, column: Column): string;
  /** A short text that changes if any of the values does. */
  fingerprint(values: [value: string, column: Column][], version: FingerprintVersion): string;
  /** SQL that is true where a changed value could have the same fingerprint, for a column to which that can happen. */
  mayHideChange?(value: string, column: Column, version: FingerprintVersion): string | undefined;
  /** Deletes the records of a table whose columns have the values of a row of `source`, for which `where` holds. */
  deleteMatching(table: SqlTable, pairs: [column: string, value: string][], source: string, where: string): string;
  /** The reverse of `displayText`. */
  fromDisplayText(text: string, column: Column): string;
  jsonArray(texts: string[]): string;
  jsonElement(array: string, position: number): string;
  zeroPad(number: string, length: number): string;
  typeFor(type: InferredType, keyLength: number): string;
  workTable(name: string): string;
  /** `line` names the primary key, and `indexes` lists the columns that joins use. */
  createWorkTable(name: string, columns: WorkColumn[], line: string | undefined, indexes: WorkColumn[][]): string;
  dropWorkTable(table: string): string;
  /** Statements that index these columns, unless `createWorkTable` already did. */
  indexWorkTable(name: string, columns: string[], isLine: boolean): string[];
  /** Statements that update the planner's statistics for a work table that was just filled. */
  analyze(table: string, columns: string[]): string[];
  /** Deletes the rows of `table` whose `column` is in the `other` table's `otherColumn`. */
  deleteListed(table: string, column: string, other: string, otherColumn: string): string;
  update(update: Update): string;
}

export type SqlRequest = [sql: string, returnsRows?: boolean];

/** The rows that a statement returned, and how many it returned or wrote. */
export interface SqlReply {
  rows: Row[];
  count: number;
}

/** Runs several transactions on one connection, one after another. */
export interface TransactionControl {
  /** Makes the settings, and any locks and work tables created from now on, survive the end of a transaction. */
  persistSessionState?(): Promise<void>;
  begin: string;
  /** Ends the transaction, if there is one. */
  end(how: 'COMMIT' | 'ROLLBACK'): Promise<void>;
  /** Where only a rollback of the whole transaction releases locks: commits the work tables, so that they survive one. */
  checkpoint?(): Promise<void>;
  /** Releases the import locks, where they survive the end of a transaction. */
  unlock?(): Promise<void>;
  /** Sends statements in one round trip, and stops at the first that fails. */
  runBatch?(requests: SqlRequest[]): Promise<SqlReply[]>;
  /** Prepares a statement with placeholders. The returned function builds the SQL that runs it with some literals. */
  prepare?(sql: string): Promise<(literals: string[]) => string>;
  /** A statement that makes the database plan the prepared statements again. */
  discardPlans?: string;
  /** A query that returns a row if any constraint is deferred to the commit. */
  deferredConstraintsQuery?: string;
  /** A query whose result changes whenever another connection has committed. */
  dataVersionQuery?: string;
}

/** One connection. It has a single transaction, unless `transaction` is used to end it. */
export interface Session {
  dialect: Dialect;
  transaction: TransactionControl;
  /** Only for a server, where the application locks records and generates ids during the import. */
  locks?: LockControl;
  counters?: Counters;
  /** Called for each statement that the merge or a template sends. A pipeline reports the sum. */
  onCalls?: (calls: number) => void;
  /** Runs a statement, and returns the number of rows that it wrote. */
  run(sql: string): Promise<number>;
  /** Runs a query, and passes each row to `onRow` as it arrives. */
  each(sql: string, onRow: (row: Row) => void): Promise<void>;
  /** Stores a query's result in a temporary table. `index` lists the columns that joins use. */
  createTempTableAs(name: string, select: string, index: WorkColumn[]): Promise<void>;
  /**
   * Streams a query's rows as tab-separated text, and returns their number. A chunk may end inside a row, and is valid
   * only during the callback.
   */
  dump(sql: string, onChunk: (chunk: Buffer) => void): Promise<number>;
  /** Runs a statement from a template, and returns whether it had a result. */
  runUserStatement(sql: string, values: Row, onRow: (row: Row, names: string[]) => void): Promise<boolean>;
  /** Runs a query or a procedure as a source. Anything that it writes is rolled back when the session closes. */
  readSource(sql: string, values: string[], sink: RowSink): Promise<void>;
  /** Runs `work`, which may write only to temporary tables. Call it before any other write. */
  readOnly<T>(work: () => Promise<T>): Promise<T>;
  /** Makes the database refuse a commit from inside a stored procedure, where it does not by itself. */
  forbidCommits?(): Promise<void>;
  readonly supportsReturning: boolean;
  load(table: string, columns: WorkColumn[], batches: LoadBatches): Promise<void>;
  /** Runs `work` in a savepoint, and rolls back to it if `work` throws. */
  withSavepoint<T>(work: () => Promise<T>): Promise<T>;
  rejectionOf(error: unknown): Rejection | undefined;
  /** Classifies an error whose cause is outside the file. */
  faultOf(error: unknown): Fault | undefined;
  /** If a trigger rolled the transaction back, begins another and returns true. */
  restartTransaction?(error: TransactionLost): Promise<boolean>;
  /**
   * Changes triggers that would roll back the transaction so that they fail only their statement. Roll back afterwards.
   */
  downgradeRollbackTriggers?(): Promise<void>;
  /** Reports line, text and reason for each row of a work table whose `text` the column's `parse` rejects or alters. */
  findUnreadable?(table: string, text: string, column: Column, onRow: (row: Row) => void): Promise<void>;
  /** Runs a join to a table's integer identity, forcing the use of that index over a full scan. */
  runByIndex?(sql: string): Promise<number>;
  /** Tells the planner that the tables were just read, so that index lookups are cheap. */
  assumeCachedTables?(): Promise<void>;
  /** Checks deferred constraints now, and from now on after each statement. */
  checkDeferred?(): Promise<void>;
  /** Moves a column's counter past the highest value in the table, where the database does not do so itself. */
  advanceCounter?(table: SqlTable, column: Column): Promise<void>;
  tables(): Promise<ListedTable[]>;
  describe(schema: string, name: string): Promise<SqlTable>;
  /** Describes a table that is about to be created, with a column of each given SQL type. */
  draft(schema: string | undefined, name: string, columns: [name: string, type: string][]): Promise<SqlTable>;
  /** Every foreign key that references a table, including those from the table itself. */
  referrers(table: SqlTable): Promise<IncomingForeignKey[]>;
  /** Whether this user sees every table of a schema. Only for a database that hides tables and their foreign keys. */
  seesAllTables?(schema: string): Promise<boolean>;
  /** Creates an index inside the transaction. Returns false if the table is in use or the user lacks the permission. */
  tryCreateIndex?(name: string, index: MissingIndex): Promise<boolean>;
  /** For deleting records that reference each other, where the database would check them one by one. */
  withoutForeignKeyChecks?<T>(work: () => Promise<T>): Promise<T>;
  /** For a database that records each transaction's status, and whose reads cannot wait for an uncommitted row. */
  transactionStatus?: {
    /** A select list that starts with this transaction's id, and takes a lock that lasts as long as the transaction. */
    hold(lock: string): string;
    isFree(lock: string): Promise<boolean>;
    isStandby(): Promise<boolean>;
    /** The status of the transaction that has this id now, or undefined if the id is too old. */
    status(id: string): Promise<'committed' | 'aborted' | 'in progress' | undefined>;
  };
  /** How many table locks all the server's transactions can hold together, where that is limited. */
  lockCapacity?(): Promise<number>;
  tryLock(name: string): Promise<boolean>;
  commit(): Promise<void>;
  interrupt(): Promise<void>;
  close(): Promise<void>;
}

/** A driver's value as text, with bytes in hexadecimal. */
export function asText(value: unknown): string | null {
  if (value === null) return null;
  if (typeof value === 'string') return value;
  return value instanceof Uint8Array ? `\\x${Buffer.from(value).toString('hex')}` : String(value);
}

export async function select(session: Pick<Session, 'each'>, sql: string): Promise<Row[]> {
  const rows: Row[] = [];
  await session.each(sql, (row) => rows.push(row));
  return rows;
}

export async function selectNumbers(session: Pick<Session, 'each'>, sql: string): Promise<number[]> {
  const [row = []] = await select(session, sql);
  return row.map(Number);
}

/** The lowest and the highest value, or two zeros. Each has its own query, so that every database reads it from an index. */
export function selectRange(session: Pick<Session, 'each'>, value: string, from: string): Promise<number[]> {
  return selectNumbers(session, `SELECT (SELECT MIN(${value}) ${from}), (SELECT MAX(${value}) ${from})`);
}

export async function hasMoreRows(session: Pick<Session, 'each'>, from: string, count: number): Promise<boolean> {
  return (await select(session, `SELECT 1 ${from} LIMIT 1 OFFSET ${count}`)).length > 0;
}

let savepoints = 0;

/** Implements `Session.withSavepoint` with standard SQL. */
export async function runInSavepoint<T>(session: Pick<Session, 'run'>, work: () => Promise<T>): Promise<T> {
  const name = `lading_${++savepoints}`;
  await session.run(`SAVEPOINT ${name}`);
  try {
    const result = await work();
    await session.run(`RELEASE SAVEPOINT ${name}`);
    return result;
  } catch (error) {
    try {
      await session.run(`ROLLBACK TO SAVEPOINT ${name}`);
      await session.run(`RELEASE SAVEPOINT ${name}`);
    } catch {
      throw error instanceof TransactionLost ? error : new TransactionLost(messageOf(error), { cause: error });
    }
    throw error;
  }
}
