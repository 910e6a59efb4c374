// Merges what a sieve leaves a part at a time, so that the database writes while the rest of the file is read.
import { setImmediate } from 'node:timers/promises';
import type { Journal, JournalPart, ManifestRecord, PartWriter } from '../../journal.js';
import type { MergeJob, RecordCounts, RecordRows, RowFailure } from '../../target.js';
import { FailedRows } from '../constraints/failed-rows.js';
import { breakableConstraints } from '../constraints/relations.js';
import { Pass, type PassContext } from '../pass.js';
import { isFoundByKey } from '../resolve/links.js';
import { StagingLayout } from '../stage/layout.js';
import { StagedRecords } from '../stage/staged-records.js';
import { hasIdsToSpare } from '../write/counters.js';
import type { BufferedBatches } from './buffered-batches.js';
import { NeedsFullMerge, type SpeculativeResult, writeSpeculatively } from './speculative-write.js';
import type { UnchangedRowFilter } from './unchanged-row-filter.js';

/** Each has its own work tables, and PostgreSQL keeps a lock for each of those until the commit. */
const MOST_INSTALMENTS = 16;
const MOST_WAITING_CELLS = 200_000;

/** Whether what becomes of a row cannot depend on any row with another key. */
function rowsStandAlone(shape: StagingLayout): boolean {
  const { table, slots, key } = shape;
  return (
    table.writeTimeChecks.length === 0 &&
    table.foreignKeys.every((link) => link.table !== table.sql) &&
    breakableConstraints(shape).uniques.length === 0 &&
    !slots.some(({ column }) => column.counter || column.stamp) &&
    !key.some(({ column }) => column.generatedId)
  );
}

/** Lets each instalment add to the parts that the first began. */
class RunningJournal implements Journal {
  readonly #parts = new Map<JournalPart, PartWriter>();

  constructor(readonly journal: Journal) {}

  open(part: JournalPart): PartWriter {
    const writer = this.#parts.get(part) ?? this.journal.open(part);
    this.#parts.set(part, writer);
    return { write: (chunk) => writer.write(chunk), end() {} };
  }

  end(): void {
    for (const writer of this.#parts.values()) writer.end();
  }
}

/** Each instalment is an ordinary pass over its own rows. Together they stand only if no key comes twice in the file. */
export class ChunkedMerge {
  readonly #counts: RecordCounts = { inserted: 0, updated: 0, unchanged: 0 };
  /** Nobody hears of them unless the whole stands. */
  readonly #failures: RowFailure[] = [];
  readonly #journal: RunningJournal;
  #entry: ManifestRecord | undefined;
  /** Has the rows of the coming instalment that have been loaded. */
  #coming: StagedRecords | undefined;

  private constructor(
    readonly setting: PassContext,
    readonly sieve: UnchangedRowFilter,
    journal: Journal,
  ) {
    this.#journal = new RunningJournal(journal);
  }

  /** `left` has the rows that the sieve leaves. */
  static async write(
    setting: PassContext,
    sieve: UnchangedRowFilter,
    left: BufferedBatches,
  ): Promise<SpeculativeResult | undefined> {
    const { journal } = setting.job;
    if (!journal || sieve.scan !== 'done') return undefined;
    const instalments = new ChunkedMerge(setting, sieve, journal);
    const watcher = instalments.#newIntake();
    const { layout: shape, work } = watcher;
    if (!rowsStandAlone(shape) || !isFoundByKey(shape)) return undefined;
    if (!(await hasIdsToSpare(work.session, shape.table, sieve.early.expectedRows()))) return undefined;

    sieve.early.onWrite();
    const written = await writeSpeculatively(work, left, () => instalments.#writeAll(left, watcher)).finally(() =>
      instalments.#journal.end(),
    );
    if (written) instalments.#failures.forEach(setting.job.onFailure);
    return written;
  }

  async #writeAll(left: BufferedBatches, watcher: StagedRecords): Promise<SpeculativeResult> {
    const { sieve } = this;
    await watcher.work.session.assumeCachedTables?.();
    let waiting: RecordRows[] = [];
    let cells = 0;
    /** How many rows had been spared or left when the last instalment began. */
    let covered = 0;
    let writing = Promise.resolve();
    let isBusy = false;
    try {
      for (let rows = await left.take(); rows; rows = await left.take()) {
        watcher.toLoadBatch(rows);
        if (watcher.stage.repeats !== 'none' || !sieve.intake.hasReliableKeyHashes) throw new NeedsFullMerge();
        waiting.push(rows);
        cells += (rows.lines.length + 1) * rows.fields.length;
        // The database's answers are heard only when the event loop gets a turn.
        if (isBusy) await (cells < MOST_WAITING_CELLS ? setImmediate() : writing);
        const sifted = sieve.spared + watcher.lines.size;
        const isDue = (sifted - covered) * MOST_INSTALMENTS >= sieve.early.expectedRows();
        if (isBusy || !(isDue || cells >= MOST_WAITING_CELLS)) continue;
        await writing;
        isBusy = true;
        writing = this.#send(waiting, isDue).finally(() => {
          isBusy = false;
        });
        // It is awaited before the next one. Until then, a failure must not count as unhandled.
        writing.catch(() => {});
        [waiting, cells, covered] = [[], 0, isDue ? sifted : covered];
      }
      if (sieve.sharingKeysWith(watcher).size > 0) throw new NeedsFullMerge();
    } finally {
      await writing;
    }
    await this.#send(waiting, true);
    this.#counts.unchanged += sieve.spared;
    return { counts: this.#counts, entry: { ...(this.#entry as ManifestRecord), listsKeys: true } };
  }

  /** It loads even no rows, since a server may end a transaction that stays idle. */
  async #send(batches: RecordRows[], isDue: boolean): Promise<void> {
    const intake = this.#coming ?? this.#newIntake();
    if (!this.#coming) await intake.open();
    this.#coming = intake;
    await intake.load(batches.map((rows) => intake.toLoadBatch(rows)));
    if (!isDue || (this.#entry && intake.lines.size === 0)) return;
    this.#coming = undefined;
    await this.#merge(intake);
    await intake.work.drop(intake.table);
  }

  async #merge(intake: StagedRecords): Promise<void> {
    intake.keyList = this.sieve.intake.keyList;
    await intake.work.withCleanup(async () => {
      await intake.finish();
      const job: MergeJob = { ...this.setting.job, journal: this.#journal, beforeWrite() {} };
      const pass = new Pass({ ...this.setting, job, isChunk: true, stagedRecordsOf: async () => intake });
      const setback = await pass.run();
      const { summary, entry } = pass.records.get(0) ?? {};
      if (setback || !summary || !entry?.unchangedByKey) throw new NeedsFullMerge();
      intake.failedRows.confirm();
      for (const kind of ['inserted', 'updated', 'unchanged'] as const) this.#counts[kind] += summary[kind];
      // One that updated nothing names no fields, and all the others name the same.
      if (!this.#entry?.fields.length) this.#entry = entry;
    });
  }

  #newIntake(): StagedRecords {
    const { layout: shape, work } = this.sieve.intake;
    const own = new StagingLayout(shape.spec, this.setting.job.clearsAndBlanks, shape.dialect);
    for (const { seen } of own.slots) seen.value = true;
    return new StagedRecords(own, work, new FailedRows((failure) => this.#failures.push(failure)), new Map(), false);
  }
}
