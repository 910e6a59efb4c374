import type { Issue } from '../../../core/errors.js';
import { LineSet } from '../../../core/line-set.js';
import { at } from '../../../core/lists.js';
import type { Disagreements } from '../../disagreements.js';
import type { ManifestRecord } from '../../journal.js';
import {
  type RecordWrite,
  RowRefusedError,
  type RowWriter,
  type RowWriterOptions,
  type SavedRecord,
} from '../../row-writer.js';
import type { MergeJob } from '../../target.js';
import { detectUnnormalizedKey } from '../compare/diff.js';
import { findDisagreements } from '../compare/disagreements.js';
import { counterSlot } from '../constraints/write-order.js';
import { manifestRecord, recordedIdentity } from '../journal/recorder.js';
import { isFoundByKey } from '../resolve/links.js';
import { referencedColumns } from '../resolve/record-dependencies.js';
import type { Column, SqlTable } from '../schema.js';
import { type Rejection, select } from '../session.js';
import { isIndexed, StagingLayout } from '../stage/layout.js';
import type { StagedRecords } from '../stage/staged-records.js';
import type { StatementRunner } from '../statements/statement-runner.js';
import type { Subscriptions } from '../urns/subscriptions.js';
import { LINE } from '../work-tables.js';
import { refusalOf, refusedRow } from '../write/bisect.js';
import { layoutOfNonUniqueKey } from '../write/concurrent-inserts.js';
import { reserveExplicitIds } from '../write/counters.js';
import { isLockConflict, LockRetry } from '../write/locks.js';
import { examine } from './diagnose.js';
import { RowLookups } from './lookups.js';
import { RecordReader, type StoredRecord } from './record-reader.js';
import { ConcurrentChange, RecordWriter } from './record-writer.js';
import { RowStatements } from './row-statements.js';
import { takenIdGuard } from './taken-ids.js';
import type { SqlTransactions } from './transactions.js';
import { RowUrns } from './urn.js';

/** How often a row is tried whose records the application keeps changing. */
const MAX_TRIES = 10;
/** With fewer rows, a search through a whole table for each is not worth a warning. */
const MANY_ROWS = 1000;

/**
 * Writes the rows that a merge has staged, each in a transaction of its own. The set-based steps take dozens of statements
 * whatever the number of rows, so here a row is matched and written by a few, and the database checks the constraints.
 */
export class SqlRowWriter implements RowWriter {
  readonly records: ManifestRecord[] = [];
  readonly warnings: Issue[] = [];
  readonly #savers: RecordWriter[] = [];
  /** The lines that were committed, and those of the row in hand. */
  readonly #landed = new LineSet();
  #pendingLines: number[] = [];
  /** By table: the state of the others' writes when its gone URNs were last forgotten. */
  #swept = new Map<string, unknown>();
  #sweptNow = new Map<string, unknown>();
  /** A listener must not hear of a record that the commit is going to refuse, and a commit cannot be tried again. */
  #checksEarly = false;

  constructor(
    readonly job: MergeJob,
    readonly transactions: SqlTransactions,
    readonly statements: StatementRunner,
  ) {}

