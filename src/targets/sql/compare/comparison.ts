import type { MergeJob, Operation, RecordSummary } from '../../target.js';
import type { WriteKind } from '../constraints/dependency-graph.js';
import { failTakenValues } from '../constraints/relations.js';
import { checkRows } from '../constraints/row-checks.js';
import type { MergeContext } from '../constraints/rule-checker.js';
import { type OrderingResult, orderChanges, writeKindOf } from '../constraints/write-order.js';
import { referencedColumns } from '../resolve/record-dependencies.js';
import type { Column } from '../schema.js';
import { selectNumbers } from '../session.js';
import { namesOf } from '../stage/layout.js';
import type { Stage } from '../stage/stage.js';
import type { StagedRecords } from '../stage/staged-records.js';
import { GROUP, LINE, type WorkTable } from '../work-tables.js';
import { diff, StoredRecords, takeRespelled } from './diff.js';
import { findDisagreements } from './disagreements.js';
import { RepeatedKeys } from './repeated-keys.js';
import { skipStaleRows } from './stale-rows.js';

/** One record's way from staged rows to changes that the table should take. After each step, failed rows are withdrawn. */
export class Comparison {
  readonly context: MergeContext;
  stage: Stage;
  stored: StoredRecords | undefined;
  ordering: OrderingResult | undefined;
  /** Where keys are listed as the file has them: the single rows that change nothing, and whose record spells its key otherwise. */
  respelled: WorkTable | undefined;
  #changes: WorkTable | undefined;
  /** Rows of a retry that must not change their record, which has newer data. */
  #spared: WorkTable | undefined;
  /** How many of the failed lines have been withdrawn. */
  #heard = 0;
  /** Other records refer to this one, so its key is expected to repeat. */
  #isParent = false;
  /** Staged lines that have failed themselves and still stand for twins, each with the first of those. */
  readonly #moved = new Map<number, number>();

  constructor(
    readonly staged: StagedRecords,
    unforeseen: Set<string>,
  ) {
    const { layout: shape, work, fail } = staged;
    this.context = {
      layout: shape,
      work,
      fail,
      unforeseen,
      repeats: undefined,
      firstLineOf: (line) => this.#moved.get(line) ?? line,
    };
    this.stage = staged.stage;
  }

  /** The records to insert or update. Where nothing can match, this is the stage itself. */
  get changes(): WorkTable {
    return this.#changes ?? this.stage.table;
  }

