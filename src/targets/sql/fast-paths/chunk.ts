import { at } from '../../../core/lists.js';
import type { MergeJob, RecordRows, RowFailure } from '../../merge.js';
import { FailedRows } from '../constraints/failed-rows.js';
import { Pass, type PassContext } from '../pass.js';
import { StagingLayout } from '../stage/layout.js';
import { StagedRecords } from '../stage/staged-records.js';
import { LINE, type WorkTable, type WorkTables } from '../work-tables.js';
import { isCopyable } from './record-index.js';
import { NeedsFullMerge } from './speculative-write.js';
import type { StreamedRecord } from './streamed-record.js';

/** A record's failed rows can make the records before it start over, once for each record at most in the usual case. */
const MAX_PASSES = 8;

/** Ends a pass in which a row has failed after something was written for it, or which needs the checks after all. */
class StartOver extends Error {}

/** Some of a file's rows in work tables of their own, which an ordinary pass merges. */
export class Chunk {
  readonly failedRows: FailedRows;
  readonly #staged = new Map<number, StagedRecords>();

  constructor(
    readonly job: MergeJob,
    readonly work: WorkTables,
    readonly records: StreamedRecord[],
    onFailure: (failure: RowFailure) => void,
  ) {
    this.failedRows = new FailedRows(onFailure, job.items);
  }

  /** How many rows have been loaded, for all records together. */
  get rowCount(): number {
    return [...this.#staged.values()].reduce((sum, { lines }) => sum + lines.size, 0);
  }

  /** Takes each record's rows. With none, it only keeps the transaction from being idle. */
  async load(rows: RecordRows[][]): Promise<void> {
    if (rows.every(({ length }) => length === 0)) return void (await this.work.session.each('SELECT 1', () => {}));
    await this.#open();
    for (const [r, staged] of this.#staged) {
      const batches = at(rows, r);
      if (batches.length > 0) await staged.load(batches.map((each) => staged.toLoadBatch(each)));
    }
  }

  /** Writes the rows, and gives the pass to `onMerged` before its work tables are dropped. */
  async merge(context: PassContext, onMerged: (pass: Pass) => void, onStartOver: () => void): Promise<void> {
    const { work } = this;
    if (this.#staged.size === 0 && !context.retiring) return;
    await this.#open();
    const steps = [...this.#staged].flatMap(([r, { lines }]) => (lines.size > 0 || context.retiring ? r : []));
    const job = { ...context.job, script: { ...context.job.script, import: steps } };
    const stagedRecordsOf = async (r: number) => this.#staged.get(r) as StagedRecords;
    let { databaseJudges } = context;
    const runPass = async () => {
      const pass = new Pass({ ...context, job, stagedRecordsOf, databaseJudges });
      const restartReason = await pass.run();
      // A row that has lost a conflict, or that depends on another, may fare otherwise among all the file's rows.
      const hasRelations =
        this.failedRows.unreported.length > 0 ||
        [...pass.records.values()].some(({ comparison }) => comparison.ordering?.hasDependencies);
      const isRefused = restartReason && restartReason !== 'outdated';
      if (hasRelations || (isRefused && !databaseJudges)) throw new NeedsFullMerge();
      if (isRefused) databaseJudges = false;
      if (restartReason) throw new StartOver();
      return pass;
    };
    await work.withCleanup(async () => {
      for (const r of steps) await this.#staged.get(r)?.finish();
      for (let passes = 1; ; passes++) {
        try {
          const pass = await work.attempt(runPass);
          for (const [r, { links }] of pass.records) if (links) await this.#readIds(at(this.records, r), links);
          return onMerged(pass);
        } catch (error) {
          if (!(error instanceof StartOver) || passes === MAX_PASSES || context.retiring) throw error;
          onStartOver();
        }
      }
    });
    await work.drop(...[...this.#staged.values()].map(({ table }) => table));
  }

  async #open(): Promise<void> {
    for (const { layout, position, parents } of this.records.slice(this.#staged.size)) {
      const own = chunkLayoutOf(layout, this.job);
      const staged = new StagedRecords(own, this.work, this.failedRows, this.#staged, parents !== undefined);
      staged.hasDistinctKeys = !parents;
      await staged.open();
      this.#staged.set(position, staged);
    }
  }

  async #readIds({ parents, referenced, layout }: StreamedRecord, links: WorkTable): Promise<void> {
    if (!parents || !referenced) return;
    let hasAll = true;
    await this.work.session.each(
      `SELECT ${LINE}, ${layout.dialect.exactText(referenced.sql, referenced)} FROM ${links.sql}`,
      ([line, id]) => {
        if (isCopyable(id, referenced)) parents.setMerged(Number(line), id);
        else hasAll = false;
      },
    );
    if (!hasAll) throw new NeedsFullMerge();
  }
}

/** All chunks share one manifest, so each must journal the same fields, whichever values its rows have. */
function chunkLayoutOf({ spec, dialect }: StagingLayout, job: MergeJob): StagingLayout {
  const layout = new StagingLayout(spec, job.clearsAndBlanks, dialect);
  for (const { seen } of layout.slots) seen.value = true;
  layout.storedKeysAreNormalized = true;
  return layout;
}
