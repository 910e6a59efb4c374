// What the merge needs to know of a table. Each dialect's `describe` fills it in.
import type { Field, Table } from '../target.js';

export interface Column extends Field {
  /** The name, quoted. */
  sql: string;
  /** The type, with its collation, for a work table's copy of the column. */
  workType: string;
  /** The column's collation as a `COLLATE` clause, for a database whose expressions lose it. */
  collate?: string;
  /** Which texts are one key: only equal ones, at most those that differ in case and spaces, or any at all. */
  equality: 'exact' | 'caseless' | 'unknown';
  notNull: boolean;
  /** SQL for what a new record gets where it gives nothing. */
  default?: string;
  /** The default has effects or differs each time, so it is evaluated only when writing. */
  volatileDefault?: boolean;
  /** A counter gives the default, and has to stay ahead of explicit values. */
  counter?: {
    sequence?: string;
    /** It gives a deleted highest id to the next record. */
    reusesIds?: boolean;
  };
  /** The database refuses to update it. */
  immutable?: boolean;
  /** SQL that computes a generated column from the others. */
  computed?: string;
  /** A trigger may set it, so nothing can be foretold of its value. */
  setByTrigger?: boolean;
  /** It has no declared type, and keeps each value as it is given, whatever `workType` makes of it. */
  untyped?: boolean;
  /** A bulk load gives it the right value only by way of a work table. */
  needsWorkTable?: boolean;
  /** A trigger may update it once it is written. */
  rewritten?: boolean;
  /** It notes when its record was last updated, so it changes with any update, an undo's too. */
  stamp?: boolean;
  /** SQL for what an update gives it, unless the update sets it. */
  onUpdate?: string;
  /** For a column whose stored values may be spelled in other ways than Lading's: SQL that respells one. */
  normalize?: (value: string) => string;
  /** For a type that only the database can read: SQL that turns a text into it. */
  parse?: (text: string) => string;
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
  /** It holds in one part of the table only, such as a partition, so it says nothing about keys. */
  local?: boolean;
}

/** A foreign key, seen from the described table, whichever end that is. */
export interface ForeignKey {
  own: Column[];
  /** The other table and its columns, quoted. */
  table: string;
  columns: string[];
  /** The other table's name as people know it. */
  name: string;
}

/** A foreign key that points at the described table. */
export interface IncomingForeignKey extends ForeignKey {
  /** A change of the value that it points at is passed on, and so loses nothing. */
  followsUpdates: boolean;
  /** This user cannot see all of its records. */
  hidden?: boolean;
  /** SQL for the values of its record `r` as the foreign key compares them, where the bare columns compare otherwise. */
  values?: string[];
  /** The indexes that the database lacks to find its records: one for the table, or for each such partition. */
  missingIndexes?: MissingIndex[];
}

export interface MissingIndex {
  /** The schema and the table's own name, quoted. */
  schema: string;
  table: string;
  /** The columns, as CREATE INDEX lists them. */
  key: string;
}

export interface SqlTable extends Table {
  schema: string;
  /** The name, qualified and quoted. Under a plan it can name a copy, while `id` stays. */
  sql: string;
  fields: Column[];
  /** Indexed columns that tell any record from all others. */
  identity: Column[] | undefined;
  /** The `identity`, if it is one column that numbers the records of an empty table in the order of their inserts. */
  risingId?: Column;
  /** The columns of each index that can find records. */
  indexes: Column[][];
  checks: Check[];
  uniques: Unique[];
  /** Foreign keys of this table. */
  foreignKeys: ForeignKey[];
  /** Foreign keys of other tables that forbid changing the values that they point at. */
  incomingKeys: ForeignKey[];
  /** Triggers and constraints whose verdict only a write can tell. */
  writeTimeChecks: string[];
  /** Triggers send new records to other tables, so an insert's count says nothing. */
  reroutesInserts?: boolean;
  /** Words that follow INSERT or UPDATE to override the table's own handling of conflicts. */
  conflictClause?: string;
  /** For a table that does not exist yet: the statement that makes it. */
  creation?: string;
}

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

/** The keys that a file can be matched by, in the form that every target gives them. */
export function keysOf(primary: Unique | undefined, uniques: Unique[]): Pick<Table, 'primaryKey' | 'uniqueKeys'> {
  const names = (unique: Unique) => wholeColumns(unique)?.map((column) => column.name);
  return {
    primaryKey: primary && names(primary),
    uniqueKeys: uniques
      .filter((unique) => unique !== primary)
      .map(names)
      .filter((key) => key !== undefined),
  };
}

/** The primary key's columns, or else those of a unique constraint that every record comes under. */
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

/** The columns that tell a record from all others for good. SQLite's bare rowid will not do, since VACUUM renumbers it. */
export function stableIdentity({ identity, fields, uniques, primaryKey }: SqlTable): Column[] | undefined {
  if (!identity || identity.every((column) => fields.includes(column))) return identity;
  const primary = uniques
    .map(wholeColumns)
    .find((columns) => columns?.map(({ name }) => name).join() === primaryKey?.join());
  return primary ?? identityOf(undefined, uniques);
}
