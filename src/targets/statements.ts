// A template's SQL statements.
import type { Location } from '../core/errors.js';

export type ResultRow = Record<string, string | null>;

/** Runs one statement that a user wrote. `{Param.NAME}` is bound. */
export type Query = (
  sql: string,
  parameters?: Record<string, unknown>,
) => Promise<{ rows: ResultRow[]; writes: boolean }>;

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
  /** It is a CALL of a stored procedure. */
  callsProcedure?: boolean;
  /** Replaces `parts` where the statement is a method. The run sets it. */
  call?(query: Query): Promise<ResultRow[] | undefined>;
}

export type FilePart = 'content' | 'name';

/** A statement whose parameters have no values yet. */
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
