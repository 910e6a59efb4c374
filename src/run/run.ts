import { setTimeout as sleep } from 'node:timers/promises';
import { type LoadedTemplate, loadTemplate } from '../config/template/load.js';
import { Workspace } from '../config/workspace.js';
import { TransientError } from '../core/errors.js';
import { redacted } from '../core/secrets.js';
import { listed, quoted } from '../core/wording.js';
import { History } from '../history/history.js';
import type { RunRecord } from '../history/record.js';
import { Recording } from '../history/recording.js';
import { type CompiledTemplate, compileTemplate } from '../mapping/compile/compiled-template.js';
import { limitRows } from '../sources/batches.js';
import { Input } from '../sources/input/input.js';
import { isNested } from '../sources/items.js';
import { openSource } from '../sources/open.js';
import type { RowBatch, Source } from '../sources/source.js';
import { connect } from '../targets/connect.js';
import { connectScratch } from '../targets/scratch.js';
import type { Merge, MergeJob, Table, Target } from '../targets/target.js';
import type { Retry, RunContext } from './context.js';
import { jobOf } from './executors/merge-job.js';
import { limitIssue, refusePartialFile } from './guards/partial-file.js';
import { refuseRepeatedWrites, syncWithOtherRuns } from './guards/repeated-writes.js';
import { checkOptions, type ImportOptions, type Progress } from './options.js';
import { TargetCatalog, toLadingError } from './prepare/catalog.js';
import { chooseTemplate, type TemplateChoice } from './prepare/choose-template.js';
import { draftIfMissing } from './prepare/draft-table.js';
import { generateInput, querySha256Of, sourceContextOf } from './prepare/generated-input.js';
import { loadMethods, needsNoDatabase } from './prepare/load-methods.js';
import { openRowStream } from './prepare/open-rows.js';
import { resolveSetup, type Setup, storedRequestOf, storedSetupOf } from './prepare/setup.js';
import { type ImportResult, MAX_LISTED, newRunId } from './result.js';
import { ResultBuilder } from './result-builder.js';
import type { RowStream } from './row-stream.js';
import { inLockOrder, lockTable } from './table-locks.js';

const endingOf = ({ status, rows, records, calls }: ImportResult) => ({
  status,
  rows,
  records,
  calls,
  ended: new Date().toISOString(),
});
const detailsOf = ({ errors, warnings, results }: ImportResult) => ({ errors, warnings, results });

const UNRECORDED = {
  message: 'The rows landed, but the history could not be told. It finds that out the next time that it is used',
};
const UNACCOUNTED = 'Some rows may have been saved. Once this process has ended, see which with: lading show';

/** How many milliseconds a row or a commit has to finish once the run is asked to stop. */
const GRACE = 3000;
/** From about this size, a file is read in many batches. */
const LONG_BYTES = 1 << 19;

type Written = Pick<RunRecord, 'manifest' | 'isRejects'>;

/** One file's way into a target. A plan is the same run, with the write only pretended. */
export class Run {
  readonly retry: Retry | undefined;
  readonly #id: string;
  readonly #tally: ResultBuilder;
  #phase: Progress['phase'] | undefined;
  #fraction = 0;
  #input: Input | undefined;
  #target: Target | undefined;
  readonly #opened: { close(): Promise<void> }[] = [];
  #history: History | undefined;
  #recording: Recording | undefined;
  #interruption: Promise<void> | undefined;
  #committing = false;
  /** Rows are landing for good, in a service or in rows mode, and with `#sent` each of them is accounted for. */
  #isSending = false;
  #sent: Written | undefined;
  #recipe: CompiledTemplate | undefined;
  #grace: NodeJS.Timeout | undefined;
  #template: LoadedTemplate | undefined;

  constructor(
    readonly intent: 'plan' | 'import',
    /** An `Input` is the caller's to close. */
    readonly file: string | Input | undefined,
    readonly options: ImportOptions,
    readonly circumstances: RunContext = {},
  ) {
    this.#id = circumstances.id ?? newRunId();
    this.#tally = new ResultBuilder(this.#id);
    this.retry = circumstances.retry;
    if (intent === 'plan') this.#tally.extras.changes = [];
  }

