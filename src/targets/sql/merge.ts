import { at } from '../../lists.js';
import { Stop } from '../../problems.js';
import type { Change, Merge, MergeJob, RecordBatch, RecordSummary } from '../target.js';
import { RecordMerge } from './record-merge.js';
import type { SqlTable } from './schema.js';
import type { LoadBatch, Refusal } from './session.js';
import { Shape } from './shape.js';
import { Stage } from './stage.js';
import { Verdicts } from './verdicts.js';
import { LINE, type WorkTables } from './work.js';
import { MAX_REFUSALS, refusalOf, type Writer } from './writer.js';

/** How often the application may change the same records between a comparison and its write. */
const MAX_RESTARTS = 10;
/** How often a failure may uncover another, as when the rows of one key fail one after the other. */
export const MAX_ROUNDS = 200;

/** Ends a search for refused rows, so that what it wrote is taken back. */
class Searched extends Error {}

/** The one merge for every SQL database. It keeps a job's records in step: a row that fails in one leaves all. */
export class SqlMerge implements Merge {
  readonly #verdicts: Verdicts;
  readonly #unforeseen = new Set<string>();
  readonly #records: RecordMerge[] = [];
  #refusals = 0;
  #rounds = 0;

  constructor(
    readonly job: MergeJob,
    readonly work: WorkTables,
    /** Makes a table that was only drafted. */
    readonly create: (table: SqlTable) => Promise<void>,
  ) {
    this.#verdicts = new Verdicts(job.onFailure);
  }

  async stage(batches: AsyncIterable<RecordBatch>): Promise<void> {
    const { job, work } = this;
    for (const spec of job.records) {
      const shape = new Shape(spec, job.clearsAndBlanks, work.session.dialect);
      const context = { shape, work, verdicts: this.#verdicts, unforeseen: this.#unforeseen, repeats: undefined };
      this.#records.push(new RecordMerge(context, await Stage.create(shape, work), job.allow));
      for (const item of shape.table.unforeseeable) this.#unforeseen.add(item);
    }
    const stages = this.#records.map((record) => record.stage);
    const layOut = ({ lines, records }: RecordBatch, r: number) => at(stages, r).layOut(lines, at(records, r));
    if (stages.length === 1) {
      // One unbroken load lets the database work while the next rows are read.
      const laidOut = async function* (): AsyncGenerator<LoadBatch> {
        for await (const batch of batches) yield layOut(batch, 0);
      };
      await at(stages, 0).load(laidOut());
    } else {
      for await (const batch of batches)
        for (const [r, stage] of stages.entries()) await stage.load([layOut(batch, r)]);
    }
    await this.#step((record) => record.stage.finish(this.#verdicts));
    await this.#step((record) => record.findRepeats());
  }

  async compare(): Promise<void> {
    this.#verdicts.revoke();
    await this.#step((record) => record.match());
    await this.#step((record) => record.compareRows());
    await this.#settle();
  }

  summaries(): RecordSummary[] {
    return this.#records.map((record) => record.summary);
  }

  async preview(limit: number): Promise<Change[]> {
    this.#verdicts.confirm();
    const changes: Change[] = [];
    for (const record of this.#records) changes.push(...(await record.preview(limit)));
    return changes.sort((a, b) => a.line - b.line).slice(0, limit);
  }

  unforeseen(): string[] {
    return [...this.#unforeseen];
  }

  async write(): Promise<void> {
    const { session } = this.work;
    const drafts = this.#records.map(({ context }) => context.shape.table).filter((table) => table.creation);
    for (const table of drafts) await this.create(table);
    // No trigger can be on a new table, and its making must not be committed ahead of its rows.
    const secureWork = async () => drafts.length === 0 && session.secureWork?.();
    let restarts = 0;
    for (;;) {
      const writers: Writer[] = [];
      for (const record of this.#records) writers.push(await record.writer());
      let locked = true;
      for (const writer of writers) locked &&= await writer.lock();
      await secureWork();
      const refusal = locked ? await this.#tryToWrite(writers) : undefined;
      if (locked && !refusal) return this.#verdicts.confirm();

      // A clash that was not foreseen may be with a record that the application has just written.
      if (!locked || (refusal?.kind === 'relation' && restarts === 0)) {
        if (++restarts > MAX_RESTARTS) {
          throw new Stop(
            'Records kept changing between the comparison and the write. Run the import again at a quieter time',
          );
        }
        await this.compare();
        continue;
      }
      for (const writer of writers) await writer.prepareSearch();
      await secureWork();
      const found: Map<number, Refusal>[] = [];
      await session
        .attempt(async () => {
          await session.checkDeferred?.();
          for (const writer of writers) {
            found.push(await writer.findRefused(MAX_REFUSALS - this.#refusals));
            if (found.some((refused) => refused.size > 0)) break;
          }
          throw new Searched();
        })
        .catch((error: unknown) => {
          if (!(error instanceof Searched)) throw error;
        });
      await this.#blame(at(writers, found.length - 1), at(found, found.length - 1), refusal?.message);
    }
  }

  async #tryToWrite(writers: Writer[]): Promise<Refusal | undefined> {
    const { session } = this.work;
    try {
      await session.attempt(async () => {
        for (const writer of writers) await writer.writeAll();
        await session.checkDeferred?.();
      });
      return undefined;
    } catch (error) {
      const refusal = refusalOf(session, error);
      if (!refusal) throw error;
      return refusal;
    }
  }

  async #blame(writer: Writer, refused: Map<number, Refusal>, cause: string | undefined): Promise<void> {
    if (refused.size === 0) throw new Stop(`The database refused the rows together, and none of them alone: ${cause}`);
    // A row may have been refused only for want of another that was, so those with a fault of their own go first.
    const own = new Map([...refused].filter(([, refusal]) => refusal.kind === 'row'));
    const blamed = own.size > 0 ? own : refused;
    this.#refusals += blamed.size;
    await writer.blame(blamed);
    await this.#withdrawFailed();
    await (this.#verdicts.revoke() ? this.compare() : this.#settle());
  }

  /** Folds and arranges until no more rows fail. */
  async #settle(): Promise<void> {
    this.#verdicts.provisional = true;
    let failed: boolean;
    do {
      if (++this.#rounds > MAX_ROUNDS) {
        throw new Stop(
          `Failing one row made another fail ${MAX_ROUNDS} times over, which is the limit. That happens where very many rows share a key, so check the key`,
        );
      }
      failed =
        (await this.#step((record) => record.compareGroups())) || (await this.#step((record) => record.arrange()));
    } while (failed);
    this.#verdicts.provisional = false;
    for (const record of this.#records) await record.count();
  }

  /** Runs a step for each record, and tells whether it failed any rows. */
  async #step(step: (record: RecordMerge) => Promise<void>): Promise<boolean> {
    for (const record of this.#records) {
      await step(record);
    }
    return this.#withdrawFailed();
  }

  async #withdrawFailed(): Promise<boolean> {
    const lines = this.#verdicts.takeFresh();
    if (lines.length === 0) return false;
    const failed = await this.work.fill('failed', { [LINE]: lines });
    for (const record of this.#records) await record.withdraw(failed);
    await this.work.drop(failed);
    return true;
  }
}
