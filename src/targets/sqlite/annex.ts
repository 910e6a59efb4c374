import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import Database from 'better-sqlite3';
import { messageOf, Stop } from '../../problems.js';
import type { LoadBatch } from '../sql/session.js';
import type { Bound } from './inserter.js';
import { packed } from './parcels.js';

const SCHEMA = 'lading_annex';
const MOST_WAITING = 6;

export interface AnnexJob {
  file: string;
  table: string;
  columns: Bound[];
  /** Counts the batches that the thread has inserted. */
  done: Int32Array;
}

function threadFor(workerData: AnnexJob): Worker {
  const options = { workerData, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 8 } };
  if (!import.meta.url.endsWith('.ts')) return new Worker(new URL('annex-thread.js', import.meta.url), options);
  const path = JSON.stringify(import.meta.url);
  const loader = `require('node:module').createRequire(${path})('tsx/cjs/api').require('./annex-thread.ts', ${path})`;
  return new Worker(loader, { ...options, eval: true });
}

/**
 * Binding values costs SQLite more than reading the file does, and a connection cannot be shared. So a second thread takes
 * the batches that it has time for into a temporary database, whose rows are then copied over as they are stored.
 */
export class Annex {
  readonly #thread: Worker;
  readonly #done = new Int32Array(new SharedArrayBuffer(4));
  readonly #ended: Promise<void>;
  /** The batches that were sent before the thread had opened its file, in case it never does. */
  #early: LoadBatch[] | undefined = [];
  #sent = { batches: 0, rows: 0 };
  #failure: unknown;

  private constructor(
    readonly db: Database.Database,
    readonly folder: string,
    readonly table: string,
    columns: Bound[],
  ) {
    const file = join(folder, 'annex');
    const creation = db
      .prepare<[string], string>('SELECT sql FROM temp.sqlite_schema WHERE name = ?')
      .pluck()
      .get(table);
    const own = new Database(file);
    try {
      own.exec(`PRAGMA synchronous = OFF; ${creation}`);
    } finally {
      own.close();
    }
    db.prepare(`ATTACH ? AS ${SCHEMA}`).run(file);
    try {
      this.#thread = threadFor({ file, table, columns, done: this.#done });
    } catch (error) {
      db.exec(`DETACH ${SCHEMA}`);
      throw error;
    }
    this.#ended = new Promise((resolve) => this.#thread.once('exit', () => resolve()));
    this.#thread.on('error', (error) => {
      this.#failure = error;
    });
    this.#thread.once('message', () => {
      this.#early = undefined;
      // From here on the file needs no name, and so nothing of it can outlast the process.
      remove(folder);
    });
  }

  /** `table` is a temporary table's bare name. Gives nothing if there can be no annex. */
  static open(db: Database.Database, table: string, columns: Bound[]): Annex | undefined {
    let folder: string | undefined;
    try {
      folder = mkdtempSync(join(tmpdir(), 'lading-'));
      return new Annex(db, folder, table, columns);
    } catch {
      if (folder) remove(folder);
      return undefined;
    }
  }

  /** Gives false if the thread has enough to do. */
  takes(batch: LoadBatch): boolean {
    if (this.#sent.batches - Atomics.load(this.#done, 0) >= MOST_WAITING) return false;
    this.#early?.push(batch);
    this.#sent.batches++;
    this.#sent.rows += batch.count;
    this.#thread.postMessage(packed(batch));
    return true;
  }

  /** Brings the rows into the table. If the thread never started, it gives their batches back instead. */
  async handOver(): Promise<LoadBatch[]> {
    this.#thread.postMessage(null);
    await this.#ended;
    if (this.#early) return this.#early;
    if (this.#failure !== undefined)
      throw new Stop(
        `Cannot keep rows in ${tmpdir()}: ${messageOf(this.#failure)}. Free some space there, or set TMPDIR`,
      );
    const { changes } = this.db.prepare(`INSERT INTO temp.${this.table} SELECT * FROM ${SCHEMA}.${this.table}`).run();
    if (changes !== this.#sent.rows) throw new Error(`${this.#sent.rows} rows were staged, and ${changes} arrived`);
    return [];
  }

  /** Call it outside any transaction. */
  async close(): Promise<void> {
    // Ending a thread by force inside the driver can end the process, so it is left to finish the few batches it has.
    this.#thread.postMessage(null);
    await this.#ended;
    this.db.exec(`DETACH ${SCHEMA}`);
    remove(this.folder);
  }
}

/** Windows removes no file that is open, so there it is tried again later. */
function remove(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {}
}
