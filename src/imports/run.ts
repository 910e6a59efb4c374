import { setTimeout as sleep } from 'node:timers/promises';
import { at } from '../lists.js';
import { type BoundRecord, bindRecord, unusedColumns } from '../mapping/bind.js';
import type { Locate } from '../mapping/feeds.js';
import { Mapper, notationOf } from '../mapping/mapper.js';
import { tableFor } from '../mapping/new-table.js';
import { suggestion } from '../names.js';
import { messageOf, type Problem, Stop } from '../problems.js';
import { Input } from '../sources/input.js';
import { openSource } from '../sources/open.js';
import type { RowBatch, Source } from '../sources/source.js';
import { connect } from '../targets/connect.js';
import type { Change, Merge, RecordBatch, RecordCounts, Table, Target } from '../targets/target.js';
import type { RecordTemplate } from '../template/schema.js';
import { counted, listed, quoted } from '../wording.js';
import { redact } from '../workspace/secrets.js';
import { Ledger } from './ledger.js';
import type { ImportOptions, Progress } from './options.js';
import { type ImportResult, MAX_LISTED, newRunId, type Status } from './result.js';
import { type Setup, setUp } from './setup.js';

const LOCK_POLL = 50;
const NOTHING: RecordCounts = { inserted: 0, updated: 0, unchanged: 0 };

/** One file's way into a target. A plan is the same run, stopped before the write. */
export class Run {
  /** What a plan would change. */
  changes: Change[] = [];
  readonly #id = newRunId();
  readonly #ledger = new Ledger();
  readonly #warnings: Problem[] = [];
  readonly #counts = new Map<string, RecordCounts>();
  #fraction = 0;
  #input: Input | undefined;
  #target: Target | undefined;
  #interruption: Promise<void> | undefined;

  constructor(
    readonly intent: 'plan' | 'import',
    readonly file: string,
    readonly options: ImportOptions,
  ) {}

