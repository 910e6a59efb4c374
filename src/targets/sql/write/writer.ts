import { append, at } from '../../../core/lists.js';
import { kindOfStep, WRITE_KINDS, type WriteKind } from '../constraints/dependency-graph.js';
import type { MergeContext } from '../constraints/rule-checker.js';
import { counterSlot, type WriteOrder, writeKindOf } from '../constraints/write-order.js';
import { type Column, mayHaveSideEffects } from '../schema.js';
import type { Row, Session } from '../session.js';
import type { StagingLayout } from '../stage/layout.js';
import type { StagedRecords } from '../stage/staged-records.js';
import { all, integer, LINE, type WorkTable } from '../work-tables.js';
import { endOfRange, RowsDiscardedError } from './bisect.js';
import { IdExhaustionGuard } from './counters.js';
import { insertStatement } from './insert-statement.js';
import { LockedUpdates } from './locked-updates.js';

/** The rows that an insert returns are held in memory, so each statement inserts at most this many. */
const MAX_RETURNED_ROWS = 50_000;
/** With fewer updates than this, any query plan is fast enough. */
const FEW_UPDATES = 1000;
export const POSITION = 'lading_turn';
const IN_CYCLE = 'lading_ring';

/**
 * Changes that one statement can write, each with its position. Those that share a position must be written together.
 */
export interface WriteStep {
  kind: WriteKind;
  lines: number[];
  positions: number[];
  hasCycles: boolean;
}

/** Writes one record's changes to its table. */
export class RecordWriter {
  readonly locked: LockedUpdates;
  readonly #layout: StagingLayout;
  readonly #session: Session;
  #order: WorkTable | undefined;
  #steps: WriteStep[] | undefined;
  readonly #leftOut = new Set<number>();
  /** For each line, the lines that must be written after it. */
  dependents: WriteOrder['dependents'] = new Map();
  #captured: { columns: Column[]; table: WorkTable; rows: Row[] } | undefined;
  #counterIsBehind = false;
  #idGuard: IdExhaustionGuard | undefined;

  constructor(
    readonly context: MergeContext,
    readonly changes: WorkTable,
    readonly counts: Record<WriteKind, number>,
    /** How many matched records stay unchanged. */
    readonly unchanged: number,
  ) {
    this.locked = new LockedUpdates(context, changes);
    this.#layout = context.layout;
    this.#session = context.work.session;
  }

  /** Returns false if the comparison must be repeated. */
  lock(): Promise<boolean> {
    return this.locked.lock(this.counts.update, (sql) => this.#runOnUpdated(sql));
  }

  /**
   * Runs a statement that joins the changes to their records. The planner assumes a cold cache, and would scan the
   * whole table for a few percent of its records, although the comparison has just read it. So simple statements are
   * forced to use the index.
   */
  #runOnUpdated(sql: string): Promise<number> {
    const { table } = this.#layout;
    const { update } = this.counts;
    const isSparse = update >= FEW_UPDATES && update * 10 <= this.unchanged;
    const isSimple =
      !this.#steps && !mayHaveSideEffects(table) && table.identity?.every(({ type }) => type.kind === 'integer');
    return (isSparse && isSimple && this.#session.runByIndex?.(sql)) || this.#session.run(sql);
  }

  /** Sets the write order, if it is not file order. */
  async setOrder(order: WriteOrder | undefined): Promise<void> {
    if (!order) return;
    this.dependents = order.dependents;
    const byStep = new Map<number, number[]>();
    for (const [node, step] of order.step.entries()) if (step >= 0) append(byStep, step, node);
    let position = 0;
    const inCycle: number[] = [];
    this.#steps = [...byStep]
      .sort(([a], [b]) => a - b)
      .map(([step, nodes]) => {
        nodes.sort((a, b) => at(order.position, a) - at(order.position, b));
        for (const node of nodes) inCycle.push(at(order.inCycle, node));
        return {
          kind: kindOfStep(step),
          lines: nodes.map((node) => at(order.lines, node)),
          positions: nodes.map((node, i) =>
            i > 0 && order.position[node] === order.position[at(nodes, i - 1)] ? position : ++position,
          ),
          hasCycles: nodes.some((node) => order.inCycle[node] === 1),
        };
      });
    const { work } = this.context;
    const [lines, positions] = [
      this.#steps.flatMap((step) => step.lines),
      this.#steps.flatMap((step) => step.positions),
    ];
    this.#order = await work.createFromLists(
      'order',
      { [LINE]: lines, [POSITION]: positions, [IN_CYCLE]: inCycle },
      POSITION,
    );
    await work.index(this.changes, [LINE]);
  }

