import { LadingError } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import type { RowWriter, RowWriterOptions } from '../row-writer.js';
import type { Merge, MergeJob, MergeResult, RecordBatch, ResultRow } from '../target.js';
import { isEmptyBeforeLock } from './compare/diff.js';
import { FailedRows } from './constraints/failed-rows.js';
import { BufferedBatches } from './fast-paths/buffered-batches.js';
import { ChunkedMerge } from './fast-paths/chunked-merge.js';
import { loadDirectly } from './fast-paths/direct-load.js';
import { KeyJournal } from './fast-paths/key-journal.js';
import { isPlain, type SpeculativeResult } from './fast-paths/speculative-write.js';
import { UnchangedRowFilter } from './fast-paths/unchanged-row-filter.js';
import { Pass, type PassContext, type RestartReason } from './pass.js';
import { DryRun } from './plan/dry-run.js';
import { referencedColumns } from './resolve/record-dependencies.js';
import { type SqlTable, stableIdentity } from './schema.js';
import { type LoadBatch, type Session, TransactionLost } from './session.js';
import { blocksOf, sendPipelined } from './stage/blocks.js';
import { StagingLayout } from './stage/layout.js';
import { StagedRecords } from './stage/staged-records.js';
import { StagingTable } from './statements/staging-table.js';
import { StatementRunner } from './statements/statement-runner.js';
import type { SqlTarget } from './target.js';
import { Subscriptions } from './urns/subscriptions.js';
import type { WorkTables } from './work-tables.js';
import { retryOnLocks } from './write/locks.js';
import { failRefused, MAX_REFUSALS } from './write/refused-rows.js';

/** How often the application may change the same records between a comparison and its write. */
const MAX_RESTARTS = 10;
/** How often a failure may uncover another, as when the rows of one key fail one after the other. */
export const MAX_ROUNDS = 200;
const BATCHES_PER_BLOCK = 16;

/** Ends a pass, so that what it did is taken back. */
class Again extends Error {}

/**
 * The one merge for every SQL database. It loads the rows once, and then makes passes over them, each under a savepoint,
 * until one stands: no row that it wrote for has failed in a later record or been refused by the database.
 */
export class SqlMerge implements Merge {
  readonly #session: Session;
  readonly #verdicts: FailedRows;
  readonly #unforeseen = new Set<string>();
  readonly #intakes = new Map<number, StagedRecords>();
  readonly #subscriptions = new Map<string, Subscriptions>();
  #staging: StagingTable | undefined;
  #written: SpeculativeResult | undefined;
  #spent = { refusals: 0, restarts: 0, rounds: 0 };

  constructor(
    readonly job: MergeJob,
    readonly work: WorkTables,
    readonly target: SqlTarget,
  ) {
    this.#session = work.session;
    this.#verdicts = new FailedRows(job.onFailure, job.groupOf);
  }

