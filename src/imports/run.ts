import { setTimeout as sleep } from 'node:timers/promises';
import { at } from '../lists.js';
import { Mapper } from '../mapping/mapper.js';
import { tableFor } from '../mapping/new-table.js';
import { Fitting, recipeOf } from '../mapping/recipe.js';
import { type Problem, Stop } from '../problems.js';
import { Input } from '../sources/input.js';
import { openSource } from '../sources/open.js';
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
import type { Setup } from './setup.js';

const LOCK_POLL = 50;
const NOTHING: RecordCounts = { inserted: 0, updated: 0, unchanged: 0 };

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
  #interruption: Promise<void> | undefined;
  #committing = false;

  constructor(
    readonly intent: 'plan' | 'import',
    readonly file: string,
    readonly options: ImportOptions,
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
      return this.#result(
        status,
        problems.map((problem) => ({ ...problem, message: redact(problem.message) })),
      );
    } finally {
      await this.#interruption;
      await Promise.allSettled([this.#target?.close(), this.#input?.close()]);
    }
  }

  readonly #interrupt = (): void => {
    // If the target cannot be reached to break off its work, the run stops at its next step instead.
    if (!this.#committing) this.#interruption = this.#target?.interrupt().catch(() => {});
  };

  async #proceed(): Promise<void> {
    const { intent, options } = this;
    const workspace = await Workspace.open(options.workspace);
    this.#input = await Input.open(this.file, options.signal);
    const { setup, create, template, warnings } = await choose(workspace, this.file, this.#input, options);
    if (template) this.#extras.template = template;
    for (const { name, table } of setup.template.value.records) this.#counts.set(name ?? table, NOTHING);
    const source = await openSource(this.#input, setup.template.value.source ?? {}, options.limit);
    const { url, folder } = setup.connection;
    const onWait = () => this.#report('waiting');
    const target = await connect(url, { folder, intent, create, lockTimeout: setup.lockTimeout.ms, onWait });
    this.#target = target;

    const catalogue = new TargetCatalogue(target);
    const loaded = create ? await this.#draftIfMissing(catalogue, source, setup) : setup.template;
    const recipe = await recipeOf(loaded, setup.parameters, catalogue);
    recipe.findings.refuseErrors();
    const fitting = new Fitting(recipe, source.headings);
    this.#warnings.push(...warnings, ...recipe.findings.warnings, ...fitting.unused);

    const mapper = new Mapper(fitting.records, fitting.sheet, loaded.value);
    const enforce = () => {
      fitting.sheet.refuseDoubts();
      this.#ledger.enforce(loaded.value.thresholds);
    };
    const merge = target.merge(this.#jobOf(fitting, mapper, enforce));
    await merge.stage(this.#mapped(source, fitting, mapper));
    this.#warnings.push(...mapper.warnings);
    enforce();

    // The file is staged before the locks are taken, so that imports wait only for each other's writing.
    // Every import takes them in the same order, so that no two wait for each other.
    const tables = fitting.records.map(({ table }) => table).sort((a, b) => (a.id < b.id ? -1 : 1));
    for (const table of tables.length > 0 ? tables : [undefined]) await this.#takeTurn(target, table, setup);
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

    this.#sumUp(fitting, await merge.write(), 'results');
    if (target.capabilities.transactions) enforce();
    // A signal that came during the last statement is heard now. Once the commit starts, it is too late for one.
    await sleep(0);
    options.signal?.throwIfAborted();
    this.#committing = true;
    await target.commit();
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
      onFailure: this.#ledger.fail,
      beforeWrite: () => {
        enforce();
        if (this.#phase !== 'writing') this.#report('writing');
      },
    };
  }

  async #takeTurn(target: Target, table: Table | undefined, { lockTimeout }: Setup): Promise<void> {
    const deadline = Date.now() + lockTimeout.ms;
    while (this.intent === 'import' && !(await target.tryLock(table))) {
      if (Date.now() >= deadline) {
        throw new Stop(
          `Another import or writer has held ${table?.name ?? 'the database'} for ${lockTimeout.text}. Try again later, or wait longer with --lock-timeout (lockTimeout)`,
        );
      }
      this.#report('waiting');
      await sleep(LOCK_POLL);
    }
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
    for await (const batch of this.#watched(source, 'reading')) {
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

  #sumUp({ records }: Fitting, { summaries, skipped, rows, warnings }: Outcome, rowsAs: 'preview' | 'results'): void {
    this.#ledger.skipped = skipped;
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
    this.#warnings.push(...warnings);
    if (skipped > 0)
      this.#warnings.push({ message: `A statement took ${counted(skipped, 'row')} out of {Staging} before the merge` });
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
