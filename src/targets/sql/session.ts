// What the one merge asks of each database.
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

/** A column of a temporary table: a whole number of the merge's own, a copy of a target's column, or any text. */
export interface WorkColumn {
  name: string;
  like: Column | 'integer' | 'text';
  /** It is loaded with what `exact` gave. */
  exact?: boolean;
}

/** Rows for a bulk load, column by column. A column may be cut short, or empty, where the rest is null. */
export interface LoadBatch {
  count: number;
  columns: ArrayLike<Value | number>[];
}

export type LoadBatches = AsyncIterable<LoadBatch> | Iterable<LoadBatch>;

/** Takes a query's result, with each value exact and typed. */
export interface RowSink {
  /** Called for each result, before its rows. */
  headings(names: string[]): void;
  row(cells: Cell[]): void;
}

/** Why a statement failed, if it was the rows' doing or a missing right. */
export interface Rejection {
  /** `relation` is a unique or foreign key, where the cause can lie in another row. */
  kind: 'row' | 'relation' | 'denied';
  message: string;
}

/** The database ended the whole transaction over an error, so the error is more than a row's refusal. */
export class TransactionLost extends Error {}

export interface Update {
  table: SqlTable;
  /** A table and its alias. The updated table's alias is `t`. */
  source: string;
  where: string;
  set: [column: string, value: string][];
}

/** How a database spells things. */
export interface Dialect {
  capabilities: {
    /** It joins large tables quickly with no index to go by. */
    hashJoins: boolean;
    /** It prints a time with as many decimals as its column keeps. */
    padsSeconds: boolean;
    /** Foreign keys are checked after each row, not after the statement. */
    checksForeignKeysPerRow: boolean;
    /** Rolling back takes back CREATE TABLE. */
    transactionalDdl: boolean;
    /** A deleted record's id can be given to a new one. */
    reusesIds: boolean;
    /** A rollback restores a work table's row that was deleted and inserted again. MariaDB's loses it. */
    restoresReinserts: boolean;
    /** The most columns that a table can have. */
    maxColumns: number;
    maxNameLength: { max: number; unit: 'bytes' | 'characters' };
  };
  syntax: Syntax;
  /** Whether a statement, given by its words in capitals, would end the transaction. */
  endsTransaction(words: string[]): boolean;
  /** The mark for a bound value, counted from 1. */
  placeholder(position: number): string;
  /** Follows a SELECT to lock the records that it reads from the table aliased `t`. */
  lockClause: string;
  /** The same, for records that are to be deleted, which nothing may begin to point at. */
  deleteLockClause: string;
  /** Follows the column list of an INSERT that gives ids. */
  overrideClause: string;
  /** Follows the table in an INSERT of nothing but defaults. */
  defaultsClause: string;
  /** Follows the columns of CREATE TABLE. */
  tableOptions: string;
  quote(name: string): string;
  literal(value: string, column: Column): string;
  /** True where two values are not exactly the same, whatever the collation. Never null. */
  differs(a: string, b: string, column: Column): string;
  /** The value as text for people. */
  displayText(value: string, column: Column): string;
  /** The value as text from which `load` brings it back bit for bit. */
  exactText(value: string, column: Column): string;
  /** The value for a query's result, such that it is spelled as canonical text is, or as `imprint.ts` knows. */
  canonicalText(value: string, column: Column): string;
  /** SQL for the value that `exact` gave a text for. */
  fromExactText(text: string, column: Column): string;
  /** A short text that changes if any of the values does. */
  fingerprint(values: [value: string, column: Column][], edition: FingerprintVersion): string;
  /** SQL that is true where a changed value could have the same fingerprint, for a column to which that can happen. */
  mayHideChange?(value: string, column: Column, edition: FingerprintVersion): string | undefined;
  /** Deletes the records of a table whose columns have the values of a row of `source`, for which `where` holds. */
  deleteMatching(table: SqlTable, pairs: [column: string, value: string][], source: string, where: string): string;
  /** Reads back what `shown` gave. */
  fromDisplayText(text: string, column: Column): string;
  /** Makes a JSON array of texts, and takes one out again. */
  jsonArray(texts: string[]): string;
  jsonElement(array: string, position: number): string;
  /** A text of `length` digits for a whole number. */
  zeroPad(number: string, length: number): string;
  typeFor(type: InferredType, keyLength: number): string;
  workTable(name: string): string;
  /** Makes a temporary table. `line` is its primary key, and `indexes` what it is joined by. */
  createWorkTable(name: string, columns: WorkColumn[], line: string | undefined, indexes: WorkColumn[][]): string;
  dropWorkTable(table: string): string;
  /** Statements that make lookups by these columns quick, beyond what `createWork` did. */
  indexWorkTable(name: string, columns: string[], isLine: boolean): string[];
  /** Statements that tell the planner about a work table that was just filled. */
  analyze(table: string, columns: string[]): string[];
  /** Deletes the rows of `table` whose `column` is in the `other` table's `otherColumn`. */
  deleteListed(table: string, column: string, other: string, otherColumn: string): string;
  update(update: Update): string;
}

/** A statement, and whether it gives rows. */
export type SqlRequest = [sql: string, givesRows?: boolean];

/** The rows that a statement gave, and how many it gave or wrote. */
export interface SqlReply {
  rows: Row[];
  count: number;
}

