import type { Issue } from '../../../core/errors.js';
import { at } from '../../../core/lists.js';
import { displayKey } from '../../journal.js';
import type { UndoChange, UndoCounts, UndoJob } from '../../undo.js';
import { wasChanged } from '../journal/recorder.js';
import type { IncomingForeignKey } from '../schema.js';
import { type Rejection, select } from '../session.js';
import type { Subscriptions } from '../urns/subscriptions.js';
import { all, any, LINE, type WorkTables } from '../work-tables.js';
import { RowsDiscardedError } from '../write/bisect.js';
import { Deletion } from '../write/deletion.js';
import { ListedRecords } from '../write/listed-records.js';
import { CHANGED } from '../write/locked-updates.js';
import { refuseHiddenReferrers, restoresAny, withTemporaryIndexes } from './foreign-keys.js';
import { type JournalTables, oldName } from './journal-tables.js';
import { leftIssue, REASONS, type Reason, referencedBy, refusedBy } from './left-records.js';

/** Undoes one record's writes to its table. */
export class TableUndo {
  readonly counts: UndoCounts = { deleted: 0, restored: 0, left: 0 };
  readonly changes: UndoChange[] = [];
  /** The records that are left as they are, by line. */
  readonly #left = new Map<number, Reason>();
  /** The lines of the inserted records that someone has deleted. */
  readonly #gone: number[] = [];
  readonly #work: WorkTables;
  readonly #records: ListedRecords;

  constructor(
    readonly journal: JournalTables,
    readonly referrers: IncomingForeignKey[],
    readonly subscriptions: Subscriptions,
    /** Under a scope: SQL that is true where the record `t` is in it. */
    readonly inScope: string | undefined,
  ) {
    this.#work = journal.work;
    this.#records = new ListedRecords(journal.work, journal.table, journal.written, journal.identity);
  }

  async run(limit: number): Promise<void> {
    const updatePositions: [line: number, position: number][] = [];
    let inserts: number[] = [];
    await this.journal.lockAndCheck(this.inScope, (line, position, state) => {
      // An inserted record that someone has deleted is as the undo would leave it.
      if (state === 'deleted' && position === undefined) this.#gone.push(line);
      else if (state !== 'intact') this.#left.set(line, REASONS[state]);
      else if (position === undefined) inserts.push(line);
      else updatePositions.push([line, position]);
    });
    // Undo in reverse order, so that a unique value that moved between records can move back.
    let updates = updatePositions.sort((a, b) => b[1] - a[1]).map(([line]) => line);
    inserts.sort((a, b) => b - a);
    const { table, record } = this.journal;
    const { session } = this.#work;
    // A foreign key can point only at indexed columns.
    const mayCascade = inserts.length > 0 || (updates.length > 0 && restoresAny(record, table.indexes.flat()));
    if (mayCascade) await refuseHiddenReferrers(table, session);
    const planned = await this.#listChanges([...updates, ...inserts], limit);
    updates = await this.#withoutLostReferences(updates);

    const scansOf = ({ own }: IncomingForeignKey) => inserts.length + (restoresAny(record, own) ? updates.length : 0);
    await withTemporaryIndexes(session, this.referrers, scansOf, async () => {
      // A restore can need a delete to free a value, and a delete a restore to stop pointing at it.
      for (let before = Infinity; updates.length + inserts.length < before && before > 0; ) {
        before = updates.length + inserts.length;
        const unrestored = await this.#restore(updates);
        const undeleted = await this.#delete(inserts);
        this.counts.restored += updates.length - unrestored.length;
        this.counts.deleted += inserts.length - undeleted.length;
        [updates, inserts] = [unrestored, undeleted];
      }
    });
    this.counts.left = this.#left.size;
    this.changes.push(...planned.filter(({ line }) => !this.#left.has(line)));
  }

  /** The lines of the records that `run` did not write. */
  get untouched(): number[] {
    return [...this.#left.keys(), ...this.#gone];
  }

  /** An error for each record that `run` left as it is. */
  async errors({ fileKeys }: UndoJob): Promise<Issue[]> {
    const { record } = this.journal;
    const errors: Issue[] = [];
    if (this.#left.size === 0) return errors;
    const keyOf = await fileKeys?.();
    await this.#records.withLines([...this.#left.keys()], (from) =>
      this.#work.session.each(`SELECT ${this.#keyColumns} FROM ${from}`, ([line, ...values]) => {
        const key = keyOf?.(record.position, Number(line));
        errors.push(leftIssue(record, Number(line), values, key, this.#left.get(Number(line)) as Reason));
      }),
    );
    return errors;
  }

  get #keyColumns(): string {
    const { dialect } = this.#work.session;
    return [
      `e.${LINE}`,
      ...this.journal.identity.map(({ name, column }) => dialect.displayText(`e.${name}`, column)),
    ].join(', ');
  }

  async #listChanges(lines: number[], limit: number): Promise<UndoChange[]> {
    const { record, table, before, fields, match } = this.journal;
    const { session } = this.#work;
    if (lines.length === 0 || limit === 0) return [];
    const { dialect } = session;
    const first = [...Float64Array.from(lines).sort().subarray(0, limit)];
    // Each list of fields has a query of its own, because databases limit the columns of a result.
    const [keys, now, old] = await this.#records.withLines(first, async (from) => {
      const read = (values: string[]) =>
        select(
          session,
          `SELECT ${[`b.${CHANGED}`, ...values]} FROM ${from} JOIN ${table.sql} t ON ${match} LEFT JOIN ${before.sql} b ON b.${LINE} = e.${LINE} ORDER BY e.${LINE}`,
        );
      return [
        await read([this.#keyColumns]),
        await read(fields.map((column) => dialect.displayText(`t.${column.sql}`, column))),
        await read(fields.map((column, i) => dialect.displayText(`b.${oldName(i)}`, column))),
      ];
    });
    return keys.map(([changed, line, ...key], row) => {
      const restored = fields.flatMap(({ name }, i) =>
        changed?.[i] === '1' ? [[name, { from: at(at(now, row), i + 1), to: at(at(old, row), i + 1) }] as const] : [],
      );
      return {
        line: Number(line),
        record: record.name,
        operation: changed ? 'restore' : 'delete',
        key: displayKey(record.identity, key),
        fields: Object.fromEntries(restored),
      };
    });
  }

  /** Leaves out the updates whose restoring would clear the references to their records. */
  async #withoutLostReferences(lines: number[]): Promise<number[]> {
    for (const foreignKey of this.referrers.filter(({ followsUpdates }) => !followsUpdates)) {
      // Any restored field may change a generated column.
      const isGenerated = foreignKey.own.some(({ readOnly }) => readOnly);
      const restores = this.journal.fields.flatMap((column, i) =>
        isGenerated || foreignKey.own.includes(column) ? wasChanged(`b.${CHANGED}`, i) : [],
      );
      if (restores.length === 0 || lines.length === 0) continue;
      await this.#records.eachReference(
        lines,
        foreignKey,
        (line) => this.#left.set(line, referencedBy(foreignKey.name)),
        `LEFT JOIN ${this.journal.before.sql} b ON b.${LINE} = e.${LINE} WHERE ${any(restores)}`,
      );
    }
    return lines.filter((line) => !this.#left.has(line));
  }

