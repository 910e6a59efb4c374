import type { Issue, LadingError, Location } from '../core/errors.js';
import type { LineSet } from '../core/line-set.js';
import type { InferredType } from '../values/infer.js';
import type { Value, ValueType } from '../values/types.js';
import type { Disagreements } from './disagreements.js';
import type { Cells, Journal, JournalReader, Manifest } from './journal.js';
import type { Query, RowWriter, RowWriterOptions, Transactions } from './row-writer.js';
import type { Search, SearchPage } from './search.js';

export type Operation = 'insert' | 'update';

/** A field of a table, as the target describes it. */
export interface Field {
  name: string;
  /** Other names for it, such as its label. */
  aliases?: string[];
  type: ValueType;
  /** A service's own word for the type. */
  typeName?: string;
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
  /** For a target that cannot match by just any fields: the keys that it is known to take, unique or not. */
  possibleKeys?: string[][];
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
  /** The fields that must be null in the record to find. With any of these, `by` may be empty. */
  whereNull: Field[];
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

/** How a record goes to a service. A database has no use for these. */
export interface SendOptions {
  /** The most records in a call. */
  batch?: number;
  /** Whether to use bulk jobs. Default: from 10,000 records. */
  bulk?: boolean;
  /** Reads the matching records first, so that unchanged ones are not sent and the run can be undone. */
  readFirst?: boolean;
}

/** What a template asks of a table, as far as that is known without a file. */
export interface RecordRequirements extends SendOptions {
  table: Table;
  /** Absent where the table's own keys are to decide. */
  key: Field[] | undefined;
  lookups: Lookup[];
  where: boolean;
}

/** What a run does to one table. */
export interface RecordSpec extends SendOptions {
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
export const TO_RESOLVE = '';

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
  /** It may update or delete the target's records, and not only add some. */
  changesRecords: boolean;
  /** It is a query that runs a function, which may write. */
  callsFunction?: boolean;
  /** For a statement that is a method, in place of the parts. The run sets it. */
  call?(query: Query): Promise<ResultRow[] | undefined>;
}

export type FilePart = 'content' | 'name';

export type ParsedStatement = Statement<{ parameter: string } | { file: FilePart }>;

export type ScriptStep = ParsedStatement | { merge: string };

export type Located<T> = T & { place: Location };

export interface Script {
  validate: Located<Statement>[];
  preview: Located<Statement>[];
  /** A number merges the record at that position. */
  import: (Located<Statement> | number)[];
  results: Located<Statement>[];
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
export type RowFailure = Issue & { line: number; skipped?: boolean };

/** What an earlier try of a row did with a record that has no key. */
export type EarlierAppend = { id: string | undefined } | 'unsure';

export interface Early {
  /** Takes the locks and does all else that comes before a write, unless that means waiting or stopping. */
  claim(): Promise<boolean>;
  /** Called when it does begin to write, since there is then no idle time after the staging. */
  onWrite(): void;
  /** Gives once more the first record's rows on some lines, which have been given before. */
  again(lines: LineSet): AsyncIterable<RecordBatch>;
  /** How many rows the file has, going by those that were read so far. */
  expectedRows(): number;
}

export interface MergeJob {
  records: RecordSpec[];
  script: Script;
  /** Present if a statement names `{Staging}`. */
  staging?: Staging;
  allow: readonly Operation[];
  /** The rows are to be written by `rowWriter`. */
  isRowMode?: boolean;
  /** Whether one field can be cleared by some rows and left unsaid by others. */
  clearsAndBlanks: boolean;
  /** For nested items, each of which has a line of its own: all the lines that land or fail together with one. */
  groupOf?(line: number): number[];
  /** Where a write notes what it did. */
  journal?: Journal;
  /**
   * For a retry: tells the lines for whose stored record newer data has been imported, and from where.
   * `matchesBy` gives the lines that match each stored record, by its values in some fields as a journal has them, or as
   * `spell` spells those.
   */
  findStaleRows?(
    table: Table & { spell?(fields: string[], values: Cells): string },
    matchesBy: (fields: string[]) => Promise<Map<string, number[]>>,
  ): Promise<Map<number, string>>;
  /** For a retry, where a row can land in part: tells by line what was done already with the record of this name. */
  appendedBefore?(record: string): Promise<(line: number) => EarlierAppend | undefined>;
  /** Present where a target with transactions may begin to compare or to write while it stages. */
  early?: Early;
  /** Called once by a target with no transaction, before the first write that nothing will take back. */
  beforeFirstCall?(manifest: Manifest): Promise<void>;
  /** Hears of each failed row once. A row that only lost to another is told of last. */
  onFailure(failure: RowFailure): void;
  /** Called before each write, with the failures known so far told. It may throw to stop the run. */
  beforeWrite(): void;
}

export interface RecordCounts {
  inserted: number;
  updated: number;
  unchanged: number;
  /** For a service: records that were saved, where it could not tell whether they were new. */
  upserted?: number;
}

export interface RecordSummary extends RecordCounts {
  /** Rows that were folded into an earlier row with the same key. For a record that others refer to, that is expected, and not counted. */
  repeats: number;
  /** For a record that others refer to. */
  disagreements?: Disagreements;
}

export interface Change {
  line: number;
  record: string;
  operation: Operation;
  key: Record<string, string | null>;
  fields: Record<string, { from: string | null; to: string | null }>;
}

export type ResultRow = Record<string, string | null>;

export interface MergeResult {
  /** One for each record of the job. */
  summaries: RecordSummary[];
  /** What the preview statement gave under a plan, or the results statement otherwise. */
  rows: ResultRow[] | undefined;
  warnings: Issue[];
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
  /** Nothing is to last. A target with a transaction is not committed, and one without must write nothing. */
  plan?: boolean;
  /** How many changes to list. */
  limit: number;
  onNotUndone(problem: Issue): void;
}

/** One run's work on a target: `stage`, and then either `plan` or `write`. */
export interface Merge {
  /** Takes in the whole file, and changes nothing in the target unless it has made the `early` claim. */
  stage(batches: AsyncIterable<RecordBatch>): Promise<void>;
  /** Also gives the first changes, and what could still refuse or alter a row when it is written, such as a trigger. A service also foretells its calls. */
  plan(limit: number): Promise<MergeResult & { changes: Change[]; unforeseen: string[]; calls?: number }>;
  /**
   * Rows that the target refuses fail, and the rest land. Once a target with no transaction has begun, it fails the rows
   * that it cannot send, and gives back as `stop` what `beforeWrite` threw.
   */
  write(): Promise<MergeResult & { manifest: Manifest; stop?: LadingError }>;
  /** In place of `write`, where there are transactions. It runs the validate statement, and commits what is done so far. */
  rowWriter?(setting: RowWriterOptions): Promise<RowWriter>;
}

/** Somewhere that records are kept. It knows nothing of files. */
export interface Target {
  capabilities: {
    /** Whether what `write` wrote is taken back unless `commit` follows. */
    transactions: boolean;
    /** Whether `draft` works. */
    makesTables: boolean;
  };
  /** For a service: the requests sent so far. */
  readonly calls?: number;
  tables(): Promise<{ name: string; label?: string }[]>;
  /** The table, or else the names of those that there are. */
  describe(name: string): Promise<Table | { others: string[] }>;
  /** Where a table's `references` cost a call, `describe` leaves them out, and this gives them. */
  referencesOf?(table: Table): Promise<Table['references']>;
  /** Describes a table that does not exist. A merge that writes to it makes it. */
  draft(table: NewTable): Promise<Table>;
  /** Takes the table's import lock, which is held until `close`, unless another import has it. Templates with no records share one. */
  tryLock(table: Table | undefined): Promise<boolean>;
  /** Splits a template's SQL into its steps. Throws a `Stop` for one that cannot be run. */
  parseScript(sql: string): ScriptStep[];
  /** Why URNs cannot be remembered for a table, if they cannot. */
  whyNoUrns(table: Table): string | undefined;
  /** What the target cannot do of a record, each with the setting that asks for it. */
  unsupportedSettings?(demands: RecordRequirements): { setting: string; message: string }[];
  merge(job: MergeJob): Merge;
  /** In place of a merge, for work that is no import. */
  transactions?(): Promise<Transactions>;
  search?(query: Search): AsyncIterable<SearchPage>;
  /** Puts back what a run did, as far as that loses nothing. Its tables must be locked. A service may be cut short by `stop`. */
  undo(job: UndoJob): Promise<{ records: Record<string, UndoCounts>; changes: UndoChange[]; stop?: LadingError }>;
  /** Readies `mark`. It is called before anything is written. */
  prepareMark(): Promise<void>;
  /** Leaves a mark that lasts only if the commit succeeds. Gives nothing if it cannot. */
  mark(id: string): Promise<string | undefined>;
  /** Removes the mark after its commit. Call it only once the history has the outcome. It does not reject. */
  clearMark?(): Promise<void>;
  /** Whether the commit that a mark belongs to succeeded, or nothing if the target cannot tell. */
  wasCommitted(mark: string): Promise<boolean | undefined>;
  /** The statements that make the target's `lading_*` tables. With `run`, they are also run. */
  setUp(run: boolean): Promise<string[]>;
  commit(): Promise<void>;
  /** Puts a driver's error in words that give the remedy. `isMidway` says that some rows have landed for good. */
  translateError(error: unknown, isMidway?: boolean): LadingError;
  /** Breaks off the work in hand, if it can. */
  interrupt(): Promise<void>;
  /** Takes back whatever was not committed, and lets go of everything. */
  close(): Promise<void>;
}

/** The target gave no answer to a commit, so it may have succeeded. */
export class UnconfirmedCommitError extends Error {}

export interface ConnectOptions {
  /** Where relative paths start. */
  folder: string;
  intent: 'plan' | 'import';
  /** Whether a database that is only a file may be missing. */
  create: boolean;
  /** Milliseconds to wait for a record that the application has locked. */
  lockTimeout: number;
  /** Connections that are given the same map share a service's token, its pace and its described tables. */
  shared?: Map<string, unknown>;
  /** The work will be long enough to pay for a thread of its own. */
  isLong?: boolean;
  /** Hears of each statement that is sent to a database. */
  onCalls?: (calls: number) => void;
  /** Called while it waits for the whole database to be free. */
  onWait?: () => void;
}
