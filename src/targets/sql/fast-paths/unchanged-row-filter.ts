// Most rows of a daily file equal their stored records. This filter keeps those from being sent to the database at all.
import { LineSet } from '../../../core/line-set.js';
import { at } from '../../../core/lists.js';
import type { Items } from '../../items.js';
import type { MergeJob, RecordRows } from '../../merge.js';
import { pickRows } from '../../record-rows.js';
import type { Session } from '../session.js';
import type { Batch } from './batch-queue.js';
import { KeyHashLog } from './key-hash-log.js';
import { Partitions } from './partitions.js';
import { cellCountOf, copyRows } from './rows.js';
import { StoredRowHashes } from './stored-row-hashes.js';
import type { StreamedRecord } from './streamed-record.js';

const MAX_HELD_CELLS = 500_000;
/** How much of the file is read before the first wait for the scan, which takes a moment to begin. */
const HEAD_START_CELLS = 100_000;

/** What the filter keeps for a record that no other refers to. */
interface Matching {
  hashes: StoredRowHashes;
  /** The item and the key hash of each of its rows that was filtered out. */
  filtered: KeyHashLog;
  /** How many of those rows have not been given back to the merge. */
  count: number;
}

/** The positions of the items that are on some lines, which are counted from `first`. */
function positionsOf(numbers: number[], lines: LineSet, first: number, items: Items): number[] {
  const positions: number[] = [];
  for (let row = 0; row < numbers.length; row++)
    if (lines.has(items.lineOf(numbers[row] as number) - first)) positions.push(row);
  return positions;
}

/**
 * Scans the tables once for the row hashes of their records, while the file is read. A row of the file is filtered out
 * if each of its records has one of those hashes. In any doubt it is left to the merge, which compares it as usual.
 */
export class UnchangedRowFilter {
  readonly #matching = new Map<StreamedRecord, Matching>();
  readonly #partitions = new Partitions();
  /** The rows that remained while the scan was running. */
  readonly #held: Batch[] = [];
  #isScanning = false;
  #onScanProgress: (() => void) | undefined;

  /** `next` gives the file's batches. The parents among `records` must have read their tables. */
  constructor(
    readonly job: MergeJob,
    readonly records: StreamedRecord[],
    readonly next: () => Promise<Batch | undefined>,
  ) {
    for (const record of records.filter(({ parents }) => !parents)) {
      this.#matching.set(record, { hashes: new StoredRowHashes(record), filtered: new KeyHashLog(), count: 0 });
      record.openKeyJournal(job.journal);
    }
  }

  /** Those of the last record. A job that retires has no other. */
  get storedHashes(): StoredRowHashes {
    return this.#matchingOf(at(this.records, this.records.length - 1)).hashes;
  }

  /** Reads the row hashes, and filters rows meanwhile. An import must hold the locks, so that no other can write after the scan. */
  async scan(session: Session, expected: number): Promise<void> {
    const scanAll = async () => {
      for (const { hashes } of this.#matching.values())
        await hashes.scan(session, expected, () => this.#onScanProgress?.());
    };
    this.#isScanning = true;
    const scanning = scanAll().finally(() => {
      this.#isScanning = false;
      this.#onScanProgress?.();
    });
    // Until it is awaited, a failure must not count as unhandled.
    const ended = scanning.catch(() => {});
    try {
      // The connection is busy meanwhile, so the remaining rows have to wait in memory.
      for (let cells = 0; this.#isScanning && cells < MAX_HELD_CELLS; ) {
        const batch = await this.#filterNext(cells > HEAD_START_CELLS);
        if (!batch) break;
        this.#held.push(batch);
        cells += cellCountOf(batch);
      }
    } catch (error) {
      this.close();
      await ended;
      throw error;
    }
    await scanning;
  }

  /** After `scan`: the next batch's remaining rows. */
  take(): Promise<Batch | undefined> {
    const held = this.#held.shift();
    return held ? this.#filter(held, this.#resolve(held), false) : this.#filterNext(false);
  }

  /** The lines whose rows must be merged after all, because another row may have the key of one of their records. */
  linesSharingKeys(): LineSet {
    const { items } = this.job;
    const lines = new LineSet();
    const isUnreliable = this.records.some(({ keys }) => keys.isUnreliable);
    for (const record of this.records) {
      const { parents, keys } = record;
      for (const item of parents?.linesOf(isUnreliable ? 'all' : 'irregular') ?? []) lines.add(items.lineOf(item));
      this.#matching.get(record)?.filtered.each((item, low, high) => {
        if (isUnreliable || keys.has(low, high)) lines.add(items.lineOf(item));
      });
    }
    return lines;
  }

