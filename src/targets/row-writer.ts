// What rows mode and methods ask of a target that has transactions.
import type { Issue } from '../core/errors.js';
import type { Disagreements } from './disagreements.js';
import type { Cells, ManifestRecord } from './journal.js';
import type { Field, NewTable, Operation, ResultRow, Table } from './target.js';

/** Fails the row in hand, and no other. */
export class RowRefusedError extends Error {
  constructor(readonly issue: Omit<Issue, 'line' | 'file'>) {
    super(issue.message);
  }
}

/** What a run has done to a record so far, in the journal's terms. Without `changed`, it inserted it. */
export interface UndoData {
  fingerprint: string | null;
  changed?: string;
  old?: Cells;
}

/** What a row did to one record. `formerly` is the identity that an update took from it. */
export type RecordWrite = [
  position: number,
  line: number,
  kind: 'i' | 'u' | 'n',
  identity: Cells,
  deed?: UndoData,
  formerly?: Cells,
];

export interface SavedRecord {
  write: RecordWrite;
  /** For a record that was written, and is listened to. */
  event?: { operation: Operation; record: ResultRow; previous: ResultRow };
}

/** Tells why a row must leave the record with these values, in `fields`, alone. */
export interface StaleRowCheck {
  fields: string[];
  reasonFor(values: Cells, line: number): string | undefined;
}

/** One of Lading's own tables. Every value is canonical text for its field. */
export interface InternalTable {
  readonly fields: Field[];
  /** With `lock`, nobody else can change the records until the transaction ends. */
  find(where: ResultRow, lock?: boolean): Promise<ResultRow[]>;
  highest(field: string, where: ResultRow): Promise<number>;
  insert(values: ResultRow): Promise<void>;
  /** Gives whether there was such a record. */
  update(where: ResultRow, values: ResultRow): Promise<boolean>;
}

/** Runs one statement that a user wrote. `{Param.NAME}` is bound. */
export type Query = (
  sql: string,
  parameters?: Record<string, unknown>,
) => Promise<{ rows: ResultRow[]; writes: boolean }>;

/** A connection that makes one short transaction after another. Each begins with its first statement. */
export interface Transactions {
  /** Whether the one in hand may have written anything. */
  readonly hasWritten: boolean;
  query: Query;
  /** With `make`, a missing table is made and committed. Without, it gives nothing. */
  internalTable(table: NewTable, make: boolean): Promise<InternalTable | undefined>;
  /** Readies `mark`, between transactions. */
  prepareMarks(id: string): Promise<void>;
  /** As `Target.mark`. */
  mark(id: string): Promise<string | undefined>;
  /** Throws `RowRefused` if the database turns it down, and `Unconfirmed` if it gives no answer. */
  commit(): Promise<void>;
  rollback(): Promise<void>;
  /** Gives up the tables' import locks. */
  unlock(): Promise<void>;
}

export interface RowWriterOptions {
  /** Whether the record at a position is to be read back whole. */
  hasListeners(position: number): boolean;
  /** For a retry. */
  staleRowChecks?(table: Table): Promise<StaleRowCheck[]>;
}

/** Saves a merge's staged rows one at a time. */
export interface RowWriter {
  transactions: Transactions;
  records: ManifestRecord[];
  warnings: Issue[];
  /**
   * Writes all the records of a row, and leaves the transaction open. It takes the lines of the row's items.
   * It throws `RowRefused`, or gives the reason why the row is old news.
   */
  save(lines: number[]): Promise<SavedRecord[] | { outdated: string }>;
  /** Tells it what the same run did before it was interrupted. */
  replay(touch: RecordWrite): void;
  /** Call it once what `save` wrote is committed. */
  afterCommit(): void;
  /** By position, for the records that others refer to: where the rows that landed disagree. It leaves the transaction open. */
  disagreements(): Promise<Map<number, Disagreements>>;
  /** Runs the results statement, and leaves the transaction open. */
  results(): Promise<{ rows: ResultRow[] | undefined; warnings: Issue[] }>;
}
