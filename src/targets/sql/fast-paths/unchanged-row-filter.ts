// Most rows of a daily file are what their records hold already. The sieve keeps those from going to the database at all.
import { LineSet } from '../../../core/line-set.js';
import { at } from '../../../core/lists.js';
import type { Value } from '../../../values/types.js';
import type { Early, MergeJob, RecordBatch, RecordRows } from '../../target.js';
import { supportsRowHash } from '../journal/row-hash.js';
import type { StagedRecords } from '../stage/staged-records.js';
import { BufferedBatches } from './buffered-batches.js';
import { KeyHashLog } from './key-hash-log.js';
import type { SpeculativeResult } from './speculative-write.js';
import { StoredRowHashes } from './stored-row-hashes.js';

/** Reading a record costs about a third of what staging and comparing a row does. */
const MOST_RECORDS_PER_ROW = 2;
/** So few records take no time, whatever the file. */
const FEW_RECORDS = 1000;
const MOST_HELD_CELLS = 500_000;
/** It reads so far before it first waits for the scan, which takes a moment to begin. */
const HEAD_START_CELLS = 100_000;

type Write = (left: BufferedBatches) => Promise<SpeculativeResult | undefined>;

/** Rows that no record has been found for so far. Once they have been sifted, they have their imprints. */
interface Left {
  rows: RecordRows;
  imprints?: Int32Array;
}

/** They may have to wait, so each value is copied: it would keep alive the whole piece of the file that it was cut from. */
function picked({ lines, fields }: RecordRows, rows: number[]): RecordRows {
  const copyOf = (value: Value) => value && ` ${value}`.slice(1);
  return {
    lines: rows.map((row) => lines[row] as number),
    fields: fields.map((values) => rows.map((row) => copyOf(values[row]))),
    inputs: [],
  };
}

/**
 * The table is read once, for the imprints of its records, while the file is. A row that has one of those is spared.
 * Any doubt leaves the row to the merge, which compares it as usual.
 */
export class UnchangedRowFilter {
  /** `done` means that it has the import lock, and knows the records. */
  scan: 'going' | 'done' | 'off' = 'going';
  /** The keys of the spared rows. */
  readonly #trail = new KeyHashLog();
  readonly #batches: AsyncGenerator<RecordBatch>;
  readonly #held: Left[] = [];
  #onScanned: (() => void) | undefined;

  private constructor(
    readonly intake: StagedRecords,
    readonly early: Early,
    readonly stock: StoredRowHashes,
    reel: BufferedBatches,
  ) {
    this.#batches = reel.all(early.again);
  }

  /** Gives nothing unless a row's values alone can tell that it changes nothing, and most of the file's first rows do tell that. */
  static async open(
    { early }: MergeJob,
    intake: StagedRecords,
    reel: BufferedBatches,
  ): Promise<UnchangedRowFilter | undefined> {
    const { layout: shape, derived, work } = intake;
    if (!early || !intake.canListKeys || !shape.keyIsUnique || !shape.keyIsIndexed || derived.size > 0)
      return undefined;
    if (shape.table.creation || !shape.slots.every(({ column }) => supportsRowHash(column))) return undefined;
    const head = reel.head.map(({ records = [] }) => at(records, 0));
    for (const rows of head) intake.hashKeys(rows);
    const stock = new StoredRowHashes(shape, work.session);
    return intake.hasReliableKeyHashes && (await stock.hasMostOf(head))
      ? new UnchangedRowFilter(intake, early, stock, reel)
      : undefined;
  }

  get spared(): number {
    return this.#trail.size;
  }

  /** Loads the rows that are left, unless `write`, which is offered them first, gives what it did with them. */
  load(write: Write): Promise<SpeculativeResult | undefined> {
    return this.#load(write).finally(() => this.#trail.close());
  }

