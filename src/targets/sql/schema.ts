// What the merge needs to know of a table. Each dialect's `describe` fills it in.
import type { Field, Table } from '../target.js';
import { caseFunctionOf } from './syntax/case-functions.js';

export interface Column extends Field {
  /** The name, quoted. */
  sql: string;
  /** The type, with its collation, for a work table's copy of the column. */
  workType: string;
  /** The column's collation as a `COLLATE` clause, for a database whose expressions lose it. */
  collate?: string;
  equality: NonNullable<Field['equality']>;
  /** For a text: SQL for a value in the form by which `ignoreCase` compares it. See `core/fold-case.ts`. */
  foldCase?: (value: string) => string;
  /** What makes `foldCase` free of cost: the collation ignores case already, or a unique index has the same expression. */
  caseIgnoredBy?: 'collation' | 'index';
  notNull: boolean;
  /** SQL for the default value. */
  default?: string;
  /** The default has side effects or differs each time, so it is evaluated only when writing. */
  volatileDefault?: boolean;
  /** A sequence or AUTO_INCREMENT supplies the default, and must stay ahead of explicit values. */
  counter?: {
    sequence?: string;
    /** It reuses the highest id after that record is deleted. */
    reusesIds?: boolean;
  };
  /** The database refuses to update it. */
  immutable?: boolean;
  /** SQL that computes a generated column from the others. */
  computed?: string;
  /** A trigger may set it, so its value is not known before the write. */
  setByTrigger?: boolean;
  /** It has no declared type and stores each value as given, regardless of `workType`. */
  untyped?: boolean;
  /** A bulk load stores the right value, and refuses a wrong one, only if it goes through a work table. */
  needsWorkTable?: boolean;
  /** A trigger may update it after the write. */
  rewritten?: boolean;
  /** It holds the time of the record's last update, so any update changes it, including an undo. */
  stamp?: boolean;
  /** SQL for the value that it gets in an update that does not set it. */
  onUpdate?: string;
  /** If stored values may be in other formats than Lading's: SQL that converts one to Lading's format. */
  normalize?: (value: string) => string;
  /** For a type that only the database can parse: SQL that converts a text to it. */
  parse?: (text: string) => string;
  /** Whether a text is sure to be valid, so that it can be loaded without `parse`. */
  needsNoParse?: (text: string) => boolean;
  /** SQL that is true where `parse` would alter the value to make it fit. */
  isAlteredByParse?: (text: string) => string;
}

/** SQL over a table's own columns, which it names without a qualifier. */
export interface Expression {
  sql: string;
  columns: Column[];
}

export interface Check extends Expression {
  name: string;
  /** Continues "The row …". */
  description: string;
}

export interface UniquePart extends Expression {
  /** The column, if the part is one whole column. */
  whole?: Column;
  /** The index's own `COLLATE` clause. */
  collate?: string;
}

export interface Unique {
  name: string;
  parts: UniquePart[];
  condition?: Expression;
  /** Checked only when a statement ends, so that records can swap values. */
  deferrable?: boolean;
  /** It applies to only a part of the table, such as a partition, so it does not make a key unique. */
  local?: boolean;
}

/** A foreign key, seen from the described table, whichever end that is. */
export interface ForeignKey {
  own: Column[];
  /** The other table and its columns, quoted. */
  table: string;
  columns: string[];
  /** The other table's name, for messages. */
  name: string;
  /** Under a scope that reaches the other table: SQL that is true where its record with this alias is in scope. */
  inScope?: (alias: string) => string;
  /** The database may check it only at the commit, and cannot be asked to do so earlier. */
  isCheckedAtCommit?: boolean;
}

/** A foreign key that refers to the described table. */
export interface IncomingForeignKey extends ForeignKey {
  /** It has ON UPDATE CASCADE, so changing the referenced value loses nothing. */
  followsUpdates: boolean;
  /** This user cannot see all the records of the referring table. */
  hidden?: boolean;
  /**
   * SQL for the values of the referring record `r`, if the foreign key compares them differently from the plain
   * columns.
   */
  values?: string[];
  /** The indexes that are missing for finding the referring records: one for the table, or one for each partition. */
  missingIndexes?: MissingIndex[];
}

export interface MissingIndex {
  /** The schema and the table's own name, quoted. */
  schema: string;
  table: string;
  /** The columns, as CREATE INDEX lists them. */
  key: string;
}

/** Which records of a table a run with a scope may read and write. */
export interface TableScope {
  /** A text that differs between scopes. */
  name: string;
  /** The scope's values that limit the table or its parents, by the name of their field. */
  values: Record<string, string | null>;
  /** For a table with none of the scope's fields: the columns that point at the parents which put its records in scope. */
  parentColumns: Column[];
  /** SQL that is true where a record is in scope, and is never null. With no alias, its columns have no qualifier. */
  includes(alias?: string): string;
}