  /** Records are saved in the order in which they are added. */
  async add(
    position: number,
    intake: StagedRecords,
    subscriptions: Subscriptions | undefined,
    setting: RowWriterOptions,
  ): Promise<void> {
    const { job, transactions } = this;
    const { layout: shape, work } = intake;
    const { table, dialect, urn } = shape;
    await work.index(intake.table, [LINE]);
    for (const slot of intake.derived.keys()) {
      const { ref } = shape.fieldOf(slot);
      if (ref) slot.alias = `its ${at(job.records, ref.record).name}`;
    }
    if (job.allow.includes('insert') && work.session.counters && counterSlot(shape)) {
      await transactions.send([]);
      await reserveExplicitIds(intake);
      await transactions.commit();
    }
    const keyed = urn ? new StagingLayout(shape.spec, false, dialect) : shape;
    const untidy = await detectUnnormalizedKey(keyed, work.session);
    this.#warnOfSearches(intake, keyed);

    const columnOf = (name: string) =>
      [...table.fields, ...(table.identity ?? [])].find((column) => column.name === name);
    const newer = ((await setting.staleRowChecks?.(table)) ?? []).map((data) => ({
      ...data,
      columns: data.fields.flatMap((name) => columnOf(name) ?? []),
    }));
    const referred = referencedColumns(position, job);
    const identity = shape.identity.map(({ column }) => column);
    const exact = [...identity, ...recordedIdentity(shape), ...referred];
    const shown = [...referred, ...(urn ? identity : [])];
    const isListenedTo = setting.hasListeners(position);
    const { deferredConstraintsQuery: anyDeferred } = work.session.transaction;
    if (anyDeferred) this.#checksEarly = (await select(work.session, anyDeferred)).length > 0;
    const written = new RecordReader(dialect, exact, [...shown, ...(isListenedTo ? table.fields : [])]);
    const canReturn = work.session.supportsReturning && !table.reroutesInserts && written.select([]) !== '';
    const byKey = isFoundByKey(shape) && (shape.keyIsIndexed || !canReturn);
    const routines = new RowStatements(intake, transactions, job.allow, untidy, {
      matched: new RecordReader(dialect, [...exact, ...newer.flatMap(({ columns }) => columns)], shown),
      written,
      returned: canReturn && !byKey ? written : undefined,
    });
    const saver = new RecordWriter(position, intake, {
      routines,
      answers: new RowLookups(intake, transactions),
      urns: urn && new RowUrns(intake, urn, keyed, untidy, subscriptions as Subscriptions, transactions),
      newer,
      isParent: referred.length > 0,
      isListenedTo,
      isFoundByKey: byKey,
      mayDouble: !urn && layoutOfNonUniqueKey(shape, work.session) !== undefined,
      refuseTakenId: await takenIdGuard(shape, work.session),
      beforeInsert: () => this.#forgetGone(subscriptions),
    });
    this.#savers.push(saver);
    this.records.push(
      manifestRecord(
        shape,
        position,
        routines.updated.map(({ column }) => column),
      ),
    );
  }

  async save(lines: number[]): ReturnType<RowWriter['save']> {
    const { transactions } = this;
    const retry = new LockRetry(transactions.session);
    let lockSql: string | undefined;
    for (let tries = 1; ; ) {
      const reached: { saver?: RecordWriter; line: number } = { line: 0 };
      try {
        // Nothing is held yet, so this wait is safe. It also gets the row a place in the queue for a busy record.
        if (lockSql) await transactions.waitFor(lockSql, retry.millisecondsLeft);
        transactions.waitBriefly();
        return await this.#write(lines, reached);
      } catch (error) {
        if (isLockConflict(transactions.session, error)) {
          await transactions.rollback();
          await retry.pauseAfter(error);
          lockSql = reached.saver?.lockSql;
          continue;
        }
        const refusal = refusalOf(transactions.session, error);
        if (!refusal && !(error instanceof ConcurrentChange)) throw error;
        await transactions.rollback();
        // A clash may be with a record that the application has just inserted, and that the row would now match.
        if (refusal && (refusal.kind !== 'relation' || tries > 1)) throw await this.#explain(refusal, reached);
        if (tries++ === MAX_TRIES)
          throw new RowRefusedError({
            message: 'Its record kept changing while the row was written. Retry it at a quieter time',
          });
      }
    }
  }

  replay(touch: RecordWrite): void {
    this.#savers.find(({ position }) => position === touch[0])?.recall(touch);
    this.#landed.add(touch[1]);
  }

