import { append, at } from '../../../core/lists.js';
import { kindOfStep, WRITE_KINDS, type WriteKind } from '../constraints/dependency-graph.js';
import type { MergeContext } from '../constraints/rule-checker.js';
import { counterSlot, type WriteOrder, writeKindOf } from '../constraints/write-order.js';
import type { Column } from '../schema.js';
import { type Row, type Session, selectNumbers } from '../session.js';
import type { FieldSlot, StagingLayout } from '../stage/layout.js';
import type { StagedRecords } from '../stage/staged-records.js';
import { all, GROUP, integer, LINE, type WorkTable } from '../work-tables.js';
import { endOfRange, RowsDiscardedError } from './bisect.js';
import { IdExhaustionGuard } from './counters.js';
import { insertStatement } from './insert-statement.js';
import { lockRecords, skippingLocked } from './locks.js';

/** Rows that an insert returns are held in memory, so there are only so many at a time. */
const RETURNED_AT_ONCE = 50_000;
/** With fewer, no plan takes long. */
const FEW_UPDATES = 1000;
/** A row holds only so many texts, about 200 in InnoDB, so with more fields the old values stay in their records. */
const MOST_OLD_VALUES = 100;
export const POSITION = 'lading_turn';
export const CHANGED = 'lading_changed';
const RING = 'lading_ring';

export const flagOf = (flags: string, field: number) => `SUBSTR(${flags}, ${field + 1}, 1)`;

/** PostgreSQL's functions take at most a hundred arguments. */
export function concatenated(texts: string[]): string {
  if (texts.length <= 90) return `CONCAT(${texts})`;
  return concatenated([concatenated(texts.slice(0, 90)), ...texts.slice(90)]);
}

/** Changes that one statement can write, each with its turn. Those that share a turn cannot be parted. */
export interface WriteStep {
  kind: WriteKind;
  lines: number[];
  positions: number[];
  hasCycles: boolean;
}

/** Writes one record's changes to its table. */
export class RecordWriter {
  readonly #shape: StagingLayout;
  readonly #session: Session;
  #updated: FieldSlot[] = [];
  #order: WorkTable | undefined;
  #locked: WorkTable | undefined;
  #steps: WriteStep[] | undefined;
  readonly #leftOut = new Set<number>();
  /** The lines that need a line to be written first. */
  dependents: WriteOrder['dependents'] = new Map();
  #captured: { columns: Column[]; table: WorkTable; rows: Row[] } | undefined;
  #counterIsBehind = false;
  #scarceIds: IdExhaustionGuard | undefined;

  constructor(
    readonly context: MergeContext,
    readonly changes: WorkTable,
    readonly counts: Record<WriteKind, number>,
    /** How many records rows matched and leave alone. */
    readonly unchanged: number,
  ) {
    this.#shape = context.layout;
    this.#session = context.work.session;
  }

  /**
   * Locks the records to be updated, and notes what that read finds in `locked`. Gives false if the application has
   * deleted or changed one since the comparison, which then has to be made again.
   */
  async lock(): Promise<boolean> {
    const shape = this.#shape;
    const { work, repeats } = this.context;
    const slots = this.counts.update > 0 ? shape.written('update') : [];
    const copied = this.#copiesOldValues ? slots : [];
    const texts = [CHANGED, ...copied.map(({ name }) => name)].map((name) => ({ name, like: 'text' }) as const);
    this.#locked = await work.create(
      'locked',
      [integer(LINE), integer(GROUP), ...texts],
      repeats ? [integer(GROUP)] : [],
    );
    if (slots.length === 0) return true;

    const hasKey = shape.matches('c', ({ sql, normalize: tidy }) => (!shape.urn && tidy?.(`t.${sql}`)) || `t.${sql}`);
    const flags = slots.map((slot) => `CASE WHEN ${shape.changes(slot, 'c', 't')} THEN '1' ELSE '0' END`);
    const old = copied.map(
      (slot) =>
        `CASE WHEN ${shape.changes(slot, 'c', 't')} THEN ${shape.dialect.exactText(`t.${slot.column.sql}`, slot.column)} END`,
    );
    const { table } = shape;
    const { lockClause } = shape.dialect;
    const from = `FROM ${this.changes.sql} c JOIN ${table.sql} t ON ${shape.identifies('c', 't')}`;
    const where = all(hasKey, shape.matchFilter, shape.changesAny('c', 't'));
    const note = skippingLocked(
      this.#session,
      lockClause,
      (clause) =>
        `INSERT INTO ${this.locked.sql} SELECT c.${LINE}, c.${GROUP}, ${[concatenated(flags), ...old]} ${from} WHERE ${where} ${clause}`,
    );
    let locked = await this.#runOnUpdated(note);
    if (this.#session.locks?.skipping && locked < this.counts.update) {
      // The records that are missing have changed, or the application holds them.
      const identity = shape.identity.map(({ column }) => column);
      await lockRecords(this.#session, { table, identity, from, where, line: `c.${LINE}`, lockClause });
      await this.#session.run(`DELETE FROM ${this.#locked.sql}`);
      locked = await this.#runOnUpdated(note);
    }
    const changing = await selectNumbers(
      this.#session,
      `SELECT ${slots.map((_, i) => `MAX(${flagOf(CHANGED, i)})`)} FROM ${this.#locked.sql}`,
    );
    this.#updated = slots.filter((_, i) => changing[i] === 1);
    return locked === this.counts.update;
  }

