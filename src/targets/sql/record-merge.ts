import { at } from '../../core/lists.js';
import type { ManifestRecord } from '../journal.js';
import type { Change, RecordSummary } from '../target.js';
import { Comparison } from './compare/comparison.js';
import type { WriteKind } from './constraints/dependency-graph.js';
import { project } from './constraints/projection.js';
import { tryCheck } from './constraints/rule-checker.js';
import { assignsIdsInOrder, journalInIdOrder } from './fast-paths/id-order-journal.js';
import { JournalRecorder } from './journal/recorder.js';
import type { Pass } from './pass.js';
import type { DryRun } from './plan/dry-run.js';
import { preview } from './plan/preview.js';
import { fillDerivedFields } from './resolve/derived-fields.js';
import { idsUnavailableError, isFoundByKey, linkRows, resolvedFromLinks } from './resolve/links.js';
import { lookUp, type ResolvedValues } from './resolve/lookups.js';
import { isSatisfiedByMapping, referencedColumns } from './resolve/record-dependencies.js';
import type { Column, SqlTable } from './schema.js';
import type { Rejection } from './session.js';
import type { FieldSlot } from './stage/layout.js';
import type { StagedRecords } from './stage/staged-records.js';
import { matchUrns } from './urns/match-urns.js';
import { LINE, type WorkTable } from './work-tables.js';
import { refusalOf } from './write/bisect.js';
import { countDuplicates, countDuplicatesBeforeCommit, layoutOfNonUniqueKey } from './write/concurrent-inserts.js';
import { attemptRepeatedly } from './write/locks.js';
import { RecordWriter } from './write/writer.js';

/** One record's part in one pass. */
export class RecordMerge {
  summary: RecordSummary = { inserted: 0, updated: 0, unchanged: 0, repeats: 0 };
  /** What each staged row's record has in the columns that others refer to, once it is written. */
  links: WorkTable | undefined;
  writer: RecordWriter | undefined;
  /** What the journal has of it, once it is written. */
  entry: ManifestRecord | undefined;
  readonly comparison: Comparison;
  readonly #answers = new Map<FieldSlot, ResolvedValues>();
  readonly #linked: Column[];
  #kinds: Record<WriteKind, number> = { update: 0, insert: 0, insertDrawingId: 0 };

  constructor(
    readonly pass: Pass,
    readonly position: number,
    readonly staged: StagedRecords,
  ) {
    this.comparison = new Comparison(staged, pass.unforeseen);
    const remembered = staged.layout.urn?.found.map(({ column }) => column) ?? [];
    this.#linked = [...new Set([...referencedColumns(position, pass.job), ...remembered])];
  }