  async stage(batches: AsyncIterable<RecordBatch>): Promise<void> {
    const { job, work } = this;
    if (job.isRowMode) await this.#session.transaction.persistSessionState?.();
    for (const { table, urn } of job.records) {
      const sqlTable = table as SqlTable;
      for (const item of sqlTable.writeTimeChecks) this.#unforeseen.add(item);
      if (!urn && !this.#session.dialect.capabilities.reusesIds) continue;
      this.#subscriptions.set(table.id, await Subscriptions.of(sqlTable, this.target, work));
    }
    const reel = new BufferedBatches(batches);
    try {
      const isLong = !job.isRowMode && (await reel.start());
      if (isLong && isPlain(job)) {
        const intake = this.#intakeFor(0, new Map());
        this.#written = await loadDirectly(job, intake, reel, this.#subscriptions.get(intake.layout.table.id));
      }
      if (!this.#written) await this.#load(reel, isLong);
    } finally {
      await reel.close();
    }
  }

  async #load(reel: BufferedBatches, isLong: boolean): Promise<void> {
    const { job, work } = this;
    const staging = job.staging && (await StagingTable.create(job.staging.headings, work));
    this.#staging = staging;
    const merged = job.staging?.remap ? [] : job.script.import.filter((step) => typeof step === 'number');
    for (const record of merged) this.#intakes.set(record, await this.#openIntake(record, this.#intakes));
    for (const [record, intake] of isLong ? this.#intakes : []) {
      if (job.journal && intake.canListKeys && !(await isEmptyBeforeLock(intake.layout.table, this.#session)))
        intake.keyList = new KeyJournal(job.journal.open(`keys-${record}`));
    }

    const sieve =
      isLong && isPlain(job) && (await UnchangedRowFilter.open(job, this.#intakes.get(0) as StagedRecords, reel));
    if (isLong && !sieve) for (const intake of this.#intakes.values()) intake.expect(job.early?.expectedRows() ?? 0);
    if (sieve) this.#written = await sieve.load((left) => ChunkedMerge.write(this.#setting(), sieve, left));
    else await this.#loadAll(reel.all(job.early?.again));
    for (const { keyList } of this.#intakes.values()) keyList?.end();
    if (this.#written) return;
    for (const intake of this.#intakes.values()) await intake.finish();
    await staging?.finish(job.staging?.remap !== undefined);
  }

  async #loadAll(batches: AsyncIterable<RecordBatch>): Promise<void> {
    const staging = this.#staging;
    const sinks = [...this.#intakes.values(), ...(staging ? [staging] : [])];
    const intakes = this.#intakes;
    async function* laidOut(): AsyncGenerator<LoadBatch[]> {
      for await (const { records = [], raw } of batches) {
        for (const [r, intake] of intakes) intake.listKeys(at(records, r));
        yield [
          ...[...intakes].map(([r, intake]) => intake.toLoadBatch(at(records, r))),
          ...(staging && raw ? [staging.toLoadBatch(raw)] : []),
        ];
      }
    }
    async function* only(): AsyncGenerator<LoadBatch> {
      for await (const parts of laidOut()) yield* parts;
    }
    // Either way, the database works while the next rows are read.
    if (sinks.length === 1) await at(sinks, 0).load(only());
    else {
      await sendPipelined(
        blocksOf(laidOut(), BATCHES_PER_BLOCK, () => 1),
        async (block) => {
          for (const [i, sink] of sinks.entries()) await sink.load(block.map((parts) => at(parts, i)));
        },
      );
    }
  }

  async plan(limit: number): ReturnType<Merge['plan']> {
    const setting = this.#setting();
    const { statements } = setting;
    await statements.validate();
    if (this.job.script.import.some((step) => typeof step !== 'number')) this.#unforeseen.add('the import statement');
    const pass = await this.#untilOneStands(() => new Pass(setting, new DryRun(), limit));
    // It comes last, so that what it does to the staging table cannot change the plan.
    const rows =
      this.job.script.preview.length > 0 ? await this.#session.readOnly(() => statements.report('preview')) : undefined;
    const changes = pass.changes.sort((a, b) => a.line - b.line).slice(0, limit);
    return { ...this.#outcome(pass, rows), changes, unforeseen: [...this.#unforeseen] };
  }

  async write(): ReturnType<Merge['write']> {
    const { job } = this;
    if (this.#written) {
      job.beforeWrite();
      const { counts, entry } = this.#written;
      const summaries = [{ ...counts, repeats: 0 }];
      return { summaries, rows: undefined, warnings: [], manifest: { records: [entry] } };
    }
    const setting = this.#setting();
    await this.#prepare(setting.statements);
    const callsProcedure = [...job.script.import, ...job.script.results].some(
      (step) => typeof step !== 'number' && /^"CALL\b/i.test(step.start),
    );
    if (callsProcedure) await this.#session.forbidCommits?.();
    if (job.records.length === 0) job.beforeWrite();
    let isRepeated = false;
    const { pass, rows } = await retryOnLocks(this.work, async () => {
      // The application has written since the last try, so a row that lost to another may land now.
      this.#verdicts.stale ||= isRepeated;
      isRepeated = true;
      const pass = await this.#untilOneStands(() => new Pass(setting));
      job.beforeWrite();
      await pass.advanceCounters();
      return { pass, rows: await setting.statements.report('results') };
    });
    const written = [...job.script.import, ...job.script.results].find(
      (step) => typeof step !== 'number' && step.writes,
    );
    const manifest = {
      records: job.script.import.flatMap((step) => (typeof step === 'number' && pass.records.get(step)?.entry) || []),
      obstacle:
        typeof written === 'object'
          ? `its statement ${written.start} wrote to the database, and what that did is not known`
          : undefined,
    };
    return { ...this.#outcome(pass, rows), manifest };
  }

  async rowWriter(setting: RowWriterOptions): Promise<RowWriter> {
    const { job, target } = this;
    const { statements } = this.#setting();
    await this.#prepare(statements);
    if (job.records.some(({ table }) => (table as SqlTable).creation)) await target.commit();
    const { SqlRowWriter } = await import('./row-mode/row-writer.js');
    const writer = new SqlRowWriter(job, await target.transactions(), statements);
    for (const [position, intake] of this.#intakes)
      await writer.add(position, intake, this.#subscriptions.get(intake.layout.table.id), setting);
    return writer;
  }

  async #prepare(statements: StatementRunner): Promise<void> {
    await statements.validate();
    // On MySQL these commit, so they come before any row is written.
    for (const { table, urn } of this.job.records) {
      if ((table as SqlTable).creation) await this.target.create(table as SqlTable);
      if (urn) await this.#subscriptions.get(table.id)?.ensure();
    }
  }

  async #untilOneStands(newPass: () => Pass): Promise<Pass> {
    const session = this.#session;
    /** A deferred constraint was broken, so the next passes check each statement, to learn by which rows. */
    let checksAtOnce = false;
    /** A trigger ended the whole transaction, so the rows that it refuses are sought in passes that are all taken back. */
    let rehearses = false;
    /** If the next pass finds just the same, the duplicates are of the run's own making, such as a trigger's. */
    let duplicates: string | undefined;
    for (;;) {
      const pass = newPass();
      this.#verdicts.beginPass();
      this.#staging?.beginPass();
      for (const subscriptions of this.#subscriptions.values()) subscriptions.simulated = [];
      try {
        await this.work.attempt(async () => {
          if (rehearses) await session.downgradeRollbackTriggers?.();
          if (checksAtOnce) await session.checkDeferred?.();
          const setback = await pass.run();
          if (setback) await this.#learnFrom(setback);
          else if (rehearses) rehearses = false;
          else if (!(await this.#deferredHold(checksAtOnce))) checksAtOnce = true;
          else {
            const earlier = duplicates;
            duplicates = await pass.describeDuplicates();
            if (!duplicates || duplicates === earlier) return;
            await this.#learnFrom('changed');
          }
          throw new Again();
        });
        this.#verdicts.confirm();
        return pass;
      } catch (error) {
        if (error instanceof TransactionLost && !rehearses && (await session.restartTransaction?.(error))) {
          rehearses = true;
          for (const subscriptions of this.#subscriptions.values()) await subscriptions.recreate();
        } else if (!(error instanceof Again)) throw error;
      }
      this.#onRound();
    }
  }

  async #learnFrom(setback: RestartReason): Promise<void> {
    const spent = this.#spent;
    if (setback === 'outdated') return;
    // A clash that was not foreseen may be with a record that the application has just written.
    if (setback === 'changed' || (setback.refusal.kind === 'relation' && spent.restarts === 0)) {
      this.#verdicts.stale = true;
      if (++spent.restarts <= MAX_RESTARTS) return;
      throw new LadingError(
        'Records kept changing between the comparison and the write. Run the import again at a quieter time',
      );
    }
    spent.refusals += await failRefused(setback.writer, setback.refusal, MAX_REFUSALS - spent.refusals);
  }

  async #deferredHold(mustHold: boolean): Promise<boolean> {
    try {
      await this.#session.checkDeferred?.();
      return true;
    } catch (error) {
      if (mustHold || !this.#session.rejectionOf(error)) throw error;
      return false;
    }
  }

  readonly #onRound = (): void => {
    if (++this.#spent.rounds <= MAX_ROUNDS) return;
    throw new LadingError(
      `Failing one row made another fail ${MAX_ROUNDS} times over, which is the limit. That happens where very many rows share a key, or each looks up the one before. Check the key, and mend the rows that are listed`,
    );
  };

  #setting(): PassContext {
    const { job } = this;
    return {
      job,
      statements: new StatementRunner(job.script, this.#session, this.#staging?.table),
      stagedRecordsOf: async (record, earlier) => this.#intakes.get(record) ?? this.#remapped(record, earlier),
      subscriptionsOf: ({ id }) => this.#subscriptions.get(id) as Subscriptions,
      unforeseen: this.#unforeseen,
      onRound: this.#onRound,
    };
  }

  async #openIntake(record: number, earlier: Map<number, StagedRecords>): Promise<StagedRecords> {
    const intake = this.#intakeFor(record, earlier);
    await intake.open();
    return intake;
  }

  #intakeFor(record: number, earlier: Map<number, StagedRecords>): StagedRecords {
    const { job, work } = this;
    let spec = at(job.records, record);
    if (spec.urn)
      spec = { ...spec, table: { ...spec.table, identity: stableIdentity(spec.table as SqlTable) } as SqlTable };
    const shape = new StagingLayout(
      spec,
      job.clearsAndBlanks,
      this.#session.dialect,
      spec.urn && this.#subscriptions.get(spec.table.id)?.columns,
    );
    // One at a time, each row meets its parent as the rows before it left it, so none can stand for another.
    const hasTwins = !job.isRowMode && referencedColumns(record, job).length > 0;
    return new StagedRecords(shape, work, this.#verdicts, earlier, hasTwins);
  }

  /** Loads a record from the staging table, as the statements so far have left it. */
  async #remapped(record: number, earlier: Map<number, StagedRecords>): Promise<StagedRecords> {
    const intake = await this.#openIntake(record, earlier);
    const staging = this.#staging as StagingTable;
    for await (const rows of this.job.staging?.remap?.(record, () => staging.pages(), this.#verdicts.add) ?? [])
      await intake.load([intake.toLoadBatch(rows)]);
    await intake.finish();
    return intake;
  }

  #outcome(pass: Pass, rows: ResultRow[] | undefined): MergeResult {
    const nothing = { inserted: 0, updated: 0, unchanged: 0, repeats: 0 };
    for (const line of (this.job.staging?.remap && this.#staging?.unread()) || []) {
      this.#verdicts.add({ line, skipped: true, message: 'Skipped, because a statement took it out of {Staging}' });
    }
    const summaries = this.job.records.map((_, record) => pass.records.get(record)?.summary ?? nothing);
    return { summaries, rows, warnings: pass.context.statements.warnings };
  }
}
