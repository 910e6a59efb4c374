import { at } from '../../core/lists.js';
import type { ManifestRecord } from '../journal.js';
import type { Change, RecordSummary } from '../target.js';
import { Comparison } from './compare/comparison.js';
import type { WriteKind } from './constraints/dependency-graph.js';
import { project } from './constraints/projection.js';
import { mayFreeUniqueValue } from './constraints/relations.js';
import { tryCheck } from './constraints/rule-checker.js';
import { JournalRecorder } from './journal/recorder.js';
import type { Pass } from './pass.js';
import type { DryRun } from './plan/dry-run.js';
import { eachChange } from './plan/preview.js';
import { References } from './plan/references.js';
import { fillDerivedFields } from './resolve/derived-fields.js';
import { idsUnavailableError, isFoundByKey, linkRows, resolvedFromLinks } from './resolve/links.js';
import { lookUp, type ResolvedValues } from './resolve/lookups.js';
import { isSatisfiedByMapping, referencedColumns } from './resolve/record-dependencies.js';
import { skipRetiredRows } from './retire/retired-rows.js';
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

/** Merges one record of the template in one pass: resolve, compare, and then write or simulate. */
export class RecordMerge {
  summary: RecordSummary = { inserted: 0, updated: 0, unchanged: 0, repeats: 0 };
  /** After the write: for each staged row, its record's values in the columns that other records refer to. */
  links: WorkTable | undefined;
  writer: RecordWriter | undefined;
  /** In a plan, once the record is simulated. */
  references: References | undefined;
  /** After the write: this record's entry in the journal's manifest. */
  entry: ManifestRecord | undefined;
  readonly comparison: Comparison;
  readonly #resolved = new Map<FieldSlot, ResolvedValues>();
  readonly #linkedColumns: Column[];
  #kinds: Record<WriteKind, number> = { update: 0, insert: 0, insertGeneratingId: 0 };