  /** Whether rows that it counted on have failed since it was settled. */
  get hasNewFailures(): boolean {
    const { failedRows: verdicts, duplicateParents: twins } = this.staged;
    return verdicts.lines
      .slice(this.#heard)
      .some((line) => !twins || this.context.firstLineOf(twins.stagedAs(line)) === line);
  }

  /** `onRound` hears of each time that failures send it round again. */
  async run(job: MergeJob, alsoRead: Column[], onRound: () => void): Promise<void> {
    const { context } = this;
    const { allow, findStaleRows: outdated, records } = job;
    const position = records.findIndex(({ name }) => name === context.layout.spec.name);
    this.#isParent = referencedColumns(position, job).length > 0;
    await this.removeFailed();
    context.repeats = await RepeatedKeys.takeFrom(this.stage, context, job);
    this.stored = await StoredRecords.open(context, alsoRead);
    await this.stored?.failAmbiguous(this.stage.table);
    await this.removeFailed();
    if (outdated && this.stored) this.#spared = await skipStaleRows(this, this.stored, outdated);
    await this.removeFailed();

    // Each row is first judged by itself, whether or not its key repeats.
    const { dialect, insertsUpdateFields } = context.layout;
    const canServe = !context.repeats || (dialect.capabilities.restoresReinserts && !insertsUpdateFields);
    const marksRespelled = Boolean(this.stored && this.staged.keyList?.isComplete && !context.layout.keyIsLiteral);
    if (this.stored || !canServe) this.#changes = await this.#diff(this.stage.table, { marksRespelled });
    if (marksRespelled) this.respelled = await takeRespelled(context, this.changes);
    await context.repeats?.blankUnwritten(this.changes, 'single');
    await checkRows(context, this.changes, allow);
    if (context.repeats) {
      const each = await this.#diff(context.repeats.rows, {});
      await context.repeats.blankUnwritten(each, 'repeated');
      await checkRows(context, each, allow, true);
      await failTakenValues(context, each, this.changes);
      await context.work.drop(each);
    }
    await this.removeFailed();

    this.staged.failedRows.provisional = true;
    for (;;) {
      await this.#compareGroups(allow);
      if (!(await this.removeFailed())) {
        this.ordering ??= await orderChanges(context, this.changes, this.#moved.size > 0);
        if (!(await this.removeFailed())) break;
      }
      onRound();
    }
    this.staged.failedRows.provisional = false;
  }

  /** Takes out the rows that have failed since it last did, in any record, and tells whether there were any. */
  async removeFailed(): Promise<boolean> {
    const { layout: shape, work, repeats } = this.context;
    const { lines } = this.staged.failedRows;
    if (this.#heard === lines.length) return false;
    const gone = this.#stagedLinesOf(lines.slice(this.#heard));
    this.#heard = lines.length;
    const failed = await work.createFromLists('failed', { [LINE]: Float64Array.from(gone).sort() });
    const remove = (table: WorkTable) =>
      work.session.run(shape.dialect.deleteListed(table.sql, LINE, failed.sql, LINE));
    // This goes first: a folded record carries the line of one of its rows, and must not be counted as that row.
    await repeats?.removeFailed(failed, this.changes);
    let removed = await remove(this.stage.table);
    this.stage.singles -= removed;
    if (this.#changes) removed = await remove(this.#changes);
    if (this.ordering?.failed === removed) this.ordering.failed = 0;
    else this.ordering = undefined;
    await work.drop(failed);
    return true;
  }

  async count(): Promise<{ summary: RecordSummary; kinds: Record<WriteKind, number> }> {
    const { layout: shape, work, repeats } = this.context;
    const ofKind = (kind: number) => `COUNT(CASE WHEN ${writeKindOf(shape, 'c')} = ${kind} THEN 1 END)`;
    const [total = 0, update = 0, insert = 0] = await selectNumbers(
      work.session,
      `SELECT COUNT(*), ${ofKind(0)}, ${ofKind(1)} FROM ${this.changes.sql} c`,
    );
    const { rows, groups } = (await repeats?.count()) ?? { rows: 0, groups: 0 };
    const disagreements =
      repeats && this.#isParent
        ? await findDisagreements(
            work.session,
            shape,
            { rows: repeats.rows, isGrouped: true },
            this.context.firstLineOf,
          )
        : undefined;
    return {
      summary: {
        inserted: total - update,
        updated: update,
        unchanged: this.staged.filteredCount + this.stage.singles + groups - total,
        repeats: this.#isParent ? 0 : rows - groups,
        disagreements,
      },
      kinds: { update, insert, insertDrawingId: total - update - insert },
    };
  }

  async #diff(rows: WorkTable, how: Parameters<typeof diff>[3]): Promise<WorkTable> {
    const { layout: shape, work } = this.context;
    const candidates = await diff(this.context, rows, this.stored, how);
    if (this.#spared) await work.session.run(shape.dialect.deleteListed(candidates.sql, LINE, this.#spared.sql, LINE));
    return candidates;
  }

  /** A staged line goes only once all its twins have failed. */
  #stagedLinesOf(failed: number[]): number[] {
    const { duplicateParents: twins, failedRows: verdicts } = this.staged;
    if (!twins) return failed;
    const gone: number[] = [];
    for (const staged of new Set(failed.map((line) => twins.stagedAs(line)))) {
      let first: number | undefined;
      for (const line of twins.linesOf(staged)) {
        if (verdicts.has(line)) continue;
        first = line;
        break;
      }
      if (first === undefined) gone.push(staged);
      else if (first !== staged) this.#moved.set(staged, first);
    }
    return gone;
  }

  /** Folds, compares and screens the groups of repeated keys that are new or have lost a row. */
  async #compareGroups(allow: readonly Operation[]): Promise<void> {
    const { context } = this;
    const folded = await context.repeats?.fold();
    if (!folded) return;
    const candidates = await this.#diff(folded, { grouped: true });
    await context.repeats?.blankUnwritten(candidates, 'folded');
    await checkRows(context, candidates, allow);
    const names = namesOf(context.layout.candidateColumns);
    await context.work.session.run(`INSERT INTO ${this.changes.sql} (${names}) SELECT ${names} FROM ${candidates.sql}`);
    await context.work.analyze(this.changes, [LINE, GROUP, 'lading_id0']);
    await context.work.drop(folded, candidates);
    this.ordering = undefined;
  }
}