  async #load(write: Write): Promise<SpeculativeResult | undefined> {
    const { intake, early } = this;
    const scanning = this.#scanTable().finally(() => {
      if (this.scan === 'going') this.scan = 'off';
      this.#onScanned?.();
    });
    // Until it is awaited, a failure must not count as unhandled.
    const settled = scanning.catch(() => {});
    try {
      await this.#readWhileScanning();
      await scanning;
      const left = new BufferedBatches(this.#left());
      const written = await write(left);
      if (written) return written;
      await this.#stage(left.all(early.again));
    } finally {
      this.stock.close();
      await settled;
    }
    // The rows of one key are folded together, so these are fetched after all.
    const wanted = this.sharingKeysWith(intake);
    if (wanted.size > 0) await this.#stage(early.again(wanted));
    intake.filteredCount = this.spared - wanted.size;
    return undefined;
  }

  /** The spared lines whose key may be that of a row which an intake has laid out. */
  sharingKeysWith(intake: StagedRecords): LineSet {
    const lines = new LineSet();
    const { hasReliableKeyHashes: knowsKeys } = this.intake;
    this.#trail.each((line, low, high) => {
      if (!knowsKeys || intake.hasKey(low, high)) lines.add(line);
    });
    return lines;
  }

  async #scanTable(): Promise<void> {
    const { early, stock } = this;
    const expected = early.expectedRows();
    if (await stock.isLargerThan(Math.max(expected * MOST_RECORDS_PER_ROW, FEW_RECORDS))) return;
    // With the lock, no other import can come between this look at the records and the write.
    if (!(await early.claim())) return;
    await stock.scan(expected * 1.05, () => this.#onScanned?.());
    this.scan = 'done';
  }

  /** The connection is busy meanwhile, so the rows that are left have to wait in memory. */
  async #readWhileScanning(): Promise<void> {
    const isScanning = () => this.scan === 'going';
    for (let cells = 0; isScanning() && cells < MOST_HELD_CELLS; ) {
      const rows = await this.#next();
      if (!rows) return;
      let left = this.#sift({ rows });
      // Where most are left, the scan has probably not got to their records yet.
      while (isScanning() && cells > HEAD_START_CELLS && left.rows.lines.length * 2 > rows.lines.length) {
        await new Promise<void>((resolve) => {
          this.#onScanned = resolve;
        });
        left = this.#sift(left);
      }
      this.#held.push(left);
      cells += (left.rows.lines.length + 1) * left.rows.fields.length;
    }
  }

  async *#left(): AsyncGenerator<RecordBatch> {
    for (let held = this.#held.shift(); held; held = this.#held.shift()) yield { records: [this.#sift(held).rows] };
    for (let rows = await this.#next(); rows; rows = await this.#next()) yield { records: [this.#sift({ rows }).rows] };
  }

  async #next(): Promise<RecordRows | undefined> {
    const { done, value } = await this.#batches.next();
    if (done) return undefined;
    const rows = at(value.records ?? [], 0);
    this.intake.listKeys(rows);
    return rows;
  }

  #sift(given: Left): Left {
    if (this.scan === 'off') return given;
    const { rows } = given;
    const keys = this.intake.hashKeys(rows);
    if (!this.intake.hasReliableKeyHashes) return given;
    const all = given.imprints ?? this.stock.imprintsOf(rows);
    const left = this.stock.lacking(all);
    const imprints = new Int32Array(2 * left.length);
    for (let row = 0, next = 0; row < rows.lines.length; row++) {
      if (next < left.length && left[next] === row) imprints.set(all.subarray(2 * row, 2 * row + 2), 2 * next++);
      else this.#trail.add(rows.lines[row] as number, keys[2 * row] as number, keys[2 * row + 1] as number);
    }
    return { rows: picked(rows, left), imprints };
  }

  #stage(batches: AsyncIterable<RecordBatch>): Promise<void> {
    const { intake } = this;
    async function* laidOut() {
      for await (const { records = [] } of batches) yield intake.toLoadBatch(at(records, 0));
    }
    return intake.load(laidOut());
  }
}
