// What a plugin's author sees. Every value is text, so that no digit is lost, or null.

export type Values = Record<string, string | null>;

export interface Context {
  /** The id of the run. */
  run: string;
  /** The row's line in the file. A statement or a pipeline's step has none. */
  line?: number;
  /** 1, and one more for each earlier run that tried the row. */
  attempt: number;
  /** The same in each attempt at a row, for a service that can tell a repeated request by a key. */
  idempotencyKey: string;
  /** The row's columns that start with `_`, without it. */
  labels: Record<string, string>;
  /** Aborted when the run is asked to stop. */
  signal?: AbortSignal;
  /** Runs one SQL statement in the row's transaction, and gives its rows. `{Param.NAME}` is bound from `parameters`. */
  query(sql: string, parameters?: Record<string, unknown>): Promise<Values[]>;
}

export interface MethodContext extends Context {
  /** The template's `with`. */
  with: Record<string, unknown>;
  /** For a method that is a statement: the rows of the file. */
  rows?(): AsyncIterable<{ line: number; params: Values }>;
}

/**
 * `params` has the row's columns by heading, where a blank is empty. Throwing fails the row. What it returns is kept
 * with the row, as JSON.
 */
export type MethodHandler = (params: Values, context: MethodContext) => unknown;

export interface SaveEvent {
  operation: 'insert' | 'update';
  table: string;
  /** Every field, as it is stored now. */
  record: Values;
  /** What an update replaced, in the fields that it changed. */
  previous: Values;
}

/** Throwing rolls back all that the row wrote, and fails it. */
export type Listener = (event: SaveEvent, context: Context) => unknown;

export interface Lading {
  /** Adds a method, such as `Contact/Greet`. */
  method(name: `${string}/${string}`, handler: MethodHandler): void;
  /** Adds a listener for each record that rows mode inserts or updates in a table. The name of a template's record serves too. */
  listen(name: `${string}/Save`, listener: Listener): void;
}

/** The default export of a module that `plugins` names. */
export type Plugin = (lading: Lading) => unknown;
