import type { Place, Problem } from '../problems.js';
import type { InferredType } from '../values/infer.js';
import type { Value, ValueType } from '../values/types.js';
import type { Journal, JournalReader, Manifest } from './journal.js';

export type Operation = 'insert' | 'update';

/** A field of a table, as the target describes it. */
export interface Field {
  name: string;
  type: ValueType;
  /** The target computes it, so it is never written. */
  readOnly: boolean;
  /** The target makes up a new value for each record that gives none. */
  generatedId: boolean;
  /** A new record must be given a value for it. */
  needed?: boolean;
}

export interface Table {
  /** The same however the table was named. */
  id: string;
  /** For a partition: the `id` of the whole table. */
  partOf?: string;
  name: string;
  fields: Field[];
  primaryKey: string[] | undefined;
  /** The other sets of fields that no two records share. */
  uniqueKeys: string[][];
  /** Its foreign keys. `table` is an `id`. */
  references: { fields: string[]; table: string; to: string[] }[];
}

/** A table to be made from a file. */
export interface NewTable {
  name: string;
  fields: { name: string; type: InferredType }[];
  key: string[];
}

/** Finds a value in another table. */
export interface Lookup {
  table: Table;
  /** The fields to search by, each with the file's name for the column that gives its value. */
  by: { field: Field; column?: string }[];
  returns: Field;
  /** What no match gives. Without it, no match fails the row. */
  default?: string | null;
}

export interface MappedField {
  field: Field;
  /** The file's name for the column that feeds it, if one does. */
  column?: string;
  /** The only operation that writes it. */
  on?: Operation;
  required?: boolean;
  /** Takes a field of the record that the same row made or matched, by its position in the job. */
  ref?: { record: number; returns: Field };
  lookup?: Lookup;
}

/** What a run does to one table. */
export interface RecordSpec {
  name: string;
  table: Table;
  fields: MappedField[];
  /** Positions in `fields`. With none, and no URN, every row inserts. */
  key: number[];
  /** Only stored records with these values can match. */
  where: { field: Field; value: string | null }[];
  /** Values found in other records may be rounded to fit. */
  round?: boolean;
  /** Rows carry an outside name, which the target remembers. The key serves only where that name is unknown. */
  urn?: { column?: string };
}

export const MAX_URN_LENGTH = 300;

/** The value of a field with a `ref` or a `lookup`, in a row that asks for it. */
export const ASKED = '';

/** The rows of a batch that have a record, column by column: `fields[f][i]` belongs to `lines[i]`. */
export interface RecordRows {
  lines: number[];
  fields: Value[][];
  /** What the lookups search by, in the order of their fields. */
  inputs: Value[][];
  urns?: Value[];
  /** For each field with a `ref`: the line that has the other record, where that is not the row's own. */
  refLines?: number[][];
}

/** Rows as the file has them, for statements. */
export interface RawRows {
  lines: number[];
  columns: (string | undefined)[][];
}

export interface RecordBatch {
  /** Of the rows that passed the mapping. Absent where they are to be mapped from the staging table instead. */
  records?: RecordRows[];
  raw?: RawRows;
}

/** One SQL statement of a template. Its parts are SQL, the staging table, and values to bind. */
export interface Statement<Parameter = { value: string }> {
  parts: (string | { staging: true } | Parameter)[];
  /** Its first words, for messages. */
  start: string;
  isQuery: boolean;
  /** It may change the target itself, and not only temporary tables. */
  writes: boolean;
  /** It may delete from the target. */
  deletes: boolean;
}

export type FilePart = 'content' | 'name';

export type WrittenStatement = Statement<{ parameter: string } | { file: FilePart }>;

export type ScriptStep = WrittenStatement | { merge: string };

export type Placed<T> = T & { place: Place };

export interface Script {
  validate: Placed<Statement>[];
  preview: Placed<Statement>[];
  /** A number merges the record at that position. */
  import: (Placed<Statement> | number)[];
  results: Placed<Statement>[];
}

export interface Staging {
  headings: string[];
  /** Present where statements may change the table before a merge. It maps the rows anew for one record. */
  remap?(
    record: number,
    pages: () => AsyncIterable<RawRows>,
    onFailure: (failure: RowFailure) => void,
  ): AsyncIterable<RecordRows>;
}

/** With `skipped`, the row is sound, and was left out: newer data has its key, or a statement took it away. */
export type RowFailure = Problem & { line: number; skipped?: boolean };