  /** Call it before the first write, outside any savepoint that is rolled back while this writer is still used. */
  async guardCounters(staged: StagedRecords): Promise<void> {
    if (this.counts.insertGeneratingId === 0 || !this.#session.counters) return;
    const lines = async () =>
      (await this.steps()).flatMap(({ kind, lines }) => (kind === 'insertGeneratingId' ? lines : []));
    this.#idGuard = await IdExhaustionGuard.open(this.context, staged, this.counts, lines);
  }

  /** Writes all the changes, or throws the database's error. */
  async writeAll(): Promise<void> {
    if (!this.#steps)
      for (const kind of WRITE_KINDS) if (this.counts[kind] > 0) await this.#write(kind, undefined, this.counts[kind]);
    for (const step of this.#steps ?? []) {
      const size = this.#captured && step.kind !== 'update' ? MAX_RETURNED_ROWS : step.lines.length;
      for (let from = 0, to = 0; from < step.lines.length; from = to) {
        to = endOfRange(step, from + size);
        await this.writeRange(step, from, to);
      }
    }
  }

  /** SQL for the position of the change `c` in the write order, and the join that it needs. */
  get position(): { sql: string; join: string } {
    const order = this.#order;
    return order
      ? { sql: `o.${POSITION}`, join: `JOIN ${order.sql} o ON o.${LINE} = c.${LINE}` }
      : { sql: `c.${LINE}`, join: '' };
  }

  /** The changes as lists of lines, so that they can be written in ranges. */
  async steps(): Promise<WriteStep[]> {
    if (this.#steps) return this.#steps;
    const steps = WRITE_KINDS.map((kind): WriteStep => ({ kind, lines: [], positions: [], hasCycles: false }));
    await this.#session.each(
      `SELECT c.${LINE}, ${writeKindOf(this.#layout, 'c')} FROM ${this.changes.sql} c ORDER BY c.${LINE}`,
      ([line, kind]) => at(steps, Number(kind)).lines.push(Number(line)),
    );
    this.#steps = steps.flatMap((step) => (step.lines.length > 0 ? { ...step, positions: step.lines } : []));
    await this.context.work.index(this.changes, [LINE]);
    return this.#steps;
  }

  /** Makes each insert store these columns of its new records in a table, by line. */
  async capture(columns: Column[], table: WorkTable): Promise<void> {
    await this.steps();
    this.#captured = { columns, table, rows: [] };
  }

  /** Excludes changes from later writes, because they or their dependencies were rejected. */
  async leaveOut(lines: number[]): Promise<void> {
    const { work } = this.context;
    if (!this.#order || lines.length === 0) return;
    for (const line of lines) this.#leftOut.add(line);
    if (this.#leftOut.size === lines.length) await work.index(this.#order, [LINE]);
    for (let i = 0; i < lines.length; i += 1000) {
      await this.#session.run(`DELETE FROM ${this.#order.sql} WHERE ${LINE} IN (${lines.slice(i, i + 1000).join()})`);
    }
  }

  isLeftOut(line: number): boolean {
    return this.#leftOut.has(line);
  }

  async writeRange({ kind, lines, positions, hasCycles }: WriteStep, from: number, to: number): Promise<void> {
    const expected =
      this.#leftOut.size === 0 ? to - from : lines.slice(from, to).filter((line) => !this.#leftOut.has(line)).length;
    this.#captured?.rows.splice(0);
    if (expected > 0)
      await this.#write(kind, `BETWEEN ${positions[from]} AND ${positions[to - 1]}`, expected, hasCycles);
    if (!this.#captured || kind === 'update' || this.#leftOut.size > 0) return;
    // RETURNING gives the records in the order in which they were inserted.
    const { columns, table, rows } = this.#captured;
    const lists = [lines.slice(from, to), ...columns.map((_, c) => rows.map((row) => at(row, c)))];
    const loaded = columns.map((like) => ({ name: like.sql, like, exact: true }));
    await this.#session.load(table.sql, [integer(LINE), ...loaded], [{ count: rows.length, columns: lists }]);
  }

  async #write(kind: WriteKind, range: string | undefined, expected: number, hasCycles = false): Promise<void> {
    const layout = this.#layout;
    const { table, dialect } = layout;
    const source = `${this.changes.sql} c ${this.position.join}`;
    const position = this.position.sql;
    const id = counterSlot(layout);
    const chosen = all(
      range && `${position} ${range}`,
      layout.is(kind === 'update' ? 'update' : 'insert', 'c'),
      id && kind !== 'update' && `c.${id.name} IS ${kind === 'insert' ? 'NOT ' : ''}NULL`,
    );

    if (kind === 'update') {
      const set = layout.assignments(this.locked.updated, 'c', 't');
      const written = await this.#runOnUpdated(
        dialect.update({ table, source, set, where: all(chosen, layout.identifies('c', 't')) }),
      );
      if (written < expected) throw new RowsDiscardedError();
      this.#counterIsBehind ||= this.locked.updated.some(({ column }) => column.counter);
      return;
    }

    const idGuard = kind === 'insertGeneratingId' ? this.#idGuard : undefined;
    if (kind === 'insertGeneratingId') await this.advanceCounters();
    await idGuard?.beforeInsert(expected);
    const slots = layout.written('insert').filter((slot) => slot !== id || kind === 'insert');
    // If foreign keys are checked per row, records in a cycle get their references in a later UPDATE.
    const selfReferences =
      hasCycles && dialect.capabilities.checksForeignKeysPerRow
        ? table.foreignKeys.filter((foreignKey) => foreignKey.table === table.sql)
        : [];
    const deferredSlots = slots.filter(
      ({ column }) => !column.notNull && selfReferences.some((foreignKey) => foreignKey.own.includes(column)),
    );
    const insert = insertStatement(
      layout,
      slots,
      `${source} WHERE ${chosen} ORDER BY ${position}`,
      (slot, value) => (deferredSlots.includes(slot) ? `CASE WHEN o.${IN_CYCLE} = 0 THEN ${value} END` : value),
      idGuard?.values,
    );
    const written = await (insert ? this.#insert(insert) : this.#insertDefaults(expected));
    if (written < expected && (!table.reroutesInserts || this.#captured)) throw new RowsDiscardedError();
    this.#counterIsBehind ||= slots.some(({ column }) => column.counter);

    for (const foreignKey of deferredSlots.length > 0 ? selfReferences : []) {
      const found = layout.slots.flatMap(({ column, name }) =>
        foreignKey.columns.includes(column.sql) ? `t.${column.sql} = c.${name}` : [],
      );
      if (found.length < foreignKey.columns.length) throw new RowsDiscardedError();
      const set = deferredSlots.map(({ column }): [string, string] => [
        column.sql,
        layout.inserted(column, 'c', true) ?? 'NULL',
      ]);
      await this.#session.run(
        dialect.update({ table, source, set, where: all(chosen, `o.${IN_CYCLE} = 1`, ...found) }),
      );
    }
  }

  async #insert(sql: string): Promise<number> {
    if (!this.#captured) return this.#session.run(sql);
    const { columns, rows } = this.#captured;
    const before = rows.length;
    const returned = columns.map((column) => this.#layout.dialect.exactText(column.sql, column));
    await this.#session.each(`${sql} RETURNING ${returned.join(', ')}`, (row) => rows.push(row));
    return rows.length - before;
  }

  /** Inserts records for rows whose mapped fields are all blank. */
  async #insertDefaults(count: number): Promise<number> {
    const { table, dialect } = this.#layout;
    let written = 0;
    for (let i = 0; i < count; i++) written += await this.#insert(`INSERT INTO ${table.sql} ${dialect.defaultsClause}`);
    return written;
  }

  /**
   * Advances counters past explicit ids that were not reserved. A rollback cannot undo this, so it waits until an id
   * must be generated or the run is about to commit.
   */
  async advanceCounters(): Promise<void> {
    if (!this.#counterIsBehind) return;
    for (const { column, seen } of this.#layout.slots) {
      if (column.counter && seen.value) await this.#session.advanceCounter?.(this.#layout.table, column);
    }
    this.#counterIsBehind = false;
  }
}
