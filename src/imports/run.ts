import { setTimeout as sleep } from 'node:timers/promises';
import { addressOf } from '../history/address.js';
import {
  newerData,
  refuseDeletesForPart,
  refuseRetryAfterRejects,
  refuseSecondAppend,
  stillFailed,
} from '../history/guards.js';
import { History } from '../history/history.js';
import type { RunRecord } from '../history/record.js';
import { Recording } from '../history/recording.js';
import { at } from '../lists.js';
import { Mapper } from '../mapping/mapper.js';
import { tableFor } from '../mapping/new-table.js';
import { Fitting, recipeOf } from '../mapping/recipe.js';
import { type Problem, Stop } from '../problems.js';
import { Input } from '../sources/input.js';
import { linesOf, openSource, rowsOf } from '../sources/open.js';
import type { RowBatch, Source } from '../sources/source.js';
import { connect } from '../targets/connect.js';
import type { MergeJob, Outcome, RecordBatch, RecordCounts, Table, Target } from '../targets/target.js';
import { counted, listed, quoted } from '../wording.js';
import { redact } from '../workspace/secrets.js';
import { Workspace } from '../workspace/workspace.js';
import { explain, TargetCatalogue } from './catalogue.js';
import { choose } from './choice.js';
import { Ledger } from './ledger.js';
import { checkOptions, type ImportOptions, type Progress } from './options.js';
import { type ImportResult, MAX_LISTED, newRunId, type PlanResult, type Status } from './result.js';
import { type Setup, storedSetupOf } from './setup.js';
import { inLockOrder, takeTurn } from './turns.js';

const endingOf = ({ status, rows, records }: ImportResult) => ({
  status,
  rows,
  records,
  ended: new Date().toISOString(),
});
const detailsOf = ({ errors, warnings, results }: ImportResult) => ({ errors, warnings, results });
const NOTHING: RecordCounts = { inserted: 0, updated: 0, unchanged: 0 };

/** What makes a run a retry: the run that it takes up, the import whose file it reads, and the lines that it reads of it. */
export interface Retry {
  of: RunRecord;
  origin: RunRecord;
  lines: Set<number>;
}

/** One file's way into a target. A plan is the same run, with the write only pretended. */
export class Run {
  readonly #id = newRunId();
  readonly #ledger = new Ledger();
  readonly #warnings: Problem[] = [];
  readonly #counts = new Map<string, RecordCounts>();
  /** What the result has besides the counts and the problems. */
  readonly #extras: Partial<PlanResult> = {};
  #phase: Progress['phase'] | undefined;
  #fraction = 0;
  #input: Input | undefined;
  #target: Target | undefined;
  #history: History | undefined;
  #recording: Recording | undefined;
  #interruption: Promise<void> | undefined;
  #committing = false;
  #drafted: Table | undefined;

  constructor(
    readonly intent: 'plan' | 'import',
    readonly file: string,
    readonly options: ImportOptions,
    readonly retry?: Retry,
  ) {
    if (intent === 'plan') this.#extras.changes = [];
  }