  /** Never throws: whatever stops the run is in its result. */
  async execute(): Promise<ImportResult> {
    const { signal } = this.options;
    signal?.addEventListener?.('abort', this.#interrupt);
    try {
      await this.#proceed();
      return this.#result(this.#ledger.failed > 0 ? 'partial' : 'completed', []);
    } catch (error) {
      const { status, problems } = this.#explain(error);
      for (const name of this.#counts.keys()) this.#counts.set(name, NOTHING);
      return this.#result(
        status,
        problems.map((problem) => ({ ...problem, message: redact(problem.message) })),
      );
    } finally {
      signal?.removeEventListener?.('abort', this.#interrupt);
      await this.#interruption;
      await Promise.allSettled([this.#target?.close(), this.#input?.close()]);
    }
  }

  readonly #interrupt = (): void => {
    // If the target cannot be reached to break off its work, the run stops at its next step instead.
    this.#interruption = this.#target?.interrupt().catch(() => {});
  };

  async #proceed(): Promise<void> {
    const { intent, options } = this;
    const setup = await setUp(this.file, options);
    const template = setup.template.value;
    for (const { name, table } of template.records) this.#counts.set(name ?? table, NOTHING);
    this.#input = await Input.open(this.file, options.signal);
    const source = await openSource(this.#input, template.source ?? {}, options.limit);
    const { url, folder } = setup.connection;
    const target = await connect(url, { folder, intent, create: setup.create, lockTimeout: setup.lockTimeout.ms });
    this.#target = target;

    const records: BoundRecord[] = [];
    for (const [i, record] of template.records.entries()) {
      const locate: Locate = (path) => setup.template.locate(['records', i, ...path]);
      const { table, isNew } = await this.#findTable(target, record, source, setup, locate);
      const keyed = isNew ? { ...record, key: record.key ?? [] } : record;
      records.push(bindRecord(keyed, source.headings, table, notationOf(template), locate));
    }
    this.#warnings.push(...unusedColumns(source.headings, records));

    const merge = target.merge({
      records,
      allow: template.allow ?? ['insert', 'update'],
      clearsAndBlanks: template.blanks !== 'clear' && Boolean(template.source?.nulls?.length),
      onFailure: this.#ledger.fail,
    });
    const mapper = new Mapper(records, source.headings, template);
    await merge.stage(this.#mapped(source, mapper));
    mapper.finish();
    this.#warnings.push(...mapper.warnings);
    this.#ledger.enforce(template.thresholds);

    // The file is staged before the lock is taken, so that imports wait only for each other's writing.
    for (const { table } of records) await this.#takeTurn(target, table, setup);
    this.#report('comparing');
    await merge.compare();
    this.#ledger.enforce(template.thresholds);
    if (intent === 'plan') {
      const changes = await merge.preview(MAX_LISTED);
      this.#ledger.enforce(template.thresholds);
      this.changes = changes;
      this.#sumUp(records, merge);
      return;
    }

    this.#report('writing');
    await merge.write();
    if (target.capabilities.transactions) this.#ledger.enforce(template.thresholds);
    this.#sumUp(records, merge);
    // A signal that came during the last statement is heard now. Once the commit starts, it is too late for one.
    await sleep(0);
    options.signal?.throwIfAborted();
    options.signal?.removeEventListener('abort', this.#interrupt);
    await target.commit();
  }

  async #findTable(target: Target, record: RecordTemplate, source: Source, setup: Setup, locate: Locate) {
    const found = await target.describe(record.table);
    if (!('others' in found)) return { table: found, isNew: false };
    if (!setup.create) {
      const message = `There is no table ${quoted(record.table)}.${suggestion(record.table, found.others)} To make it from the file, add --create`;
      throw new Stop([{ ...locate(['table']), message }]);
    }
    const surveyed = { ...source, batches: () => this.#watched(source, 'surveying') };
    const table = await target.draft(await tableFor(record, setup.template.value, surveyed, locate));
    // Another import may be making the same table.
    await this.#takeTurn(target, table, setup);
    const since = await target.describe(record.table);
    if (!('others' in since)) return { table: since, isNew: false };
    if (this.intent === 'plan')
      this.#warnings.push({ message: `There is no table ${quoted(record.table)} yet. The import would make it` });
    return { table, isNew: true };
  }

  async #takeTurn(target: Target, table: Table, { lockTimeout }: Setup): Promise<void> {
    const deadline = Date.now() + lockTimeout.ms;
    while (this.intent === 'import' && !(await target.tryLock(table))) {
      if (Date.now() >= deadline) {
        throw new Stop(
          `Another import or writer has held ${table.name} for ${lockTimeout.text}. Try again later, or wait longer with --lock-timeout (lockTimeout)`,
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

  async *#mapped(source: Source, mapper: Mapper): AsyncGenerator<RecordBatch> {
    const ledger = this.#ledger;
    for await (const batch of this.#watched(source, 'reading')) {
      ledger.read += batch.lines.length + batch.failures.length;
      batch.failures.forEach(ledger.fail);
      yield mapper.map(batch, ledger.fail);
    }
  }

  #report(phase: Progress['phase']): void {
    this.options.onProgress?.({
      phase,
      rows: this.#ledger.read,
      failed: this.#ledger.failed,
      fraction: this.#fraction,
    });
    this.options.signal?.throwIfAborted();
  }

  #sumUp(records: BoundRecord[], merge: Merge): void {
    for (const [i, { repeats, ...counts }] of merge.summaries().entries()) {
      const { name } = at(records, i);
      this.#counts.set(name, counts);
      if (repeats === 0) continue;
      const verb = repeats === 1 ? 'repeats' : 'repeat';
      this.#warnings.push({
        message: `${counted(repeats, 'row')} ${verb} the key of an earlier row of ${name}. For each field, the last row that says something wins`,
      });
    }
    const unforeseen = this.intent === 'plan' ? merge.unforeseen() : [];
    if (unforeseen.length > 0)
      this.#warnings.push({ message: `A plan cannot foresee what these will refuse or change: ${listed(unforeseen)}` });
  }

  #explain(error: unknown): Stop {
    if (error instanceof Stop && !this.#interruption) return error;
    if (this.options.signal?.aborted) return new Stop('The run was interrupted');
    return new Stop(this.#target?.explain(error) ?? `The run stopped: ${messageOf(error)}`);
  }

  #result(status: Status, causes: Problem[]): ImportResult {
    const { read, failed, firstFailures } = this.#ledger;
    const landed = status === 'completed' || status === 'partial';
    return {
      run: this.#id,
      status,
      rows: { read, imported: landed ? read - failed : 0, skipped: landed ? 0 : read - failed, failed },
      records: Object.fromEntries([...this.#counts].map(([name, counts]) => [name, { ...counts }])),
      errors: [...causes, ...firstFailures].slice(0, MAX_LISTED),
      warnings: this.#warnings,
    };
  }
}