  afterCommit(): void {
    for (const saver of this.#savers) saver.settle(true);
    this.#swept = this.#sweptNow;
    for (const line of this.#pendingLines) this.#landed.add(line);
  }

  async disagreements(): ReturnType<RowWriter['disagreements']> {
    const { transactions } = this;
    const found = new Map<number, Disagreements>();
    const ifLanded = (line: number) => (this.#landed.has(line) ? line : undefined);
    for (const { position, intake } of this.#savers.filter(({ parts }) => parts.isParent)) {
      await transactions.send([]);
      const staged = { rows: intake.table, isGrouped: false };
      found.set(position, await findDisagreements(transactions.session, intake.layout, staged, ifLanded));
    }
    return found;
  }

  async results(): ReturnType<RowWriter['results']> {
    const { statements, transactions } = this;
    if (statements.script.results.length > 0) await transactions.send([]);
    return { rows: await statements.report('results'), warnings: statements.warnings };
  }

  async #write(lines: number[], reached: { saver?: RecordWriter; line: number }): ReturnType<RowWriter['save']> {
    const { session } = this.transactions;
    const made = new Map<string, StoredRecord | undefined>();
    const parents = (position: number, line: number) => made.get(`${position} ${line}`);
    const saved: SavedRecord[] = [];
    const behind = new Set<RecordWriter>();
    this.#sweptNow = new Map(this.#swept);
    this.#pendingLines = lines;
    for (const saver of this.#savers) saver.settle(false);
    for (const saver of this.#savers) {
      for (const line of lines) {
        Object.assign(reached, { saver, line });
        const saving = await saver.save(line, parents);
        if (!saving) continue;
        if ('outdated' in saving) return saving;
        made.set(`${saver.position} ${line}`, saving.found);
        saved.push(saving);
        if (saving.givesCounter) behind.add(saver);
      }
    }
    if (this.#checksEarly && this.transactions.hasWritten) await session.checkDeferred?.();
    for (const { intake } of behind)
      for (const { column } of intake.layout.slots)
        if (column.counter) await session.advanceCounter?.(intake.layout.table, column);
    return saved;
  }

  async #explain(
    refusal: Rejection,
    { saver, line }: { saver?: RecordWriter; line: number },
  ): Promise<RowRefusedError> {
    let found: RowRefusedError | undefined;
    if (saver?.last) {
      const earlier = this.#savers.slice(0, this.#savers.indexOf(saver));
      const gone = new Set(earlier.map(({ intake }) => intake.layout.table.id));
      await this.transactions.send(saver.last.fill);
      found = await examine(saver.intake, line, saver.last.identity, gone, this.job.allow);
    }
    return found ?? new RowRefusedError({ message: refusedRow(refusal) });
  }

  /** Only another connection can have deleted a record, so the search for those is made only after one has written. */
  async #forgetGone(subscriptions: Subscriptions | undefined): Promise<void> {
    const { session } = this.transactions;
    const { dataVersionQuery: othersWrites } = session.transaction;
    if (!subscriptions?.store.exists || !session.dialect.capabilities.reusesIds) return;
    const state = othersWrites && (await select(session, othersWrites))[0]?.[0];
    if (state && this.#sweptNow.get(subscriptions.table.id) === state) return;
    await subscriptions.removeOrphans();
    this.#sweptNow.set(subscriptions.table.id, state);
  }

  #warnOfSearches({ derived, layout: shape, stage }: StagedRecords, keyed: StagingLayout): void {
    const searches: [SqlTable, Column[]][] = [...derived].flatMap(([slot, inputs]) => {
      const table = shape.fieldOf(slot).lookup?.table as SqlTable | undefined;
      const columns = inputs.map(({ column }) => column);
      return table && !isIndexed(table, columns) ? [[table, columns]] : [];
    });
    if (keyed.key.length > 0 && !keyed.keyIsIndexed && !shape.table.creation)
      searches.push([shape.table, keyed.key.map(({ column }) => column)]);
    for (const [table, columns] of stage.singles >= MANY_ROWS ? searches : []) {
      const names = columns.map(({ name }) => name).join(', ');
      this.warnings.push({
        message: `No index finds records of ${table.name} by ${names}, so each row reads the whole table. Add one, or use bulk mode`,
      });
    }
  }
}