  /** Answers the lookups that are still open and whose table `isReady`. */
  async lookUp(isReady: (table: SqlTable) => boolean = () => true): Promise<void> {
    const { staged: intake } = this;
    for (const [slot, inputs] of intake.derived) {
      const { lookup } = intake.layout.fieldOf(slot);
      if (!lookup || this.#answers.has(slot) || !isReady(lookup.table as SqlTable)) continue;
      const table = this.pass.view(lookup.table as SqlTable);
      this.#answers.set(slot, await lookUp(this.comparison.context, intake.table, slot, inputs, lookup, table));
    }
  }

  async compare(): Promise<void> {
    const { pass, staged: intake, comparison } = this;
    const { context } = comparison;
    const { layout: shape } = context;
    const table = shape.spec.table as SqlTable;
    shape.table = pass.view({
      ...table,
      foreignKeys: table.foreignKeys.filter((parent) => !isSatisfiedByMapping(parent, shape.spec, pass.job)),
    });
    await this.lookUp();
    for (const slot of intake.derived.keys()) {
      const { ref } = shape.fieldOf(slot);
      if (!ref) continue;
      slot.alias = `its ${at(pass.job.records, ref.record).name}`;
      this.#answers.set(slot, resolvedFromLinks(pass.linksOf(ref.record), slot, ref.returns as Column));
    }
    await comparison.removeFailed();
    if (this.#answers.size > 0) comparison.stage = await fillDerivedFields(context, comparison.stage, this.#answers);
    if (shape.urn) {
      await comparison.removeFailed();
      comparison.stage = await matchUrns(context, comparison.stage, shape.urn, pass.subscriptionsOf(table));
    }
    await comparison.run(pass.job, this.#linked, pass.onRound);
    ({ summary: this.summary, kinds: this.#kinds } = await comparison.count());
  }

  /** Gives the first changes, and lets later records see them as if they were written. With `inFull`, they see the whole table. */
  async simulate(pretence: DryRun, limit: number, inFull: boolean): Promise<Change[]> {
    const { context, changes, stage, stored } = this.comparison;
    const { layout: shape } = context;
    const spell = (slot: FieldSlot, value: string | null) => {
      const { ref, lookup } = shape.slots.includes(slot) ? shape.fieldOf(slot) : { ref: undefined, lookup: undefined };
      const from = ref
        ? at(this.pass.job.records, ref.record)
        : lookup && { name: lookup.table.name, table: lookup.table };
      const returns = (ref ?? lookup)?.returns;
      return value !== null && from && returns && pretence.isPlaceholder(from.table, returns, value)
        ? `(new ${from.name})`
        : value;
    };
    const shown = await preview(context, changes, limit, spell);

    for (const column of shape.table.fields.filter(({ computed }) => computed)) {
      await tryCheck(context, `the generated column ${column.name}`, () => project(context, changes, [column]));
    }
    const columns = inFull ? [...new Set([...shape.table.fields, ...(shape.table.identity ?? [])])] : this.#linked;
    if (columns.length === 0) return shown;
    const made = await pretence.project(context, changes, columns);
    if (this.#linked.length > 0)
      await this.#link(await linkRows(context, stage, this.#linked, { changes, made, stored }));
    if (inFull) await pretence.copy(context, changes, made, columns);
    return shown;
  }

  /** Gives nothing if all is written, and otherwise why not: the records have `changed` meanwhile, or were refused. */
  async write(): Promise<'changed' | { refusal: Rejection; writer: RecordWriter } | undefined> {
    const { context, changes, stage, stored, ordering: arrangement } = this.comparison;
    const { layout: shape, work } = context;
    const { session } = work;
    const writer = new RecordWriter(context, changes, this.#kinds, this.summary.unchanged);
    this.writer = writer;
    await writer.setOrder(arrangement?.order);
    if (!(await writer.lock())) return 'changed';
    await writer.guardCounters(this.staged);

    const { job, isChunk: isInstalment } = this.pass.context;
    const recorder =
      job.journal && new JournalRecorder(this.comparison, writer, job.journal, this.position, isInstalment);
    await recorder?.beforeWrite();

    const canCapture = this.summary.inserted === 0 || (session.supportsReturning && !shape.table.reroutesInserts);
    const byKey = isFoundByKey(shape);
    if (!byKey && !canCapture && this.#linked.length > 0) throw idsUnavailableError(shape);
    const columns = [...new Set([...this.#linked, ...((!byKey && canCapture && recorder?.identifyingColumns) || [])])];
    const made =
      !byKey && columns.length > 0 ? await project(context, changes, columns, { updatesOnly: true }) : undefined;
    if (made && this.summary.inserted > 0) await writer.capture(columns, made);
    if (this.summary.inserted > 0 && session.dialect.capabilities.reusesIds)
      await this.pass.subscriptionsOf(shape.table).removeOrphans();
    try {
      await attemptRepeatedly(session, () => writer.writeAll());
    } catch (error) {
      const refusal = refusalOf(session, error);
      if (!refusal) throw error;
      return { refusal, writer };
    }
    if (made) await work.analyze(made, [LINE]);
    // Where every row inserts, what the inserts returned is all that there is to know.
    if (made && shape.key.length === 0) this.links = made;
    else if (columns.length > 0) {
      const links = await linkRows(context, stage, columns, made && { changes, made, stored }).catch(
        async (error: unknown) => {
          // A row cannot be linked if the application has just inserted a second record with its key.
          if (!(await this.countDuplicates(countDuplicates).catch(() => 0))) throw error;
        },
      );
      if (!links) return 'changed';
      await this.#link(links);
    }
    if (recorder && byKey) this.entry = await this.#recordInOrder(recorder);
    this.entry ??= await recorder?.afterWrite(byKey ? 'key' : made && this.links);
    if (recorder) this.pass.runInBackground(recorder.writeDuplicateParents());
    return undefined;
  }

  /** How many of the records that it has inserted share their key with another, where no unique index prevents that. */
  async countDuplicates(count = countDuplicatesBeforeCommit): Promise<number> {
    const { context, changes } = this.comparison;
    const keyed =
      this.writer && this.summary.inserted > 0 && layoutOfNonUniqueKey(context.layout, context.work.session);
    return keyed ? count(context, keyed, changes) : 0;
  }

  /** Gives nothing unless each row that has not failed made a record of its own, in the file's order, in an empty table. */
  async #recordInOrder(recorder: JournalRecorder): Promise<ManifestRecord | undefined> {
    const { context, stored, ordering: arrangement } = this.comparison;
    const { lines, duplicateParents: twins, failedRows: verdicts, filteredCount: spared } = this.staged;
    if (stored || spared > 0 || twins || context.repeats || arrangement?.order || !assignsIdsInOrder(context.layout))
      return undefined;
    const { inserted } = this.summary;
    if (lines.size - verdicts.lines.filter((line) => lines.has(line)).length !== inserted) return undefined;
    function* landed() {
      for (const line of lines) if (!verdicts.has(line)) yield line;
    }
    return journalInIdOrder(context.layout, context.work.session, recorder, landed(), inserted);
  }

  async #link(links: WorkTable): Promise<void> {
    const { context } = this.comparison;
    this.links = links;
    if (context.layout.urn)
      await this.pass.subscriptionsOf(context.layout.table).save(context, links, this.pass.dryRun !== undefined);
  }
}