  /** Never throws: whatever stops the run is in its result. */
  async execute(): Promise<ImportResult> {
    const { signal } = this.options;
    try {
      checkOptions(this.options);
      signal?.addEventListener('abort', this.#interrupt);
      await this.#proceed().finally(() => signal?.removeEventListener('abort', this.#interrupt));
      return this.#result(this.#ledger.failed > 0 ? 'partial' : 'completed', []);
    } catch (error) {
      const { status, problems } =
        signal?.aborted && !this.#committing ? new Stop('The run was interrupted') : explain(error, this.#target);
      for (const name of this.#counts.keys()) this.#counts.set(name, NOTHING);
      delete this.#extras.results;
      const result = this.#result(
        status,
        problems.map((problem) => ({ ...problem, message: redact(problem.message) })),
      );
      // If the history cannot be told, it takes the run for interrupted, which is as true.
      await this.#recording?.stopped(endingOf(result), detailsOf(result)).catch(() => {});
      return result;
    } finally {
      await this.#interruption;
      this.#recording?.folder.release();
      await Promise.allSettled([this.#target?.close(), this.#input?.close(), this.#history?.close()]);
    }
  }

  readonly #interrupt = (): void => {
    // If the target cannot be reached to break off its work, the run stops at its next step instead.
    if (!this.#committing) this.#interruption = this.#target?.interrupt().catch(() => {});
  };

  async #proceed(): Promise<void> {
    const { intent, options } = this;
    const workspace = await Workspace.open(options.workspace);
    const input = await Input.open(this.file, options.signal, this.retry?.origin.file);
    this.#input = input;
    this.#history = await (intent === 'import' ? History.open(workspace) : History.openIfAny(workspace));
    if (intent === 'import' && this.#history) {
      const recording = await Recording.begin(this.#history, this.#id, input, this.retry?.origin);
      this.#ledger.listener = (problem, skipped) => recording.fail(problem, skipped);
      this.#recording = recording;
    }
    const { setup, create, template } = await choose(workspace, input, options);
    if (template) this.#extras.template = template;
    await this.#recording?.note(setup.connection, template, storedSetupOf(setup, template, options));
    for (const { name, table } of setup.template.value.records) this.#counts.set(name ?? table, NOTHING);
    const source = await openSource(input, setup.template.value.source ?? {}, options.limit);
    const { url, folder } = setup.connection;
    const onWait = () => this.#report('waiting');
    const target = await connect(url, { folder, intent, create, lockTimeout: setup.lockTimeout.ms, onWait });
    this.#target = target;

    const catalogue = new TargetCatalogue(target);
    const loaded = create ? await this.#draftIfMissing(catalogue, source, setup) : setup.template;
    const recipe = await recipeOf(loaded, setup.parameters, catalogue);
    recipe.findings.refuseErrors();
    if ((this.retry || source.isRejects) && !options.force) refuseDeletesForPart(recipe.script);
    const fitting = new Fitting(recipe, source.headings);
    this.#warnings.push(...recipe.findings.warnings, ...fitting.unused);

    const mapper = new Mapper(fitting.records, fitting.sheet, loaded.value);
    const enforce = () => {
      fitting.sheet.refuseDoubts();
      // How many rows must land is a demand on the whole file, not on its leftovers.
      this.#ledger.enforce({ ...loaded.value.thresholds, ...(this.retry && { success: undefined }) });
    };
    const merge = target.merge(this.#jobOf(fitting, mapper, enforce));
    await merge.stage(this.#mapped(source, fitting, mapper));
    void this.#recording?.store();
    this.#warnings.push(...mapper.warnings);
    enforce();

    // The file is staged before the locks are taken, so that imports wait only for each other's writing.
    for (const table of inLockOrder(fitting.records.map((record) => record.table)))
      await this.#takeTurn(target, table, setup);
    await this.#consultHistory(input, fitting, setup);
    this.#report('comparing');
    if (intent === 'plan') {
      const { changes, unforeseen, ...outcome } = await merge.plan(MAX_LISTED);
      this.#sumUp(fitting, outcome, 'preview');
      enforce();
      this.#extras.changes = changes;
      if (unforeseen.length > 0)
        this.#warnings.push({
          message: `A plan cannot foresee what these will refuse or change: ${listed(unforeseen)}`,
        });
      return;
    }

    await target.prepareMark();
    const { manifest, ...outcome } = await merge.write();
    this.#sumUp(fitting, outcome, 'results');
    if (target.capabilities.transactions) enforce();
    await this.#commit(target, setup, { manifest, isRejects: source.isRejects });
  }

  async #commit(
    target: Target,
    { connection }: Setup,
    written: Pick<RunRecord, 'manifest' | 'isRejects'>,
  ): Promise<void> {
    const result = this.#result(this.#ledger.failed > 0 ? 'partial' : 'completed', []);
    const sha256 = await this.#recording?.seal(detailsOf(result));
    // A signal that came during the last statement is heard now. Once the commit starts, it is too late for one.
    await sleep(0);
    const isRecorded = await this.#history?.commit(
      this.#id,
      target,
      connection,
      { ...endingOf(result), sha256, ...written },
      () => {
        this.#report('committing');
        this.#committing = true;
      },
    );
    if (!isRecorded)
      this.#warnings.push({
        message: 'The rows landed, but the history could not be told. It finds that out the next time that it is used',
      });
  }

  /** Call it with the tables locked, so that no other import can get in between the look and the write. */
  async #consultHistory(input: Input, { records, merged }: Fitting, { connection }: Setup): Promise<void> {
    const { retry, options } = this;
    const history = this.#history;
    if (!history) return;
    if (this.intent === 'import') await history.tidy(connection);
    if (retry) {
      const failed = await stillFailed(history, retry.of, options.force);
      if ([...retry.lines].some((line) => !failed.has(line)))
        throw new Stop('Another run has just landed some of these rows. Run this one again');
    }
    const appended = records
      .filter(({ key, urn, table }, i) => merged.includes(i) && key.length === 0 && !urn && table !== this.#drafted)
      .map(({ table }) => table);
    if (appended.length === 0 || options.force) return;
    if (retry) return refuseRetryAfterRejects(history, retry.of, appended);
    const sha256 = (await this.#recording?.store()) ?? (await input.sha256());
    await refuseSecondAppend(history, addressOf(connection), sha256, appended);
  }

  /** Gives the template to go by, which for a new table needs no key. */
  async #draftIfMissing(catalogue: TargetCatalogue, source: Source, setup: Setup): Promise<Setup['template']> {
    const { target } = catalogue;
    const { template, parameters } = setup;
    const isMissing = async (name: string) => 'others' in (await target.describe(name));
    for (const [i, { table: name }] of template.value.records.entries()) {
      if (!(await isMissing(name))) continue;
      const keyed = {
        ...template,
        value: { ...template.value, records: template.value.records.map((record) => ({ key: [], ...record })) },
      };
      const surveyed = { ...source, batches: () => this.#watched(source, 'surveying') };
      const recipeFor = (table: Table) => {
        const survey = new TargetCatalogue(target);
        survey.known.set(name, table);
        return recipeOf(keyed, parameters, survey);
      };
      const table = await target.draft(
        await tableFor(keyed.value, surveyed, template.locate(['records', i]), recipeFor),
      );
      // Another import may be making the same table.
      await this.#takeTurn(target, table, setup);
      if (!(await isMissing(name))) break;
      catalogue.known.set(name, table);
      this.#drafted = table;
      if (this.intent === 'plan')
        this.#warnings.push({ message: `There is no table ${quoted(name)} yet. The import would make it` });
      return keyed;
    }
    return template;
  }

  #jobOf(fitting: Fitting, mapper: Mapper, enforce: () => void): MergeJob {
    const { template, script, usesStaging, remaps } = fitting.recipe;
    const remap: NonNullable<MergeJob['staging']>['remap'] = (record, rows, onFailure) =>
      at(mapper.map(fitting.batchOf(rows), [record], onFailure), record);
    return {
      records: fitting.records,
      script,
      staging: usesStaging
        ? { headings: fitting.staged.map(({ heading }) => heading), remap: remaps ? remap : undefined }
        : undefined,
      allow: template.allow ?? ['insert', 'update'],
      clearsAndBlanks: template.blanks !== 'clear' && Boolean(template.source?.nulls?.length),
      journal: this.#recording?.folder,
      outdated:
        this.retry && this.#history && !this.options.force ? newerData(this.#history, this.retry.of) : undefined,
      onFailure: this.#ledger.fail,
      beforeWrite: () => {
        enforce();
        if (this.#phase !== 'writing') this.#report('writing');
      },
    };
  }

  async #takeTurn(target: Target, table: Table | undefined, { lockTimeout }: Setup): Promise<void> {
    if (this.intent === 'import') await takeTurn(target, table, lockTimeout.text, () => this.#report('waiting'));
  }

  async *#watched(source: Source, phase: Progress['phase']): AsyncGenerator<RowBatch> {
    for await (const batch of source.batches()) {
      yield batch;
      this.#fraction = batch.fraction;
      this.#report(phase);
    }
  }

  async *#mapped(source: Source, fitting: Fitting, mapper: Mapper): AsyncGenerator<RecordBatch> {
    const ledger = this.#ledger;
    const { usesStaging, remaps } = fitting.recipe;
    const wanted = this.retry?.lines;
    for await (const whole of this.#watched(source, 'reading')) {
      // The rows that a retry leaves out still have their say on how each column writes its numbers.
      if (wanted) mapper.map(whole, fitting.merged, () => {});
      const batch = wanted ? rowsOf(whole, (line) => wanted.has(line)) : whole;
      this.#recording?.read(linesOf(batch));
      ledger.read += batch.lines.length + batch.failures.length;
      batch.failures.forEach(ledger.fail);
      yield {
        records: remaps ? undefined : mapper.map(batch, fitting.merged, ledger.fail),
        raw: usesStaging ? fitting.rawOf(batch) : undefined,
      };
    }
  }

  #report(phase: Progress['phase']): void {
    this.#phase = phase;
    this.options.onProgress?.({
      phase,
      rows: this.#ledger.read,
      failed: this.#ledger.failed,
      fraction: this.#fraction,
    });
    this.options.signal?.throwIfAborted();
  }

  #sumUp({ records }: Fitting, { summaries, rows, warnings }: Outcome, rowsAs: 'preview' | 'results'): void {
    if (rows) this.#extras[rowsAs] = rows;
    for (const [i, { repeats, ...counts }] of summaries.entries()) {
      const { name } = at(records, i);
      this.#counts.set(name, counts);
      if (repeats === 0) continue;
      const rowsRepeat = `${counted(repeats, 'row')} ${repeats === 1 ? 'repeats' : 'repeat'}`;
      this.#warnings.push({
        message: `${rowsRepeat} the key of an earlier row of ${name}. For each field, the last row that says something wins`,
      });
    }
    this.#warnings.push(...warnings, ...this.#ledger.skips);
  }

  #result(status: Status, causes: Problem[]): ImportResult {
    const { read, failed, skipped, firstFailures } = this.#ledger;
    const imported = status === 'completed' || status === 'partial' ? read - failed - skipped : 0;
    return {
      run: this.#id,
      status,
      rows: { read, imported, skipped: read - failed - imported, failed },
      records: Object.fromEntries([...this.#counts].map(([name, counts]) => [name, { ...counts }])),
      errors: [...causes, ...firstFailures].slice(0, MAX_LISTED),
      warnings: this.#warnings,
      ...this.#extras,
    };
  }
}
