// Takes a long file's rows through the fast paths. What they cannot write goes to the full merge.
import { LineSet } from '../../../core/line-set.js';
import { at } from '../../../core/lists.js';
import type { MergeJob, RecordBatch, RecordRows } from '../../merge.js';
import type { PassContext } from '../pass.js';
import { referencedColumns } from '../resolve/record-dependencies.js';
import { selectNumbers } from '../session.js';
import type { StagingLayout } from '../stage/layout.js';
import type { WorkTable, WorkTables } from '../work-tables.js';
import { awaitInserts, layoutOfNonUniqueKey } from '../write/concurrent-inserts.js';
import { FastPathChooser, type StreamedJob } from './choice.js';
import { ChunkedMerge } from './chunked-merge.js';
import { LastChunkRetiring, type PrepareRetiring } from './last-chunk-retiring.js';
import type { ReadAhead } from './read-ahead.js';
import { type FastPathName, namesOfTaken } from './registry.js';
import { NeedsFullMerge, writeSpeculatively } from './speculative-write.js';
import { StreamedRecord } from './streamed-record.js';
import { UnchangedRowFilter } from './unchanged-row-filter.js';

export class StreamedMerge {
  readonly job: StreamedJob;
  /** Present once it has written all the rows. */
  written: ChunkedMerge | undefined;
  readonly #records: StreamedRecord[] = [];
  #filter: UnchangedRowFilter | undefined;
  /** The lines of the rows that have passed the filter. */
  readonly #passed = new LineSet();
  #read = 0;
  #hasTakenRows = false;
  /** Kept, so that it is thrown again after a speculative write has caught it. */
  #readError: { error: unknown } | undefined;

  private constructor(
    readonly chooser: FastPathChooser,
    readonly work: WorkTables,
    readonly batches: ReadAhead,
  ) {
    this.job = chooser.job;
    for (const [r, layout] of chooser.layouts.entries())
      this.#records.push(new StreamedRecord(r, layout, this.#records, referencedColumns(r, this.job)[0]));
  }

  /** Returns nothing if no fast path can fit. It only reads. */
  static async find(
    job: MergeJob,
    work: WorkTables,
    layoutOf: (record: number) => StagingLayout,
    batches: ReadAhead,
  ): Promise<StreamedMerge | undefined> {
    const chooser = await FastPathChooser.open(job, work.session, layoutOf);
    return chooser && new StreamedMerge(chooser, work, batches);
  }

  /** If not, the full merge can read the file as if nothing had been tried. */
  get hasTakenRows(): boolean {
    return this.#hasTakenRows;
  }