  /** Never throws: whatever stops the run is in its result. */
  async execute(): Promise<ImportResult> {
    const result = await this.#conclude();
    const { template: name, workspace: path, signal } = this.options;
    if (this.intent === 'plan') return result;
    if (result.status === 'error' && this.circumstances.skipsOnFailure?.(result.errors)) return result;
    // A run whose file cannot be opened ends before it has read its template.
    const named = async (wanted: string) => loadTemplate(await Workspace.open(path), wanted);
    const loaded = this.#template ?? (name ? await named(name).catch(() => undefined) : undefined);
    if (!loaded?.value.workflow && !loaded?.value.onFailure) return result;
    const { followUp } = await import('../automation/workflows/follow-up.js');
    return followUp(result, { loaded, path, file: this.#input?.name, signal });
  }

  async #conclude(): Promise<ImportResult> {
    const { signal } = this.options;
    try {
      checkOptions(this.options);
      signal?.addEventListener('abort', this.#interrupt);
      await this.#proceed().finally(() => signal?.removeEventListener('abort', this.#interrupt));
      return this.#tally.finished(this.#target?.calls);
    } catch (error) {
      const { status, issues: problems } =
        signal?.aborted && !this.#committing
          ? new TransientError('The run was interrupted')
          : toLadingError(error, this.#target, this.#isSending);
      if (!this.#sent) this.#tally.clear();
      delete this.#tally.extras.results;
      const result = this.#tally.result(status, redacted(problems), {
        hasLanded: this.#sent !== undefined,
        calls: this.#target?.calls,
      });
      if (this.#isSending && !this.#sent)
        return { ...result, errors: [...result.errors, { message: `${UNACCOUNTED} ${this.#id}` }] };
      const waits = !this.#sent && !signal?.aborted && this.circumstances.staysQueued?.(result.errors);
      const outcome = waits ? { status: 'queued' as const } : { ...endingOf(result), ...this.#sent };
      // If the history cannot be told, it takes the run for interrupted, which is as true.
      await this.#recording?.recordStop(outcome, detailsOf(result)).catch(() => {});
      return result;
    } finally {
      clearTimeout(this.#grace);
      this.#recipe?.methods?.close();
      await this.#interruption;
      if (this.#target?.calls !== undefined) this.circumstances.onCalls?.(this.#target.calls);
      this.#recording?.folder.closeWriters();
      await Promise.allSettled([
        this.#target?.close(),
        this.#input !== this.file && this.#input?.close(),
        this.#history?.close(),
        ...this.#opened.map((opened) => opened.close()),
      ]);
    }
  }

  readonly #interrupt = (): void => {
    // If the target cannot be reached to break off its work, the run stops at its next step instead.
    const breakOff = () => {
      this.#interruption = this.#target?.interrupt().catch(() => {});
    };
    // A commit that gets no answer is broken off too. Its mark then tells whether it landed.
    if (this.#tally.extras.mode === 'rows' || this.#committing) this.#grace = setTimeout(breakOff, GRACE);
    else breakOff();
  };

  async #proceed(): Promise<void> {
    const { intent, options } = this;
    const workspace = await Workspace.open(options.workspace);
    const { input, setup, create } = await this.#begin(workspace);
    const { url, folder } = setup.connection;
    const { shared, onCalls } = this.circumstances;
    const onWait = () => this.#report('waiting');
    // A template that only calls methods has no table to find or lock, so its SQLite file need not be there yet.
    const isTableless = setup.template.value.mode === 'rows' && setup.template.value.records.length === 0;
    // One that only sends messages or makes documents must also work while the database is down.
    const target = needsNoDatabase(setup.template.value)
      ? await connectScratch()
      : await connect(url, {
          folder,
          intent,
          create: create || isTableless,
          lockTimeout: setup.lockTimeout.ms,
          onWait,
          shared,
          onCalls,
          isLong: input.size >= LONG_BYTES && setup.template.value.mode !== 'rows',
        });
    this.#target = target;

    const catalogue = new TargetCatalog(target);
    const survey = async () => {
      const around = { ...sourceContextOf(setup), signal: options.signal };
      const source = limitRows(await openSource(input, setup.template.value.source, around), options.limit);
      return { ...source, batches: () => this.#watched(source, 'surveying') };
    };
    const draft =
      create && target.capabilities.makesTables
        ? await draftIfMissing(catalogue, setup, survey, (table) => this.#takeTurn(target, table, setup))
        : undefined;
    if (draft && intent === 'plan')
      this.#tally.warnings.push({ message: `There is no table ${quoted(draft.name)} yet. The import would make it` });
    const loaded = draft?.template ?? setup.template;
    const recipe = await compileTemplate(loaded, setup.parameters, catalogue);
    await loadMethods(recipe, loaded, workspace, target);
    this.#recipe = recipe;
    recipe.issues.throwIfErrors();
    const feed = await openRowStream(input, setup, recipe, {
      run: this.#id,
      history: this.#history,
      workspace,
      options,
      circumstances: this.circumstances,
      tally: this.#tally,
      recording: this.#recording,
      watched: this.#watched.bind(this),
      onOpened: (opened) => this.#opened.push(opened),
    });
    const { bound: fitting, source } = feed;
    recipe.issues.errors.push(...catalogue.keyErrors(fitting));
    recipe.issues.throwIfErrors();

    const enforce = () => {
      this.circumstances.beforeWrite?.();
      // How many rows must land is a demand on the whole file, not on its leftovers.
      this.#tally.counter.checkThresholds({ ...loaded.value.thresholds, ...(this.retry && { success: undefined }) });
      if (!options.force) refusePartialFile(feed, intent);
    };
    const tables = isTableless ? [] : inLockOrder(fitting.records.map((record) => record.table));
    const lock = async () => {
      for (const table of tables) await this.#takeTurn(target, table, setup);
    };
    const consult = async () => {
      if (!this.#history) return;
      const sha256 = async () => (await this.#recording?.storeFile()) ?? input.sha256();
      const write = {
        fitting,
        connection: setup.connection,
        retry: this.retry,
        force: options.force || this.#recording?.resumed !== undefined,
        rejects: feed.options.rejects,
        drafted: draft?.table,
        sha256,
      };
      if (intent === 'import') await syncWithOtherRuns(this.#history, write);
      await refuseRepeatedWrites(this.#history, write);
      if (this.circumstances.restart && !options.force)
        await (await import('./guards/restart.js')).refuseStaleRestart(this.#history, this.#id, feed, await sha256());
    };
    let isClaimed = false;
    const claim = async () => {
      for (const table of tables) if (!(await target.tryLock(table))) return false;
      // What the history has against the run is said in its usual place, once the rows are counted.
      isClaimed = await consult().then(
        () => true,
        () => false,
      );
      if (isClaimed) await target.prepareMark();
      return isClaimed;
    };
    const early =
      this.retry || this.circumstances.restart || source.isRejects || isNested(source.items)
        ? undefined
        : {
            claim: intent === 'plan' ? async () => true : claim,
            onWrite: () => void this.#recording?.storeFile(),
            again: feed.reread.bind(feed),
            expectedRows: () => feed.expectedRows,
          };

    const merge = target.merge({ ...this.#jobOf(feed, enforce), early });
    await merge.stage(feed.batches());
    void this.#recording?.storeFile();
    this.#tally.warnings.push(...feed.warnings);
    const limitWarning = intent === 'plan' && !options.force && limitIssue(feed);
    if (limitWarning) this.#tally.warnings.push(limitWarning);
    enforce();

    // As a rule the file is staged before the locks are taken, so that imports wait only for each other's writing.
    if (!isClaimed) await lock().then(consult);
    this.#report('comparing');
    if (intent === 'plan') {
      const { changes, unforeseen, calls, ...outcome } = await merge.plan(MAX_LISTED);
      this.#tally.addMergeResult(feed, outcome, 'preview');
      enforce();
      if (calls !== undefined) this.#tally.extras.calls = calls;
      this.#tally.extras.changes = changes.map((change) => ({ ...change, line: feed.lineOf(change.line) }));
      unforeseen.push(...(fitting.rowActions?.unforeseen(fitting.records, outcome.summaries) ?? []));
      if (unforeseen.length > 0)
        this.#tally.warnings.push({
          message: `A plan cannot foresee what these will refuse or change: ${listed(unforeseen)}`,
        });
      return;
    }

    if (fitting.rowActions) return this.#writeRows(merge, feed, setup, { lock, enforce });

    await target.prepareMark();
    const { manifest, stop, ...outcome } = await merge.write();
    const written = { manifest, isRejects: source.isRejects };
    if (this.#isSending) [this.#sent, this.#committing] = [written, true];
    const warnings = outcome.warnings.map((each) =>
      each.line && !each.file ? { ...each, line: feed.lineOf(each.line) } : each,
    );
    this.#tally.addMergeResult(feed, { ...outcome, warnings }, 'results');
    if (stop) throw stop;
    enforce();
    await this.#commit(target, setup, written);
  }

  async #writeRows(
    merge: Merge,
    feed: RowStream,
    setup: Setup,
    steps: { lock(): Promise<void>; enforce(): void },
  ): Promise<void> {
    const { importRows } = await import('./executors/rows.js');
    const [history, recording, ledger] = [this.#history as History, this.#recording as Recording, this.#tally.counter];
    const { signal, force = false } = this.options;
    const total = ledger.read - ledger.failed - ledger.skipped;
    const { manifest, stopped, ...outcome } = await importRows(merge, feed, {
      ...steps,
      ...{ history, recording, ledger, signal, force, retried: this.retry?.retried },
      querySha256: querySha256Of(setup, this.#tally.extras.template),
      wasCommitted: (mark) => history.wasCommitted(mark, setup.connection),
      onBegin: () => {
        [this.#isSending, this.#tally.extras.mode] = [true, 'rows'];
      },
      beforeRow: (done) => {
        steps.enforce();
        this.#fraction = done / total;
        this.#report('writing');
      },
    });
    this.#sent = { manifest, isRejects: feed.source.isRejects };
    this.#tally.addMergeResult(feed, outcome, 'results');
    if (stopped) throw stopped.stop;
    const result = this.#tally.finished(this.#target?.calls);
    await recording.recordStop({ ...endingOf(result), ...this.#sent }, detailsOf(result)).then(
      () => this.#target?.clearMark?.(),
      () => this.#tally.warnings.push(UNRECORDED),
    );
  }

  /** Finds the file and the template, and starts the run's entry in the history. */
  async #begin(workspace: Workspace): Promise<{ input: Input; setup: Setup; create: boolean }> {
    const { intent, options, file, retry, circumstances } = this;
    this.#input = typeof file === 'string' ? await Input.open(file, options.signal, retry?.origin.file) : file;
    this.#history = await (intent === 'import' ? History.open(workspace) : History.openIfAny(workspace));
    if (intent === 'import' && this.#history && circumstances.id && !retry)
      this.#recording = await Recording.resume(this.#history, this.#id);
    if (this.#recording?.resumed) {
      // The log is in the lines of the stored file, and a query would give other rows now.
      if (this.#input !== file) await this.#input?.close();
      this.#input = await Input.open(this.#recording.folder.storedFile, options.signal, this.#recording.resumed.file);
    } else if (intent === 'import' && this.#history)
      this.#recording = await Recording.begin(
        this.#history,
        { run: this.#id, parent: circumstances.parent },
        this.#input,
        retry?.origin,
      );
    this.#tally.counter.listener = (problem, skipped) => {
      this.#recording?.addFailure(problem, skipped);
      if (!skipped) circumstances.onFailure?.(problem);
    };
    const { setup, create, template }: TemplateChoice = circumstances.template
      ? {
          setup: resolveSetup(workspace, circumstances.template, options),
          create: options.create ?? false,
          template: options.template,
        }
      : await chooseTemplate(workspace, this.#input, options).catch(async (error: unknown) => {
          const folder = retry ? undefined : this.#recording?.folder;
          if (folder && !(await folder.load('order'))) await folder.save('order', storedRequestOf(options));
          throw error;
        });
    if (template) this.#tally.extras.template = template;
    this.#template = setup.template;
    await this.#recording?.saveSetup(setup.connection, template, storedSetupOf(setup, template, options));
    this.#tally.clear(setup.template.value.records.map(({ name, table }) => name ?? table));
    if (!this.#input) {
      this.#input = await generateInput(setup, workspace, options.signal);
      await this.#recording?.setInput(this.#input);
    }
    return { input: this.#input, setup, create };
  }

  async #commit(target: Target, { connection }: Setup, written: Written): Promise<void> {
    const result = this.#tally.finished(this.#target?.calls);
    const sha256 = await this.#recording?.finishFiles(detailsOf(result));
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
    if (isRecorded) await target.clearMark?.();
    else this.#tally.warnings.push(UNRECORDED);
  }

  #jobOf(feed: RowStream, enforce: () => void): MergeJob {
    const { intent, retry, options } = this;
    return {
      ...jobOf(feed, { intent, retry, history: this.#history, force: options.force }),
      journal: this.#target?.capabilities.transactions ? this.#recording?.folder : this.#recording?.appendOnlyJournal,
      beforeFirstCall: async (manifest) => {
        await this.#recording?.beginIrreversibleWrites({ manifest, isRejects: feed.source.isRejects });
        this.#isSending = true;
      },
      beforeWrite: () => {
        enforce();
        if (this.#phase !== 'writing') this.#report('writing');
      },
    };
  }

  async #takeTurn(target: Target, table: Table | undefined, { lockTimeout }: Setup): Promise<void> {
    if (this.intent === 'import') await lockTable(target, table, lockTimeout.text, () => this.#report('waiting'));
  }

  async *#watched(source: Source, phase: Progress['phase']): AsyncGenerator<RowBatch> {
    for await (const batch of source.batches()) {
      yield batch;
      this.#fraction = batch.fraction;
      this.#report(phase);
    }
  }

  #report(phase: Progress['phase']): void {
    this.#phase = phase;
    this.options.onProgress?.({
      phase,
      rows: this.#tally.counter.read,
      failed: this.#tally.counter.failed,
      fraction: this.#fraction,
    });
    this.options.signal?.throwIfAborted();
  }
}