  #refusal(rejection: Rejection): Reason {
    return refusedBy(rejection, this.journal.record, this.journal.table, this.#work.session.dialect);
  }

  /** Restores the records in order, and returns the lines of those that the database refuses. */
  async #restore(lines: number[]): Promise<number[]> {
    const { table, record, before, fields, match } = this.journal;
    const { session } = this.#work;
    const set = fields.map((column, i): [string, string] => {
      const stamp = record.stamps?.[column.name];
      // A later change of another field has moved the stamp, and keeps it.
      const isUnmoved = stamp !== undefined && `t.${column.sql} = ${session.dialect.fromExactText(stamp, column)}`;
      const restores = all(wasChanged(`b.${CHANGED}`, i), isUnmoved);
      return [column.sql, `CASE WHEN ${restores} THEN b.${oldName(i)} ELSE t.${column.sql} END`];
    });
    const refused = await this.#records.writeInOrder(lines, async (from, range, count) => {
      const source = `${from} JOIN ${before.sql} b ON b.${LINE} = e.${LINE}`;
      if ((await session.run(session.dialect.update({ table, source, set, where: all(range, match) }))) < count)
        throw new RowsDiscardedError();
    });
    for (const line of lines) this.#left.delete(line);
    for (const [line, rejection] of refused) this.#left.set(line, this.#refusal(rejection));
    return [...refused.keys()];
  }

  /** Deletes the records that no remaining record refers to, and returns the lines of the others. */
  async #delete(lines: number[]): Promise<number[]> {
    if (lines.length === 0) return lines;
    const deletion = await Deletion.prepare(this.#records, lines, this.referrers);
    await deletion.run();
    const { kept, free: deleted } = deletion;
    for (const line of deleted) this.#left.delete(line);
    for (const [line, obstacle] of kept) {
      const isRefusal = 'rejection' in obstacle;
      this.#left.set(
        line,
        isRefusal ? this.#refusal(obstacle.rejection) : referencedBy(obstacle.referredToBy, obstacle.isHidden),
      );
    }

    if (this.subscriptions.store.exists && deleted.length > 0) {
      const deletedEntries = await this.#records.withLines(deleted, (from) =>
        this.#work.createAs('deleted', `SELECT e.* FROM ${from}`, []),
      );
      await this.subscriptions.remove(deletedEntries, this.journal.identity);
      await this.#work.drop(deletedEntries);
    }
    return [...kept.keys()].sort((a, b) => b - a);
  }
}