export interface SqlTable extends Table {
  schema: string;
  /** The name, qualified and quoted. In a plan it can name a copy, while `id` stays the same. */
  sql: string;
  fields: Column[];
  /** Indexed columns that identify a record. */
  identity: Column[] | undefined;
  /** The `identity`, if it is one column that numbers the records of an empty table in insertion order. */
  risingId?: Column;
  /** The columns of each index that can find records. */
  indexes: Column[][];
  checks: Check[];
  uniques: Unique[];
  /** Foreign keys of this table. */
  foreignKeys: ForeignKey[];
  /** Those to a table in which row security hides records from this user. They are not in `foreignKeys`. */
  hiddenForeignKeys?: ForeignKey[];
  /** Foreign keys of other tables that forbid changing the values that they refer to. */
  incomingKeys: ForeignKey[];
  /** The triggers and constraints that cannot be checked before the write, described for a plan. */
  writeTimeChecks: string[];
  /** How many of those are triggers that touch only their own record. */
  selfContainedTriggers?: number;
  /** The triggers that a delete fires, described for a plan. */
  deleteTriggers?: string[];
  /** The source code of its triggers, as far as this user may read it. */
  triggerSources?: string[];
  /** Set by `withScope`, if the run's scope reaches the table. */
  scope?: TableScope;
  /** Triggers send new records to other tables, so an insert's row count is meaningless. */
  reroutesInserts?: boolean;
  /** Words that follow INSERT or UPDATE to override the table's own handling of conflicts. */
  conflictClause?: string;
  /** For a table that does not exist yet: its CREATE TABLE statement. */
  creation?: string;
}

/** Whether writing a record may read or change another in a way that Lading does not know. */
export const mayHaveSideEffects = ({ writeTimeChecks, selfContainedTriggers = 0 }: SqlTable) =>
  writeTimeChecks.length > selfContainedTriggers;

export function wholeColumns(unique: Unique): Column[] | undefined {
  const columns = unique.parts.flatMap((part) => part.whole ?? []);
  return columns.length === unique.parts.length ? columns : undefined;
}

export function checkOf(name: string | undefined, expression: Expression, shown = expression.sql): Check {
  const rule = shown.replace(/\s+/g, ' ').trim();
  const title = name ? `the check ${name}` : 'a check';
  return { ...expression, name: name ? title : `the check ${rule}`, description: `breaks ${title}: ${rule}` };
}

export function partOf(column: Column): UniquePart {
  return { sql: column.sql, columns: [column], whole: column };
}

/**
 * The columns by which a unique index tells records apart, and those of them whose case it ignores by `lower` or `upper`.
 * Undefined if it has any other expression.
 */
export function keyColumnsOf(
  { parts }: Unique,
  fields: Column[],
): { columns: Column[]; caseless: Column[] } | undefined {
  const caseless = parts.map((part) => caseFunctionOf(part, fields)?.column);
  const columns = parts.flatMap((part, i) => caseless[i] ?? part.whole ?? []);
  return columns.length === parts.length
    ? { columns, caseless: caseless.flatMap((column) => column ?? []) }
    : undefined;
}

/** The keys that a file can be matched by, in the form that every target gives them. */
export function keysOf(
  primary: Unique | undefined,
  uniques: Unique[],
  fields: Column[] = [],
): Pick<Table, 'primaryKey' | 'uniqueKeys' | 'caselessKeys' | 'caselessFields'> {
  const names = (columns: Column[] | undefined) => (columns ? [columns.map(({ name }) => name)] : []);
  const exactKeys = uniques.flatMap((unique) => (unique === primary ? [] : names(wholeColumns(unique))));
  const [primaryKey] = names(primary && wholeColumns(primary));
  const keys = uniques.map((unique) => keyColumnsOf(unique, fields));
  const caselessFields = [...new Set(keys.flatMap((key) => names(key?.caseless).flat()))];
  const caselessKeys = keys
    .flatMap((key) => (key?.caseless.length ? names(key.columns) : []))
    .filter((key) => ![primaryKey, ...exactKeys].some((other) => other?.join() === key.join()));
  return { primaryKey, uniqueKeys: [...exactKeys, ...caselessKeys], caselessKeys, caselessFields };
}

/** The primary key's columns, or else those of a unique constraint that covers every record. */
export function identityOf(primary: Unique | undefined, uniques: Unique[]): Column[] | undefined {
  return [...(primary ? [primary] : []), ...uniques]
    .filter((unique) => !unique.condition)
    .map(wholeColumns)
    .find((columns) => columns?.every((column) => column.notNull));
}

/** A table with these columns and no keys, constraints or triggers. */
export function plainTable(schema: string, name: string, sql: string, fields: Column[]): SqlTable {
  const none = { primaryKey: undefined, identity: undefined, uniqueKeys: [], indexes: [], checks: [], uniques: [] };
  return {
    id: sql,
    schema,
    name,
    sql,
    fields,
    ...none,
    references: [],
    foreignKeys: [],
    incomingKeys: [],
    writeTimeChecks: [],
  };
}

/** The columns that identify a record permanently. SQLite's bare rowid does not, because VACUUM renumbers it. */
export function stableIdentity({ identity, fields, uniques, primaryKey }: SqlTable): Column[] | undefined {
  if (!identity || identity.every((column) => fields.includes(column))) return identity;
  const primary = uniques
    .map(wholeColumns)
    .find((columns) => columns?.map(({ name }) => name).join() === primaryKey?.join());
  return primary ?? identityOf(undefined, uniques);
}