  /**
   * Runs a statement that joins the changes to their records. A planner reckons with a cold disk, and for a few records in
   * a hundred would read the whole table, which the comparison has just warmed. Any further join or trigger is left to it.
   */
  #runOnUpdated(sql: string): Promise<number> {
    const { identity, writeTimeChecks: unforeseeable } = this.#shape.table;
    const { update } = this.counts;
    const isSparse = update >= FEW_UPDATES && update * 10 <= this.unchanged;
    const isSimple =
      !this.#steps && unforeseeable.length === 0 && identity?.every(({ type }) => type.kind === 'integer');
    return (isSparse && isSimple && this.#session.runByIndex?.(sql)) || this.#session.run(sql);
  }

  get #copiesOldValues(): boolean {
    return this.#shape.written('update').length <= MOST_OLD_VALUES;
  }

  /** SQL for the old values of the fields that the row `c` of `locked` changes, and its join. It holds until the write. */
  oldValues(fields: FieldSlot[]): { values: string[]; join: string } {
    const shape = this.#shape;
    if (this.#copiesOldValues) return { values: fields.map(({ name }) => `c.${name}`), join: '' };
    const flags = this.flags('c', fields);
    return {
      values: fields.map(
        ({ column }, i) => `CASE WHEN ${flags[i]} = '1' THEN ${shape.dialect.exactText(`t.${column.sql}`, column)} END`,
      ),
      join: `JOIN ${this.changes.sql} u ON u.${LINE} = c.${LINE} JOIN ${shape.table.sql} t ON ${shape.identifies('u', 't')}`,
    };
  }

  /** Has each update's line, group and changed fields. */
  get locked(): WorkTable {
    return this.#locked as WorkTable;
  }

  /** SQL that gives, for each of some fields, a 1 if a row of `locked` changes it, and a 0 if not. */
  flags(alias: string, fields: FieldSlot[]): string[] {
    const slots = this.#shape.written('update');
    return fields.map((slot) => flagOf(`${alias}.${CHANGED}`, slots.indexOf(slot)));
  }

  /** Takes the order to write in, if it is not the file's. */
  async setOrder(sequence: WriteOrder | undefined): Promise<void> {
    if (!sequence) return;
    this.dependents = sequence.dependents;
    const byStep = new Map<number, number[]>();
    for (const [node, step] of sequence.step.entries()) if (step >= 0) append(byStep, step, node);
    let turn = 0;
    const ring: number[] = [];
    this.#steps = [...byStep]
      .sort(([a], [b]) => a - b)
      .map(([step, nodes]) => {
        nodes.sort((a, b) => at(sequence.position, a) - at(sequence.position, b));
        for (const node of nodes) ring.push(at(sequence.inCycle, node));
        return {
          kind: kindOfStep(step),
          lines: nodes.map((node) => at(sequence.lines, node)),
          positions: nodes.map((node, i) =>
            i > 0 && sequence.position[node] === sequence.position[at(nodes, i - 1)] ? turn : ++turn,
          ),
          hasCycles: nodes.some((node) => sequence.inCycle[node] === 1),
        };
      });
    const { work } = this.context;
    const [lines, positions] = [
      this.#steps.flatMap((step) => step.lines),
      this.#steps.flatMap((step) => step.positions),
    ];
    this.#order = await work.createFromLists('order', { [LINE]: lines, [POSITION]: positions, [RING]: ring }, POSITION);
    await work.index(this.changes, [LINE]);
  }

  /** Call it before the first write, outside any savepoint that is rolled back while this writer is still used. */
  async guardCounters(intake: StagedRecords): Promise<void> {
    if (this.counts.insertDrawingId === 0 || !this.#session.counters) return;
    const lines = async () =>
      (await this.steps()).flatMap(({ kind, lines }) => (kind === 'insertDrawingId' ? lines : []));
    this.#scarceIds = await IdExhaustionGuard.open(this.context, intake, this.counts, lines);
  }

  /** Writes everything, or throws what the database said. */
  async writeAll(): Promise<void> {
    if (!this.#steps)
      for (const kind of WRITE_KINDS) if (this.counts[kind] > 0) await this.#write(kind, undefined, this.counts[kind]);
    for (const step of this.#steps ?? []) {
      const size = this.#captured && step.kind !== 'update' ? RETURNED_AT_ONCE : step.lines.length;
      for (let from = 0, to = 0; from < step.lines.length; from = to) {
        to = endOfRange(step, from + size);
        await this.writeRange(step, from, to);
      }
    }
  }

  /** SQL for the place of the change `c` in the order of writing, and the join that it needs. */
  get position(): { sql: string; join: string } {
    const order = this.#order;
    return order
      ? { sql: `o.${POSITION}`, join: `JOIN ${order.sql} o ON o.${LINE} = c.${LINE}` }
      : { sql: `c.${LINE}`, join: '' };
  }

  /** The fields that the update sets. */
  get updated(): FieldSlot[] {
    return this.#updated;
  }

  /** The changes as lists of lines, so that they can be written a part at a time. */
  async steps(): Promise<WriteStep[]> {
    if (this.#steps) return this.#steps;
    const steps = WRITE_KINDS.map((kind): WriteStep => ({ kind, lines: [], positions: [], hasCycles: false }));
    await this.#session.each(
      `SELECT c.${LINE}, ${writeKindOf(this.#shape, 'c')} FROM ${this.changes.sql} c ORDER BY c.${LINE}`,
      ([line, kind]) => at(steps, Number(kind)).lines.push(Number(line)),
    );
    this.#steps = steps.flatMap((step) => (step.lines.length > 0 ? { ...step, positions: step.lines } : []));
    await this.context.work.index(this.changes, [LINE]);
    return this.#steps;
  }

  /** Has each insert add these columns of its new records to a table, by line. */
  async capture(columns: Column[], table: WorkTable): Promise<void> {
    await this.steps();
    this.#captured = { columns, table, rows: [] };
  }

  /** Leaves out, from now on, changes that cannot land because one that they need was refused. */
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
    const shape = this.#shape;
    const { table, dialect } = shape;
    const source = `${this.changes.sql} c ${this.position.join}`;
    const turn = this.position.sql;
    const id = counterSlot(shape);
    const chosen = all(
      range && `${turn} ${range}`,
      shape.is(kind === 'update' ? 'update' : 'insert', 'c'),
      id && kind !== 'update' && `c.${id.name} IS ${kind === 'insert' ? 'NOT ' : ''}NULL`,
    );

    if (kind === 'update') {
      const set = shape.assignments(this.#updated, 'c', 't');
      const written = await this.#runOnUpdated(
        dialect.update({ table, source, set, where: all(chosen, shape.identifies('c', 't')) }),
      );
      if (written < expected) throw new RowsDiscardedError();
      this.#counterIsBehind ||= this.#updated.some(({ column }) => column.counter);
      return;
    }

    const scarceIds = kind === 'insertDrawingId' ? this.#scarceIds : undefined;
    if (kind === 'insertDrawingId') await this.advanceCounters();
    await scarceIds?.beforeInsert(expected);
    const slots = shape.written('insert').filter((slot) => slot !== id || kind === 'insert');
    // Where each row is checked as it comes, records that point at each other get their references afterwards.
    const links =
      hasCycles && dialect.capabilities.checksForeignKeysPerRow
        ? table.foreignKeys.filter((link) => link.table === table.sql)
        : [];
    const late = slots.filter(({ column }) => !column.notNull && links.some((link) => link.own.includes(column)));
    const insert = insertStatement(
      shape,
      slots,
      `${source} WHERE ${chosen} ORDER BY ${turn}`,
      (slot, value) => (late.includes(slot) ? `CASE WHEN o.${RING} = 0 THEN ${value} END` : value),
      scarceIds?.values,
    );
    const written = await (insert ? this.#insert(insert) : this.#insertDefaults(expected));
    if (written < expected && (!table.reroutesInserts || this.#captured)) throw new RowsDiscardedError();
    this.#counterIsBehind ||= slots.some(({ column }) => column.counter);

    for (const link of late.length > 0 ? links : []) {
      const found = shape.slots.flatMap(({ column, name }) =>
        link.columns.includes(column.sql) ? `t.${column.sql} = c.${name}` : [],
      );
      if (found.length < link.columns.length) throw new RowsDiscardedError();
      const set = late.map(({ column }): [string, string] => [column.sql, shape.inserted(column, 'c', true) ?? 'NULL']);
      await this.#session.run(dialect.update({ table, source, set, where: all(chosen, `o.${RING} = 1`, ...found) }));
    }
  }

  async #insert(sql: string): Promise<number> {
    if (!this.#captured) return this.#session.run(sql);
    const { columns, rows } = this.#captured;
    const before = rows.length;
    const returned = columns.map((column) => this.#shape.dialect.exactText(column.sql, column));
    await this.#session.each(`${sql} RETURNING ${returned.join(', ')}`, (row) => rows.push(row));
    return rows.length - before;
  }

  /** Inserts records for rows that say nothing in any mapped field. */
  async #insertDefaults(count: number): Promise<number> {
    const { table, dialect } = this.#shape;
    let written = 0;
    for (let i = 0; i < count; i++) written += await this.#insert(`INSERT INTO ${table.sql} ${dialect.defaultsClause}`);
    return written;
  }

  /** Covers the ids that were not reserved ahead. No rollback takes it back, so it waits until an id is to be drawn or the run is sure to land. */
  async advanceCounters(): Promise<void> {
    if (!this.#counterIsBehind) return;
    for (const { column, seen } of this.#shape.slots) {
      if (column.counter && seen.value) await this.#session.advanceCounter?.(this.#shape.table, column);
    }
    this.#counterIsBehind = false;
  }
}
