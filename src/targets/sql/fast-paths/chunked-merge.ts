// Writes the rows in chunks, so that the database works while the rest of the file is read.
import { LineSet } from '../../../core/line-set.js';
import { at } from '../../../core/lists.js';
import type { Journal, ManifestRecord } from '../../journal.js';
import type { RecordBatch, RowFailure } from '../../merge.js';
import type { RecordCounts } from '../../outcomes.js';
import { type KeptValues, newValuesOf } from '../journal/new-values.js';
import { manifestRecord } from '../journal/recorder.js';
import type { Pass, PassContext } from '../pass.js';
import type { RetireContext, RetirePass } from '../retire/retire-pass.js';
import type { WorkTables } from '../work-tables.js';
import { type Batch, BatchQueue } from './batch-queue.js';
import type { Choice } from './choice.js';
import { Chunk } from './chunk.js';
import { ChunkJournal } from './chunk-journal.js';
import { CHUNK_LIMITS, isPartOfFile, isWorthPass, type ReadProgress } from './chunk-limits.js';
import { judgesItself } from './conditions.js';
import { DirectLoad } from './direct-load.js';
import { NeedsFullMerge } from './speculative-write.js';
import type { StreamedRecord } from './streamed-record.js';

/** The rows that are left to write. */
export interface RemainingRows {
  take(): Promise<Batch | undefined>;
  reread(lines: LineSet): AsyncIterable<RecordBatch>;
  progress(): ReadProgress;
  /** Called after the last row, while the connection is free. */
  finish(): Promise<RetireContext | undefined>;
}

/** New rows are loaded directly. Any others are merged by ordinary passes, each over its own rows. */
export class ChunkedMerge {
  readonly counts: RecordCounts[];
  readonly entries: ManifestRecord[];
  /** These are to be reported only if no chunk is rolled back. */
  readonly failures: RowFailure[] = [];
  readonly failedItems = new LineSet();
  retiring: RetirePass | undefined;
  hasRunPasses = false;
  readonly #journal: ChunkJournal;
  readonly #keptValues: KeptValues[];
  readonly #directLoad: DirectLoad | undefined;
  /** Whether the next rows are likely to be new and valid. */
  #expectsInserts = true;
  /** Whether the table is likely to accept them with no check before. */
  #expectsValidRows = true;
  #hasFinished = false;
  #readAtLastPass = 0;

  constructor(
    readonly context: PassContext,
    readonly work: WorkTables,
    readonly records: StreamedRecord[],
    { loadsDirectly, writesFew }: Choice,
  ) {
    const { job } = context;
    this.#journal = new ChunkJournal(job.journal as Journal, records.length);
    this.#keptValues = records.map(({ layout }) => newValuesOf(layout, writesFew));
    this.counts = records.map(() => ({ inserted: 0, updated: 0, unchanged: 0 }));
    this.entries = records.map(({ layout }, r) => manifestRecord(layout, r, []));
    if (loadsDirectly) this.#directLoad = DirectLoad.open(job, work, records, this.#keptValues);
  }

  get hasLoadedDirectly(): boolean {
    return this.#directLoad?.counts.some(Boolean) ?? false;
  }

  async write(rows: RemainingRows): Promise<void> {
    try {
      await this.work.session.assumeCachedTables?.();
      await this.work.session.checkDeferred?.();
      const queue = new BatchQueue(() => rows.take());
      while (!this.#hasFinished) {
        const refused = this.#expectsInserts ? await this.#directLoad?.write(queue, this.#journal) : undefined;
        await this.#mergeChunk(rows, queue, refused);
      }
    } finally {
      this.#journal.end();
    }
    for (const [r, entry] of this.entries.entries()) {
      at(this.counts, r).inserted += this.#directLoad?.counts[r] ?? 0;
      entry.rowHashes = this.#directLoad?.journals[r]?.hashedFields;
      if (entry.identity.length > 0) entry.newValues = at(this.#keptValues, r).manifest;
    }
  }

  /** Merges the rows up to the next part of the file, after those that a direct load has left. */
  async #mergeChunk(rows: RemainingRows, queue: BatchQueue, refused: LineSet | undefined): Promise<void> {
    const { context, records, work } = this;
    const { blockCells, waitingCells } = CHUNK_LIMITS;
    const chunk = new Chunk(context.job, work, records, (failure) => this.failures.push(failure));
    const load = (block: Batch[]) => {
      const own = records.map((_, r) => block.map((batch) => at(batch, r)));
      for (const [r, record] of records.entries()) {
        const lines = record.parents ? at(own, r).map((each) => each.lines) : [];
        for (const piece of record.repeatedParents(lines)) this.#journal.append(`twins-${r}`, piece);
      }
      const unmerged = records.map((record, r) => at(own, r).map((each) => record.unmergedRows(each)));
      return chunk.load(unmerged.map((batches) => batches.filter(({ lines }) => lines.length > 0)));
    };
    if (refused?.size) {
      const again = rows.reread(refused)[Symbol.asyncIterator]();
      const batches = new BatchQueue(async () => (await again.next()).value?.records);
      while (!batches.isDone) {
        await batches.fill(blockCells);
        await batches.during(load(batches.take()), blockCells);
      }
    }

    // The rows that wait are loaded even if they are none, since a server may end a transaction that stays idle.
    for (let isDue = false, loadedUpTo = this.#readAtLastPass; !isDue; ) {
      await queue.fill(blockCells, () => isPartOfFile(rows.progress(), loadedUpTo));
      const progress = rows.progress();
      [loadedUpTo, this.#hasFinished] = [progress.read, queue.isAtEnd];
      await queue.during(load(queue.take()), blockCells);
      isDue = this.#hasFinished || isWorthPass(progress, this.#readAtLastPass, chunk.rowCount);
      if (isDue) this.#readAtLastPass = progress.read;
    }

    const retiring = this.#hasFinished ? await rows.finish() : undefined;
    const job = { ...context.job, journal: this.#journal, beforeWrite() {} };
    const databaseJudges =
      this.#expectsValidRows && !refused && !retiring && records.every(({ layout }) => judgesItself(layout, job));
    const merging = chunk.merge(
      { ...context, job, retiring, databaseJudges, keptValues: this.#keptValues },
      (pass) => this.#addPass(pass, chunk),
      () => this.#journal.dropChunk(),
    );
    await queue.during(merging, waitingCells);
    this.#journal.keepChunk();
  }

  #addPass(pass: Pass, { failedRows }: Chunk): void {
    this.hasRunPasses = true;
    this.retiring = pass.retiring;
    for (const item of failedRows.lines) this.failedItems.add(item);
    this.#expectsInserts = failedRows.lines.length === 0;
    // After a pass with checks, only one with no failure shows that they were needless.
    this.#expectsValidRows = Boolean(pass.context.databaseJudges) || this.#expectsInserts;
    for (const [r, { summary, entry }] of pass.records) {
      const known = at(this.entries, r);
      if (entry?.identity.length !== known.identity.length) throw new NeedsFullMerge();
      for (const outcome of ['inserted', 'updated', 'unchanged'] as const)
        at(this.counts, r)[outcome] += summary[outcome];
      this.#expectsInserts &&= summary.updated + summary.unchanged === 0;
      // A chunk that updated nothing names no fields, and all the others name the same.
      if (known.fields.length === 0) this.entries[r] = entry;
    }
  }
}