export interface MergeJob {
  records: RecordSpec[];
  script: Script;
  /** Present if a statement names `{Staging}`. */
  staging?: Staging;
  allow: readonly Operation[];
  /** Whether one field can be cleared by some rows and left unsaid by others. */
  clearsAndBlanks: boolean;
  /** For nested items, each of which has a line of its own: all the lines that land or fail together with one. */
  groupOf?(line: number): number[];
  /** Where a write notes what it did. */
  journal?: Journal;
  /**
   * For a retry: tells the lines for whose stored record newer data has been imported, and from where.
   * `matchesBy` gives the lines that match each stored record, by its values in some fields as a journal has them.
   */
  outdated?(
    table: Table,
    matchesBy: (fields: string[]) => Promise<Map<string, number[]>>,
  ): Promise<Map<number, string>>;
  /** Hears of each failed row once. A row that only lost to another is told of last. */
  onFailure(failure: RowFailure): void;
  /** Called before each write, with the failures known so far told. It may throw to stop the run. */
  beforeWrite(): void;
}

export interface RecordCounts {
  inserted: number;
  updated: number;
  unchanged: number;
}

export interface RecordSummary extends RecordCounts {
  /** Rows that were folded into an earlier row with the same key. For a record that others refer to, that is expected, and not counted. */
  repeats: number;
}

export interface Change {
  line: number;
  record: string;
  operation: Operation;
  key: Record<string, string | null>;
  fields: Record<string, { from: string | null; to: string | null }>;
}

export type ResultRow = Record<string, string | null>;

export interface Outcome {
  /** One for each record of the job. */
  summaries: RecordSummary[];
  /** What the preview statement gave under a plan, or the results statement otherwise. */
  rows: ResultRow[] | undefined;
  warnings: Problem[];
}

export interface UndoCounts {
  deleted: number;
  restored: number;
  /** Records that were left as they are, each with an error. */
  left: number;
}

export interface UndoChange {
  line: number;
  record: string;
  operation: 'delete' | 'restore';
  key: Change['key'];
  fields: Change['fields'];
}

export interface UndoJob {
  manifest: Manifest;
  journal: JournalReader;
  /** How many changes to list. */
  limit: number;
  onLeft(problem: Problem): void;
}

/** One run's work on a target: `stage`, and then either `plan` or `write`. */
export interface Merge {
  /** Takes in the whole file, and changes nothing in the target. */
  stage(batches: AsyncIterable<RecordBatch>): Promise<void>;
  /** Also gives the first changes, and what could still refuse or alter a row when it is written, such as a trigger. */
  plan(limit: number): Promise<Outcome & { changes: Change[]; unforeseen: string[] }>;
  /** Rows that the target refuses fail, and the rest land. */
  write(): Promise<Outcome & { manifest: Manifest }>;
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
  /** Takes the table's import lock, which is held until `close`, unless another import has it. Templates with no records share one. */
  tryLock(table: Table | undefined): Promise<boolean>;
  /** Splits a template's SQL into its steps. Throws a `Stop` for one that cannot be run. */
  readScript(sql: string): ScriptStep[];
  /** Why URNs cannot be remembered for a table, if they cannot. */
  urnObstacle(table: Table): string | undefined;
  merge(job: MergeJob): Merge;
  /** Puts back what a run did, as far as that loses nothing. Its tables must be locked. */
  undo(job: UndoJob): Promise<{ records: Record<string, UndoCounts>; changes: UndoChange[] }>;
  /** Readies `mark`. It is called before anything is written. */
  prepareMark(): Promise<void>;
  /** Leaves a mark that lasts only if the commit succeeds. Gives nothing if it cannot. */
  mark(id: string): Promise<string | undefined>;
  /** Whether the commit that a mark belongs to succeeded, or nothing if the target cannot tell. */
  wasCommitted(mark: string): Promise<boolean | undefined>;
  /** The statements that make the target's `lading_*` tables. With `run`, they are also run. */
  setUp(run: boolean): Promise<string[]>;
  commit(): Promise<void>;
  /** Puts a driver's error in words that give the remedy. */
  explain(error: unknown): string;
  /** Breaks off the work in hand, if it can. */
  interrupt(): Promise<void>;
  /** Takes back whatever was not committed, and lets go of everything. */
  close(): Promise<void>;
}

/** The target gave no answer to a commit, so it may have succeeded. */
export class Unconfirmed extends Error {}

export interface ConnectOptions {
  /** Where relative paths start. */
  folder: string;
  intent: 'plan' | 'import';
  /** Whether a database that is only a file may be missing. */
  create: boolean;
  /** Milliseconds to wait for a record that the application has locked. */
  lockTimeout: number;
  /** Called while it waits for the whole database to be free. */
  onWait?: () => void;
}
