import Database from 'better-sqlite3';
import { RowChunker } from '../../journal/dump.js';
import type { LoadBatch, Row } from '../../session.js';
import { addExactFunctions, internalText } from './exact-text.js';
import { addFingerprintFunctions } from './fingerprint.js';
import { type InsertColumn, Inserter } from './load.js';
import { addNormalizeFunctions } from './normalize.js';
import { type PackedBatch, unpackBatch } from './packed-batches.js';

const MAX_FUNCTION_ARGUMENTS = 100;
/** How many milliseconds SQLite waits for a lock. After that, the session retries the call. */
const BUSY_TIMEOUT = 100;

/** Converts a row in place. A number stays one, because the chunker writes it faster than a text could be made. */
function toDumpedRow(row: unknown[]): (string | number | null)[] {
  for (let c = 0; c < row.length; c++) {
    const value = row[c];
    if (typeof value === 'string' || typeof value === 'number') continue;
    const isSmall = typeof value === 'bigint' && value >= 0n && value < 0x7fffffffn;
    row[c] = isSmall ? Number(value) : internalText(value);
  }
  return row as (string | number | null)[];
}

export type Call = Exclude<keyof Engine, 'emit'>;
export type OnChunk = (chunk: never) => void;

/**
 * Wraps the driver's connection in calls that take and return only plain data, so that it can run in another thread.
 */
export class Engine {
  readonly #db: Database.Database;
  #chunker: RowChunker | undefined;
  #inserter: Inserter | undefined;

  /** A call passes a long result to `emit` in chunks. */
  constructor(
    file: string,
    readonly emit: (chunk: unknown) => void,
  ) {
    const db = new Database(file, { timeout: BUSY_TIMEOUT });
    addNormalizeFunctions(db);
    addExactFunctions(db);
    addFingerprintFunctions(db);
    db.function('lading_dump', { safeIntegers: true, varargs: true, directOnly: true }, (...values) =>
      this.#chunker?.add(toDumpedRow(values)),
    );
    this.#db = db;
  }

  inTransaction(): boolean {
    return this.#db.inTransaction;
  }

  run(sql: string): number {
    return this.#db.prepare(sql).run().changes;
  }

  all(sql: string, values: Row): unknown[] {
    return this.#db.prepare(sql).all(...values);
  }

  columns(sql: string): Database.ColumnDefinition[] {
    return this.#db.prepare(sql).columns();
  }

  /** Emits the result's column names, and then each row. Returns whether there was a result. */
  query(sql: string, values: Row, onlyIfItReads: boolean): boolean {
    const statement = this.#db.prepare<Row, unknown[]>(sql);
    if (onlyIfItReads && !(statement.reader && statement.readonly)) return false;
    if (!statement.reader) {
      statement.run(...values);
      return false;
    }
    const names = statement.columns().map(({ name }) => name);
    // The first step may find the database locked and be retried, so nothing is emitted before it.
    let isStarted = false;
    for (const row of statement
      .raw()
      .safeIntegers()
      .iterate(...values)) {
      if (!isStarted) this.emit(names);
      isStarted = true;
      this.emit(row);
    }
    if (!isStarted) this.emit(names);
    return true;
  }

  /** Emits the rows as tab-separated text, and returns their number. */
  dump(sql: string): number {
    const chunker = new RowChunker(this.emit);
    this.#chunker = chunker;
    const names = this.columns(sql).map((_, i) => `c${i}`);
    if (names.length > MAX_FUNCTION_ARGUMENTS) {
      for (const row of this.#db.prepare<[], unknown[]>(sql).raw().safeIntegers().iterate())
        chunker.add(toDumpedRow(row));
    } else {
      // Passing a row to a function costs a third of fetching it. SQLite keeps the inner ORDER BY for any aggregate but
      // count, min and max.
      this.#db
        .prepare(`WITH lading_rows (${names}) AS (${sql}) SELECT total(lading_dump(${names})) FROM lading_rows`)
        .get();
    }
    chunker.flush();
    return chunker.count;
  }

  beginLoad(table: string, columns: InsertColumn[]): void {
    this.#inserter = new Inserter(this.#db, table, columns);
  }

  /** After a batch fails, those already sent are dropped, because the failure may have ended the transaction. */
  load(batch: LoadBatch | PackedBatch): void {
    const inserter = this.#inserter;
    this.#inserter = undefined;
    inserter?.add('parts' in batch ? unpackBatch(batch) : batch);
    this.#inserter = inserter;
  }

  endLoad(): void {
    this.#inserter?.end();
    this.#inserter = undefined;
  }

  close(): void {
    this.#db.close();
  }
}