  /** Whether a record's journal has the part `keys`. */
  listsKeys(position: number): boolean {
    return at(this.#records, position).listsKeys;
  }

  get isFiltered(): boolean {
    return this.#filter !== undefined;
  }

  get fastPaths(): FastPathName[] {
    return namesOfTaken({
      unchanged_row_filter: this.#filter && !this.#records.some(({ keys }) => keys.isUnreliable),
      direct_load: this.written?.hasLoadedDirectly,
      chunked_merge: this.written?.hasRunPasses,
    });
  }

  /** In an import, it needs the tables' locks. Returns whether it has written all the rows. If not, call `stage`. */
  async run(context: PassContext, prepareRetiring: PrepareRetiring): Promise<boolean> {
    const { job, work, chooser } = this;
    const records = this.#records;
    const choice = await chooser.choose(records, this.batches.head);
    if (!choice) return false;
    if (choice.filters) {
      this.#filter = new UnchangedRowFilter(job, records, () => this.#next());
      await this.#filter.scan(work.session, job.file.expectedRows * 1.05);
    } else for (const { keys, parents } of records) if (!parents) keys.expect(job.file.expectedRows);

    if (!(await chooser.canWriteInChunks(records, choice))) return false;
    const merge = new ChunkedMerge(context, work, records, choice);
    const storedHashes = this.#filter?.storedHashes;
    const retires = storedHashes && job.records.some(({ retire }) => retire);
    const retiring = retires ? new LastChunkRetiring(job, storedHashes, prepareRetiring) : undefined;
    const isWritten = await writeSpeculatively(work, () => this.#writeInChunks(merge, retiring)).finally(() =>
      retiring?.close(),
    );
    if (this.#readError) throw this.#readError.error;
    if (!isWritten) return false;
    this.written = merge;
    for (const record of records) record.endKeyJournal();
    merge.failures.forEach(job.onFailure);
    return true;
  }

  /**
   * Gives `load` the rows for the full merge. It may be called a second time, with more rows in place of the first.
   * Returns the keys of the only records that can be missing, if those are known.
   */
  async stage(load: (batches: AsyncIterable<RecordBatch>) => Promise<void>): Promise<WorkTable | undefined> {
    const { file } = this.job;
    const [taken, take] = [this.#passed, () => this.#take()];
    async function* remaining(): AsyncGenerator<RecordBatch> {
      if (taken.size > 0) yield* file.reread(taken);
      for (let records = await take(); records; records = await take()) yield { records };
    }
    await load(remaining());
    for (const record of this.#records) record.endKeyJournal();
    const filter = this.#filter;
    if (!filter) return undefined;
    const restaged = filter.linesSharingKeys();
    filter.giveBack(restaged);
    const before = this.#passed.size;
    for (const line of restaged) this.#passed.add(line);
    // Rows with one key are merged in the order of the file.
    if (this.#passed.size > before) await load(file.reread(this.#passed));
    return filter.storedHashes.unmatchedKeys(this.work).finally(() => filter.storedHashes.close());
  }

  /** How many of a record's unchanged records the database has not counted, because it never got their rows. */
  countUnchanged(position: number, hasFailed: (item: number) => boolean): number {
    const record = at(this.#records, position);
    if (!record.parents) return this.#filter?.countFiltered(record) ?? 0;
    if (this.written?.failedItems.size === 0) return record.parents.unchangedCount;
    const isStaged = (item: number) => !this.written && this.#passed.has(this.job.items.lineOf(item));
    return record.parents.countUnchanged((item) => !hasFailed(item), isStaged);
  }

  close(): void {
    this.#filter?.close();
  }

  async #writeInChunks(merge: ChunkedMerge, retiring: LastChunkRetiring | undefined): Promise<void> {
    const { work } = this;
    const { session } = work;
    for (const { layout } of session.dialect.capabilities.reusesIds ? this.#records : [])
      await merge.context.subscriptionsOf(layout.table).removeOrphans();
    await merge.write({
      take: async () => {
        const batch = await this.#take();
        if (this.#records.some(({ hasIrregularKeys }) => hasIrregularKeys)) throw new NeedsFullMerge();
        if (batch) retiring?.add(at(batch, 0));
        return batch;
      },
      reread: (lines) => this.job.file.reread(lines),
      progress: () => ({ read: this.#read, expected: this.job.file.expectedRows }),
      finish: async () => {
        if (this.#filter?.linesSharingKeys().size) throw new NeedsFullMerge();
        return retiring?.prepare(work);
      },
    });
    for (const record of this.#records) await this.#checkCounts(record, merge);
  }

  async #checkCounts({ layout, position, parents, takenCount }: StreamedRecord, merge: ChunkedMerge): Promise<void> {
    const { session } = this.work;
    const { inserted, updated, unchanged } = at(merge.counts, position);
    if (!parents && inserted + updated + unchanged + merge.failedItems.size < takenCount)
      throw new RangeError(`The chunks of ${layout.spec.name} do not account for all its rows`);
    if (!layoutOfNonUniqueKey(layout, session)) return;
    // Such a table was empty, so any other record is the application's, and may have one of the file's keys.
    await awaitInserts(layout, session);
    const [count] = await selectNumbers(session, `SELECT COUNT(*) FROM ${layout.table.sql}`);
    if (count !== inserted) throw new NeedsFullMerge();
  }

  async #next(): Promise<RecordRows[] | undefined> {
    this.#hasTakenRows = true;
    const isIdentified = this.batches.head.length > 0;
    const batch = (await this.batches.next())?.records;
    if (!batch) return undefined;
    if (!isIdentified) for (const record of this.#records) record.identify(at(batch, record.position));
    this.#read += Math.max(...batch.map(({ lines }) => lines.length));
    return batch;
  }

  /** The next batch's rows that have passed the filter. */
  async #take(): Promise<RecordRows[] | undefined> {
    const batch = await (this.#filter?.take() ?? this.#next()).catch((error: unknown) => {
      this.#readError = { error };
      throw error;
    });
    for (const [r, rows] of batch?.entries() ?? []) {
      at(this.#records, r).addTaken(rows);
      for (const item of rows.lines) this.#passed.add(this.job.items.lineOf(item));
    }
    return batch;
  }
}