/** What it takes to make many transactions on a connection, one after another. */
export interface TransactionControl {
  /** Makes the settings, and the locks and work tables to come, outlast a transaction. */
  persistSessionState?(): Promise<void>;
  begin: string;
  /** Ends the transaction, if there is one. */
  end(how: 'COMMIT' | 'ROLLBACK'): Promise<void>;
  /** Where only a rollback of the whole transaction releases locks: commits the work tables, so that they survive one. */
  checkpoint?(): Promise<void>;
  /** Gives up the import locks, where they outlast a transaction. */
  unlock?(): Promise<void>;
  /** Sends statements in one round trip, and stops at the first that fails. */
  runBatch?(requests: SqlRequest[]): Promise<SqlReply[]>;
  /** Has a statement with placeholders planned once. Gives the statement that runs it with some literals. */
  prepare?(sql: string): Promise<(literals: string[]) => string>;
  /** Has the prepared statements planned again. */
  discardPlans?: string;
  /** A query that gives a row if any constraint is put off to the commit. */
  deferredConstraintsQuery?: string;
  /** A query whose answer changes whenever another connection has committed. */
  dataVersionQuery?: string;
}

/** One connection, inside its one transaction, unless that is ended through `series`. */
export interface Session {
  dialect: Dialect;
  transaction: TransactionControl;
  /** For a server, where the application locks records and draws ids beside the import. */
  locks?: LockControl;
  counters?: Counters;
  /** Runs a statement, and gives the number of rows that it wrote. */
  run(sql: string): Promise<number>;
  /** Runs a query, handing over each row as text as it arrives. */
  each(sql: string, onRow: (row: Row) => void): Promise<void>;
  /** Keeps a query's result in a temporary table, which is to be joined by the `index` columns. */
  createTempTableAs(name: string, select: string, index: WorkColumn[]): Promise<void>;
  /** Runs a query, and hands over its rows in the tab-separated form, cut anywhere, in chunks that are good only during the call. Gives their number. */
  dump(sql: string, onChunk: (chunk: Buffer) => void): Promise<number>;
  /** Runs a template's own statement. `onRow` gets the result's column names too. Gives whether there was a result. */
  runUserStatement(sql: string, values: Row, onRow: (row: Row, names: string[]) => void): Promise<boolean>;
  /** Runs a query or calls a procedure as a source. Whatever it writes is taken back when the session closes. */
  readSource(sql: string, values: string[], writer: RowSink): Promise<void>;
  /** Runs `work`, which may write to temporary tables only. Nothing has been written before it. */
  readOnly<T>(work: () => Promise<T>): Promise<T>;
  /** Makes the database refuse a commit from inside a stored procedure, where it does not by itself. */
  forbidCommits?(): Promise<void>;
  /** Whether INSERT takes RETURNING. */
  readonly supportsReturning: boolean;
  load(table: string, columns: WorkColumn[], batches: LoadBatches): Promise<void>;
  /** Runs `work` under a savepoint, and takes back what it did if it throws. */
  withSavepoint<T>(work: () => Promise<T>): Promise<T>;
  rejectionOf(error: unknown): Rejection | undefined;
  /** Tells what kind of fault an error is, if it is one that users can mend. */
  faultOf(error: unknown): 'busy' | 'lost' | 'full' | undefined;
  /** After a trigger has ended the transaction, begins another, and gives true. */
  restartTransaction?(error: TransactionLost): Promise<boolean>;
  /** Makes triggers that would end the transaction fail only their statement. Whatever follows must be taken back. */
  downgradeRollbackTriggers?(): Promise<void>;
  /** Gives line, text and reason for each row of a work table whose `text` the column's `parse` cannot read as it is. */
  findUnreadable?(table: string, text: string, column: Column, onRow: (row: Row) => void): Promise<void>;
  /** Runs a statement that joins a work table to a target's integer identity, by that index and not by reading the whole table. */
  runByIndex?(sql: string): Promise<number>;
  /** Tells the planner that the tables have just been read, so that their indexes are cheap to follow. */
  assumeCachedTables?(): Promise<void>;
  /** Checks deferred constraints now, and from now on after each statement. */
  checkDeferred?(): Promise<void>;
  /** Moves a column's counter past the highest value in the table, where the database does not do so itself. */
  advanceCounter?(table: SqlTable, column: Column): Promise<void>;
  /** Tables and views. A `visible` one is found without its schema. */
  tables(): Promise<{ schema: string; name: string; visible: boolean; view: boolean }[]>;
  describe(schema: string, name: string): Promise<SqlTable>;
  /** Describes a table that is about to be made, with a column of each given SQL type. */
  draft(schema: string | undefined, name: string, columns: [name: string, type: string][]): Promise<SqlTable>;
  /** Every foreign key that points at a table, its own included. */
  referrers(table: SqlTable): Promise<IncomingForeignKey[]>;
  /** For a database whose catalogue hides tables and their foreign keys: whether this user sees all of a schema. */
  seesAllTables?(schema: string): Promise<boolean>;
  /** Makes an index inside the transaction. Gives false, and changes nothing, if the table is in use or the user may not. */
  tryCreateIndex?(name: string, index: MissingIndex): Promise<boolean>;
  /** Runs a delete of records that point at each other, where the database would check them one by one. */
  withoutForeignKeyChecks?<T>(work: () => Promise<T>): Promise<T>;
  /** For a database that remembers its transactions, and whose reads cannot wait for an uncommitted row. */
  transactionStatus?: {
    /** A select list that starts with this transaction's id, and takes a lock that lasts as long as the transaction. */
    hold(lock: string): string;
    isFree(lock: string): Promise<boolean>;
    isStandby(): Promise<boolean>;
    /** The status of the transaction that has this id now. It gives nothing for an id that is too old. */
    status(id: string): Promise<'committed' | 'aborted' | 'in progress' | undefined>;
  };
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

let savepoints = 0;

/** The usual way to take back a piece of work. */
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
