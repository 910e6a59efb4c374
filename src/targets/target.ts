import type { Problem } from '../problems.js';
import type { InferredType } from '../values/infer.js';
import type { Value, ValueType } from '../values/types.js';

export type Operation = 'insert' | 'update';

/** A field of a table, as the target describes it. */
export interface Field {
  name: string;
  type: ValueType;
  /** The target computes it, so it is never written. */
  readOnly: boolean;
  /** The target makes up a new value for each record that gives none. */
  generatedId: boolean;
}

export interface Table {
  name: string;
  fields: Field[];
  primaryKey: string[] | undefined;
  /** The other sets of fields that no two records share. */
  uniqueKeys: string[][];
}

/** A table to be made from a file. */
export interface NewTable {
  name: string;
  fields: { name: string; type: InferredType }[];
  key: string[];
}

export interface MappedField {
  field: Field;
  /** The file's name for the column that feeds it, if one does. */
  column?: string;
  /** The only operation that writes it. */
  on?: Operation;
}

/** What a run does to one table. */
export interface RecordSpec {
  name: string;
  table: Table;
  fields: MappedField[];
  /** Positions in `fields`. With none, every row inserts. */
  key: number[];
  /** Only stored records with these values can match. */
  where: { field: Field; value: string | null }[];
}

/** Rows that passed the mapping: `records[r][f][i]` is field `f` of record `r` in the row on `lines[i]`. */
export interface RecordBatch {
  lines: number[];
  records: Value[][][];
}

export type RowFailure = Problem & { line: number };

export interface MergeJob {
  records: RecordSpec[];
  allow: readonly Operation[];
  /** Whether one field can be cleared by some rows and left unsaid by others. */
  clearsAndBlanks: boolean;
  /** Hears of each failed row once. A row that only lost to another is told of last, by `preview` or `write`. */
  onFailure(failure: RowFailure): void;
}

export interface RecordCounts {
  inserted: number;
  updated: number;
  unchanged: number;
}

export interface RecordSummary extends RecordCounts {
  /** Rows that were folded into an earlier row with the same key. */
  repeats: number;
}

export interface Change {
  line: number;
  record: string;
  operation: Operation;
  key: Record<string, string | null>;
  fields: Record<string, { from: string | null; to: string | null }>;
}

/** One run's work on a target. A plan calls `preview` in place of `write`. Nothing before `write` changes the target. */
export interface Merge {
  stage(batches: AsyncIterable<RecordBatch>): Promise<void>;
  /** Folds repeated keys, compares with what is stored, and fails the rows that the target would refuse. */
  compare(): Promise<void>;
  /** One for each record of the job, as things stand. */
  summaries(): RecordSummary[];
  /** Ends a plan, and gives its first changes. */
  preview(limit: number): Promise<Change[]>;
  /** What could still refuse or alter a row when it is written, such as a trigger. */
  unforeseen(): string[];
  /** Writes the changes. Rows that the target refuses fail, and the rest land. */
  write(): Promise<void>;
}

/** Somewhere that records are kept. It knows nothing of files. */
export interface Target {
  capabilities: {
    /** Whether what `write` wrote is taken back unless `commit` follows. */
    transactions: boolean;
  };
  /** The table, or else the names of those that there are. */
  describe(name: string): Promise<Table | { others: string[] }>;
  /** Describes a table that does not exist. A merge that writes to it makes it. */
  draft(table: NewTable): Promise<Table>;
  /** Takes the table's import lock, which is held until `close`, unless another import has it. */
  tryLock(table: Table): Promise<boolean>;
  merge(job: MergeJob): Merge;
  commit(): Promise<void>;
  /** Puts a driver's error in words that give the remedy. */
  explain(error: unknown): string;
  /** Breaks off the work in hand, if it can. */
  interrupt(): Promise<void>;
  /** Takes back whatever was not committed, and lets go of everything. */
  close(): Promise<void>;
}

export interface ConnectOptions {
  /** Where relative paths start. */
  folder: string;
  intent: 'plan' | 'import';
  /** Whether a database that is only a file may be missing. */
  create: boolean;
  /** Milliseconds to wait for a record that the application has locked. */
  lockTimeout: number;
}