  constructor(
    readonly pass: Pass,
    readonly position: number,
    readonly staged: StagedRecords,
  ) {
    this.comparison = new Comparison(staged, pass.context.unforeseen);
    this.comparison.context.databaseJudges = pass.context.databaseJudges;
    const urnColumns = staged.layout.urn?.found.map(({ column }) => column) ?? [];
    const { records } = pass.context.job;
    const { table } = staged.layout;
    // Another entry for the same table must not retire the records that this one writes.
    const isShared = records.some((other, r) => r !== position && other.retire && other.table.id === table.id);
    this.#linkedColumns = [
      ...new Set([
        ...referencedColumns(position, pass.context.job),
        ...urnColumns,
        ...((isShared && table.identity) || []),
      ]),
    ];
  }

  /** Resolves the remaining lookups whose table `isReady`. */
  async lookUp(isReady: (table: SqlTable) => boolean = () => true): Promise<void> {
    const { staged } = this;
    for (const [slot, inputs] of staged.unresolved) {
      const { lookup } = staged.layout.fieldOf(slot);
      if (!lookup || this.#resolved.has(slot) || !isReady(lookup.table as SqlTable)) continue;
      const table = this.pass.view(lookup.table as SqlTable);
      this.#resolved.set(slot, await lookUp(this.comparison.context, staged.table, slot, inputs, lookup, table));
    }
  }

  async compare(): Promise<void> {
    const { pass, staged, comparison } = this;
    const { context } = comparison;
    const { layout } = context;
    const table = layout.spec.table as SqlTable;
    layout.table = pass.view({
      ...table,
      foreignKeys: table.foreignKeys.filter((parent) => !isSatisfiedByMapping(parent, layout.spec, pass.context.job)),
    });
    await this.lookUp();
    await pass.retiring?.beforeResolving(this);
    for (const slot of staged.derived.keys()) {
      const { ref } = layout.fieldOf(slot);
      if (!ref) continue;
      slot.alias = `its ${at(pass.context.job.records, ref.record).name}`;
      if (!staged.unresolved.some(([other]) => other === slot)) continue;
      this.#resolved.set(slot, resolvedFromLinks(pass.linksOf(ref.record), slot, ref.returns as Column));
    }
    await comparison.removeFailed();
    if (this.#resolved.size > 0)
      comparison.stage = await fillDerivedFields(context, comparison.stage, this.#resolved, staged.partlyResolved);
    if (layout.urn) {
      await comparison.removeFailed();
      comparison.stage = await matchUrns(context, comparison.stage, layout.urn, pass.context.subscriptionsOf(table));
    }
    await skipRetiredRows(comparison, pass.context.job);
    await pass.retiring?.beforeComparing(this);
    await comparison.run(pass.context.job, this.#linkedColumns, pass.context.onRound);
    ({ summary: this.summary, kinds: this.#kinds } = await comparison.count());
  }

  /**
   * Returns the first changes, and lets later records see them as written. With `copiesTable`, they see the whole
   * table.
   */
  async simulate(dryRun: DryRun, limit: number, copiesTable: boolean): Promise<Change[]> {
    const { context, changes, stage, stored } = this.comparison;
    const { layout } = context;
    const shown: Change[] = [];
    const { onChange } = this.pass.context.job;
    const references = new References(this, dryRun, onChange?.needsReferences === true);
    this.references = references;
    const describe = async (page: Change[]) => {
      await references.add(references.isForAll ? page : page.slice(0, limit - shown.length));
      for (const change of page) references.markNew(change);
    };
    const list = (change: Change) => {
      if (shown.length < limit) shown.push(change);
      onChange?.(change);
    };
    await eachChange(context, changes, list, { describe, limit: onChange ? Infinity : limit });

    for (const column of layout.table.fields.filter(({ computed }) => computed)) {
      await tryCheck(context, `the generated column ${column.name}`, () => project(context, changes, [column]));
    }
    const columns = copiesTable
      ? [...new Set([...layout.table.fields, ...(layout.table.identity ?? [])])]
      : this.#linkedColumns;
    if (columns.length === 0) return shown;
    const made = await dryRun.project(context, changes, columns);
    if (this.#linkedColumns.length > 0)
      await this.#saveLinks(await linkRows(context, stage, this.#linkedColumns, { changes, made, stored }));
    if (copiesTable) await dryRun.copy(context, changes, made, columns);
    return shown;
  }

  /**
   * Returns undefined on success. Otherwise the application has `changed` the records, or the database rejected a
   * write.
   */
  async write(): Promise<'changed' | { refusal: Rejection; writer: RecordWriter } | undefined> {
    const { context, changes, stage, stored, ordering } = this.comparison;
    const { layout, work } = context;
    const { session } = work;
    const writer = new RecordWriter(context, changes, this.#kinds, this.summary.unchanged);
    this.writer = writer;
    await writer.setOrder(ordering?.order);
    if (!(await writer.lock())) return 'changed';
    if (context.databaseJudges && mayFreeUniqueValue(layout, writer.locked.updated)) return 'changed';
    await writer.guardCounters(this.staged);

    const { job, keptValues } = this.pass.context;
    if (job.onChange && this.summary.updated > 0)
      await eachChange(context, changes, job.onChange, { updatesOnly: true });
    const recorder =
      job.journal &&
      new JournalRecorder(this.comparison, writer, job.journal, this.position, keptValues?.[this.position]);
    await recorder?.beforeWrite();

    const canCapture = this.summary.inserted === 0 || (session.supportsReturning && !layout.table.reroutesInserts);
    const byKey = isFoundByKey(layout);
    if (!byKey && !canCapture && this.#linkedColumns.length > 0) throw idsUnavailableError(layout);
    const columns = [
      ...new Set([...this.#linkedColumns, ...((!byKey && canCapture && recorder?.identifyingColumns) || [])]),
    ];
    const made =
      !byKey && columns.length > 0 ? await project(context, changes, columns, { updatesOnly: true }) : undefined;
    if (made && this.summary.inserted > 0) await writer.capture(columns, made);
    if (this.summary.inserted > 0 && session.dialect.capabilities.reusesIds)
      await this.pass.context.subscriptionsOf(layout.table).removeOrphans();
    try {
      await attemptRepeatedly(session, () => writer.writeAll());
    } catch (error) {
      const refusal = refusalOf(session, error);
      if (!refusal) throw error;
      return { refusal, writer };
    }
    if (made) await work.analyze(made, [LINE]);
    // With no key every row is an insert, so the values that the inserts returned are the links.
    if (made && layout.key.length === 0) this.links = made;
    else if (columns.length > 0) {
      const links = await linkRows(context, stage, columns, made && { changes, made, stored }).catch(
        async (error: unknown) => {
          // Linking fails if the application has just inserted a second record with a row's key.
          if (!(await this.countDuplicates(countDuplicates).catch(() => 0))) throw error;
        },
      );
      if (!links) return 'changed';
      await this.#saveLinks(links);
    }
    this.entry = await recorder?.afterWrite(byKey ? 'key' : made && this.links);
    if (recorder) this.pass.runInBackground(recorder.writeDuplicateParents());
    return undefined;
  }

  /** How many inserted records share their key with another record, if no unique index prevents that. */
  async countDuplicates(count = countDuplicatesBeforeCommit): Promise<number> {
    const { context, changes } = this.comparison;
    const keyed =
      this.writer && this.summary.inserted > 0 && layoutOfNonUniqueKey(context.layout, context.work.session);
    return keyed ? count(context, keyed, changes) : 0;
  }

  async #saveLinks(links: WorkTable): Promise<void> {
    const { context } = this.comparison;
    this.links = links;
    if (context.layout.urn)
      await this.pass.context
        .subscriptionsOf(context.layout.table)
        .save(context, links, this.pass.dryRun !== undefined);
  }
}
