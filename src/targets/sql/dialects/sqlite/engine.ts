import Database from 'better-sqlite3';
import { RowChunker } from '../../journal/dump.js';
import type { LoadBatch, Row } from '../../session.js';
import { addExactFunctions, internalText } from './exact-text.js';
import { addFingerprintFunctions } from './fingerprint.js';
import { type InsertColumn, Inserter } from './inserter.js';
import { addNormalizeFunctions } from './normalize.js';
import { type PackedBatch, unpackBatch } from './packed-batches.js';

/** SQLite limits the arguments of a function. */
const MOST_DUMPED_COLUMNS = 100;
/** How long SQLite itself waits for a lock before the session takes over. */
const BUSY_SLICE = 100;

export type Call = Exclude<keyof Engine, 'emit'>;
export type OnPiece = (piece: never) => void;

/** The driver's connection, behind calls that take and give only data, so that it can be in another thread. */
export class Engine {
  readonly #db: Database.Database;
  #chunker: RowChunker | undefined;
  #inserter: Inserter | undefined;

  /** A call hands a long result to `emit`, a piece at a time. */
  constructor(
    file: string,
    readonly emit: (piece: unknown) => void,
  ) {
    const db = new Database(file, { timeout: BUSY_SLICE });
    addNormalizeFunctions(db);
    addExactFunctions(db);
    addFingerprintFunctions(db);
    db.function('lading_dump', { safeIntegers: true, varargs: true, directOnly: true }, (...values) =>
      Number(this.#chunker?.add(values.map(internalText))),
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

  /** Emits the names of a result's columns, and then each row. Gives whether there was a result. */
  query(sql: string, values: Row, onlyIfItReads: boolean): boolean {
    const statement = this.#db.prepare<Row, unknown[]>(sql);
    if (onlyIfItReads && !(statement.reader && statement.readonly)) return false;
    if (!statement.reader) {
      statement.run(...values);
      return false;
    }
    const names = statement.columns().map(({ name }) => name);
    // The first step is the one that may have to wait for a lock and be tried again, so nothing is emitted before it.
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

  /** Emits the rows in the tab-separated form, and gives their number. */
  dump(sql: string): number {
    const chunker = new RowChunker(this.emit);
    this.#chunker = chunker;
    const names = this.columns(sql).map((_, i) => `c${i}`);
    if (names.length > MOST_DUMPED_COLUMNS) {
      for (const row of this.#db.prepare<[], unknown[]>(sql).raw().safeIntegers().iterate())
        if (chunker.add(row.map(internalText))) chunker.flush();
    } else {
      // Handing a row to a function costs a third of fetching it. This query gives a row of its own for each full chunk.
      // With an OFFSET, SQLite runs the inner one as it is, and calls the function once for each of its rows, in order.
      const chunks = `WITH lading_rows (${names}) AS (${sql} LIMIT -1 OFFSET 0) SELECT 1 FROM lading_rows WHERE lading_dump(${names})`;
      for (const _ of this.#db.prepare(chunks).iterate()) chunker.flush();
    }
    chunker.flush();
    return chunker.count;
  }

  beginLoad(table: string, columns: InsertColumn[]): void {
    this.#inserter = new Inserter(this.#db, table, columns);
  }

  /** Batches may be on their way when one fails. They must not go in, since the failure may have ended the transaction. */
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
