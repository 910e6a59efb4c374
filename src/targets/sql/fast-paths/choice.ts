// Chooses the fast paths that fit a job, by its settings, its tables and a sample of its first rows.
import { at } from '../../../core/lists.js';
import type { MergeJob, RecordBatch, RereadableFile } from '../../merge.js';
import { detectUnnormalizedKey, isEmpty, isEmptyBeforeLock } from '../compare/diff.js';
import { SMALL_SHARE } from '../journal/new-values.js';
import type { Session } from '../session.js';
import type { StagingLayout } from '../stage/layout.js';
import { hasIdsToSpare } from '../write/counters.js';
import { canChunk, canFilter, canStream } from './conditions.js';
import { supportsJob } from './registry.js';
import { hasMoreRecords, sample } from './sample.js';
import type { StreamedRecord } from './streamed-record.js';

/** Reading a record costs about a third of what staging and comparing a row does. */
const MAX_RECORDS_PER_ROW = 2;
/** A table of this size is quick to read, however short the file is. */
const FEW_RECORDS = 1000;
/** A lookup's table is kept in memory, at about 30 bytes a record. */
const MAX_LOOKUP_RECORDS = 2_000_000;
/** The filter pays if at least this share of the rows is unchanged. */
const MIN_UNCHANGED = 0.25;

export type StreamedJob = MergeJob & { file: RereadableFile };

export interface Choice {
  filters: boolean;
  /** These two matter only for a merge in chunks. */
  loadsDirectly: boolean;
  writesFew: boolean;
}

export class FastPathChooser {
  readonly #withEmptyTable = new Set<StreamedRecord>();

  private constructor(
    readonly job: StreamedJob,
    readonly session: Session,
    readonly layouts: StagingLayout[],
    readonly allowed: { filter: boolean; chunks: boolean },
  ) {}

  /** Returns nothing if no fast path can fit. It only reads, and needs no lock. */
  static async open(
    job: MergeJob,
    session: Session,
    layoutOf: (record: number) => StagingLayout,
  ): Promise<FastPathChooser | undefined> {
    const { file } = job;
    let [filter, chunks] = [supportsJob('unchanged_row_filter', job), supportsJob('chunked_merge', job)];
    if (!file || !(filter || chunks)) return undefined;
    const layouts = job.records.map((_, r) => layoutOf(r));
    if (!canStream(layouts, job)) return undefined;
    const lastTable = at(layouts, layouts.length - 1).table;
    filter &&= canFilter(layouts, job) && !(await isEmptyBeforeLock(lastTable, session));
    chunks &&= canChunk(layouts, job);
    return filter || chunks ? new FastPathChooser({ ...job, file }, session, layouts, { filter, chunks }) : undefined;
  }

  /** Has the records read their lookups and parents, and number the first rows. Returns nothing if keys cannot be compared in Node. */
  async choose(records: StreamedRecord[], head: RecordBatch[]): Promise<Choice | undefined> {
    const { job, session } = this;
    for (const record of records) {
      if (await isEmpty(record.layout.table, session)) this.#withEmptyTable.add(record);
      else if ((await detectUnnormalizedKey(record.layout, session)).length > 0) return undefined;
    }
    const maxRecords = Math.max(job.file.expectedRows * MAX_RECORDS_PER_ROW, FEW_RECORDS);
    let hasAnswers = true;
    for (const record of records)
      hasAnswers = (await record.readLookups(session, Math.min(maxRecords, MAX_LOOKUP_RECORDS))) && hasAnswers;
    const { areNew, unchangedShare } = await this.#sampleHead(records, head, maxRecords);
    if (records.some(({ keys }) => keys.isUnreliable)) return undefined;
    const filters = this.allowed.filter && hasAnswers && unchangedShare >= MIN_UNCHANGED;
    return {
      filters,
      loadsDirectly: !filters && areNew && hasAnswers && supportsJob('direct_load', job),
      writesFew: filters && 1 - unchangedShare <= SMALL_SHARE,
    };
  }

  /** Call it after `choose`. */
  async canWriteInChunks(records: StreamedRecord[], { filters }: Choice): Promise<boolean> {
    if (!this.allowed.chunks) return false;
    for (const record of records) {
      const { key, keyIsUnique, keyIsIndexed, spec, table } = record.layout;
      const hasRecords = !this.#withEmptyTable.has(record);
      const findsMissing = filters && spec.retire?.within.length === 0;
      if (spec.retire && !findsMissing && hasRecords) return false;
      if (key.length > 0 && !(keyIsUnique && keyIsIndexed) && hasRecords) return false;
      if (!(await hasIdsToSpare(this.session, table, this.job.file.expectedRows))) return false;
    }
    return true;
  }

  /** Reads the parents' tables, numbers the first rows, and tells from those what the file probably does. */
  async #sampleHead(records: StreamedRecord[], batches: RecordBatch[], maxRecords: number) {
    const { session } = this;
    let [areNew, unchangedShare] = [true, 1];
    for (const record of records) {
      const { layout, parents, position } = record;
      const canMatch = !this.#withEmptyTable.has(record) && layout.key.length > 0 && layout.keyIsIndexed;
      const isReadable = async () =>
        canFilter([layout], this.job) && !(await hasMoreRecords(session, layout, maxRecords));
      const readsParents = parents && canMatch && (await isReadable());
      if (readsParents) {
        await record.readParents(session);
        record.openKeyJournal(this.job.journal);
      }
      const head = batches.map((batch) => at(batch.records ?? [], position));
      for (const rows of head) record.identify(rows);
      const resolved = head.map((rows) => record.resolve(rows));
      const { size, found, equal } = canMatch
        ? await sample(session, layout, resolved)
        : { size: 1, found: 0, equal: 0 };
      areNew &&= found === (readsParents ? equal : 0);
      const share = parents || size === 0 ? 1 : equal / size;
      const mayFilter = parents ? readsParents : share >= MIN_UNCHANGED && (await isReadable());
      unchangedShare = mayFilter ? Math.min(unchangedShare, share) : 0;
    }
    return { areNew, unchangedShare };
  }
}