  /** Call it once, with the lines that are merged after all. Their rows no longer count as filtered out. */
  giveBack(lines: LineSet): void {
    for (const matching of lines.size > 0 ? this.#matching.values() : [])
      matching.filtered.each((item) => {
        if (lines.has(this.job.items.lineOf(item))) matching.count--;
      });
  }

  /** For a record that no other refers to: how many of its rows were filtered out. */
  countFiltered(record: StreamedRecord): number {
    return this.#matchingOf(record).count;
  }

  close(): void {
    for (const { hashes, filtered } of this.#matching.values()) {
      hashes.close();
      filtered.close();
    }
  }

  #matchingOf(record: StreamedRecord): Matching {
    return this.#matching.get(record) as Matching;
  }

  #resolve(batch: Batch): Batch {
    return this.records.map((record, r) => (record.parents ? at(batch, r) : record.resolve(at(batch, r))));
  }

  async #filterNext(waitsForScan: boolean): Promise<Batch | undefined> {
    const batch = await this.next();
    if (!batch) return undefined;
    const resolved = this.#resolve(batch);
    for (const record of this.#matching.keys()) record.listKeys(at(resolved, record.position));
    return this.#filter(batch, resolved, waitsForScan);
  }

  async #filter(batch: Batch, resolved: Batch, waitsForScan: boolean): Promise<Batch> {
    const { items } = this.job;
    const first = Math.min(...batch.flatMap(({ lines }) => lines.slice(0, 1).map((item) => items.lineOf(item))));
    /** The lines of the rows that change any record, counted from the first. */
    const changed = new LineSet();
    for (const [r, record] of this.records.entries()) {
      const rows = at(resolved, r);
      for (const row of await this.#unmatchedRows(record, rows, waitsForScan))
        changed.add(items.lineOf(at(rows.lines, row)) - first);
    }
    // Records that every row has share one list of lines.
    const keptByLines = new Map<number[], number[]>();
    return this.records.map((record, r) => {
      const rows = at(batch, r);
      const kept = keptByLines.get(rows.lines) ?? positionsOf(rows.lines, changed, first, items);
      keptByLines.set(rows.lines, kept);
      if (!record.parents) this.#logFiltered(record, rows, kept);
      return copyRows(pickRows(rows, kept));
    });
  }

  #logFiltered(record: StreamedRecord, rows: RecordRows, kept: number[]): void {
    const matching = this.#matchingOf(record);
    matching.filtered.addAllBut(rows.lines, record.keys.hashes(record.keyOf(rows), rows.lines.length), kept);
    matching.count += rows.lines.length - kept.length;
  }

  async #unmatchedRows(record: StreamedRecord, rows: RecordRows, waitsForScan: boolean): Promise<number[]> {
    const { parents, keys, layout } = record;
    const { lines } = rows;
    if (keys.isUnreliable) return [...lines.keys()];
    const positions: number[] = [];
    if (parents) {
      for (let row = 0; row < lines.length; row++) if (!parents.isUnchanged(lines[row] as number)) positions.push(row);
      return positions;
    }
    const { hashes } = this.#matchingOf(record);
    const halves = hashes.hashesOf(rows);
    let unmatched = hashes.takeMatches(halves);
    // If most rows remain, the scan has probably not reached their records yet.
    while (waitsForScan && this.#isScanning && unmatched.length * 2 > lines.length) {
      await new Promise<void>((resolve) => {
        this.#onScanProgress = resolve;
      });
      unmatched = hashes.takeMatches(halves, unmatched);
    }
    return this.#partitions.withFirstRows(layout.spec, rows, unmatched);
  }
}
