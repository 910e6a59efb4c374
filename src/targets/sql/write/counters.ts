// Sequences and AUTO_INCREMENT counters, which the application shares and which no rollback sets back.
import { LadingError } from '../../../core/errors.js';
import { figure } from '../../../core/wording.js';
import type { WriteKind } from '../constraints/dependency-graph.js';
import type { MergeContext } from '../constraints/rule-checker.js';
import type { Column, SqlTable } from '../schema.js';
import { type Session, select } from '../session.js';
import type { StagedRecords } from '../stage/staged-records.js';
import { integer, LINE, type WorkTable } from '../work-tables.js';
import { insertStatement } from './insert-statement.js';

/** A write may be rolled back and repeated freely if its counter has this many values left for each row. */
const AMPLE = 20n;
/** A counter that the user may not read counts as ample only if its type is wider than 32 bits. */
const VAST = 1n << 40n;
/** An AUTO_INCREMENT is moved by the highest staged row that the table takes, among this many. */
const MAX_PROBES = 10;

export interface CounterState {
  /** The last value that was drawn, or failing that the highest in the table. */
  last: bigint;
  /** The last value that both the counter and the column allow. */
  end: bigint;
  step: bigint;
  /** `last` is the counter's own. */
  isKnown: boolean;
  /** The user may draw values outside an insert. */
  canDraw: boolean;
}

/** How a database server reads and moves counters. SQLite's are rolled back with the rows, and need neither. */
export interface Counters {
  /** Gives nothing for a counter that cannot run out, such as one that cycles. */
  state(table: SqlTable, column: Column): Promise<CounterState | undefined>;
  /** Moves a counter to `id` unless it is past that, and tells whether it could. `insert` writes a row with that id. */
  reserve(column: Column, id: string, insert: string | undefined): Promise<boolean>;
}

/** The last value of a sequence with these bounds that the column can hold too. */
export function lastValueOf({ type }: Column, step: bigint, min: bigint, max: bigint): bigint {
  if (step > 0n) return type.kind === 'integer' && type.max < max ? type.max : max;
  return type.kind === 'integer' && type.min > min ? type.min : min;
}

const valuesLeft = ({ last, end, step }: CounterState) => ((end - last) / step > 0n ? (end - last) / step : 0n);

/** Whether a write of so many rows can be rolled back at no risk to the table's counters. */
export async function hasIdsToSpare(session: Session, table: SqlTable, rows: number): Promise<boolean> {
  for (const column of table.fields.filter(({ counter }) => counter)) {
    const state = await session.counters?.state(table, column);
    if (state && valuesLeft(state) < (state.isKnown ? BigInt(rows) * AMPLE : VAST)) return false;
  }
  return true;
}

/**
 * Moves each counter past the ids that the staged rows give, before they are compared, so that the application draws none
 * of them meanwhile. Ids in the last tenth of the range wait until they are written: their rows may yet fail.
 */
export async function reserveExplicitIds(intake: StagedRecords): Promise<void> {
  const { layout: shape, work } = intake;
  const { session } = work;
  const { counters } = session;
  const table = shape.spec.table as SqlTable;
  const slots = shape.written('insert');
  for (const { column, name, seen } of slots) {
    if (!counters || !column.counter || !seen.value || table.creation) continue;
    const state = await counters.state(table, column);
    if (!state || state.step < 0n) continue;
    const limit = state.end - (state.end - state.last) / 10n;
    const highest = await select(
      session,
      `SELECT ${name}, ${LINE} FROM ${intake.table.sql} WHERE ${name} > ${state.last} AND ${name} <= ${limit}
       ORDER BY ${name} DESC LIMIT ${MAX_PROBES}`,
    );
    for (const [id, line] of highest) {
      try {
        if (
          await counters.reserve(
            column,
            String(id),
            insertStatement(shape, slots, `${intake.table.sql} c WHERE c.${LINE} = ${line}`),
          )
        )
          break;
      } catch (error) {
        // A missing right or a refused row is reported by the write, if it comes to that.
        const refusal = session.rejectionOf(error);
        if (!refusal) throw error;
        if (refusal.kind === 'denied') break;
      }
    }
  }
}

/** The values that earlier passes over some rows drew from a sequence. */
const drawnFor = new WeakMap<StagedRecords, Map<Column, string[]>>();

/**
 * Keeps the inserts of one pass from using up a counter that has few values left. A sequence's values are drawn once, and
 * used again by later passes. Any other counter is checked before each insert.
 */
export class IdExhaustionGuard {
  readonly #drawn: Column[] = [];
  readonly #checked: Column[] = [];
  #ids: WorkTable | undefined;
  #attempted = 0;

  private constructor(
    readonly context: MergeContext,
    readonly total: number,
  ) {}

  /** `lines` gives those of the changes that draw ids, in the order of writing. Gives nothing if ids are ample. */
  static async open(
    context: MergeContext,
    intake: StagedRecords,
    { insert: explicit, insertDrawingId: total }: Record<WriteKind, number>,
    lines: () => Promise<number[]>,
  ): Promise<IdExhaustionGuard | undefined> {
    const { layout: shape, work } = context;
    const scarce = new IdExhaustionGuard(context, total);
    const earlier = drawnFor.get(intake) ?? new Map<Column, string[]>();
    drawnFor.set(intake, earlier);
    const given = shape.written('insert').flatMap(({ column, seen }) => (seen.value ? column : []));
    for (const column of shape.table.fields) {
      // Of several counters that the file gives values for, only the first tells the kinds of insert apart.
      const isMixed = given.includes(column) && column !== given.find(({ counter }) => counter);
      const state = column.counter && !isMixed && (await work.session.counters?.state(shape.table, column));
      if (!state || (!earlier.has(column) && valuesLeft(state) >= BigInt(total) * AMPLE)) continue;
      // An explicit id may move the sequence while the rows are written, past any value that was drawn ahead.
      if (!state.canDraw || explicit > 0) {
        scarce.#checked.push(column);
        continue;
      }
      const ids = earlier.get(column) ?? [];
      earlier.set(column, ids);
      scarce.#drawn.push(column);
      const missing = total - ids.length;
      if (missing <= 0) continue;
      scarce.#refuseFewer(column, state, missing);
      const rows = await work.createFromLists('draws', { [LINE]: Int32Array.from({ length: missing }, (_, i) => i) });
      await work.session.each(`SELECT ${column.default} FROM ${rows.sql}`, ([id]) => ids.push(String(id)));
      await work.drop(rows);
    }
    if (scarce.#drawn.length > 0) {
      const columns = [integer(LINE), ...scarce.#drawn.map((like, i) => ({ name: `lading_drawn${i}`, like }))];
      scarce.#ids = await work.create('ids', columns);
      const lists = [await lines(), ...scarce.#drawn.map((column) => earlier.get(column) ?? [])];
      await work.session.load(scarce.#ids.sql, columns, [{ count: total, columns: lists }]);
      await work.index(scarce.#ids, [LINE]);
    }
    return scarce.#drawn.length + scarce.#checked.length > 0 ? scarce : undefined;
  }

  /** The columns whose values were drawn ahead, each with SQL for the value of the change `c`. */
  get values(): [Column, string][] {
    return this.#drawn.map((column, i) => [
      column,
      `(SELECT d.lading_drawn${i} FROM ${this.#ids?.sql} d WHERE d.${LINE} = c.${LINE})`,
    ]);
  }

  /** Once more than all the rows have been tried, this pass will be rolled back, and has to leave enough for the next. */
  async beforeInsert(rows: number): Promise<void> {
    const { layout: shape, work } = this.context;
    this.#attempted += rows;
    for (const column of this.#checked) {
      const state = await work.session.counters?.state(shape.table, column);
      if (state) this.#refuseFewer(column, state, rows + (this.#attempted > this.total ? this.total : 0));
    }
  }

  #refuseFewer(column: Column, state: CounterState, needed: number): void {
    const left = valuesLeft(state);
    if (left >= BigInt(needed)) return;
    const name = `${this.context.layout.table.name}.${column.name}`;
    const cause =
      this.#attempted > this.total
        ? `too few to find which of the ${figure(this.total)} new rows the database refuses. Use --mode rows, which draws one for each row`
        : `and the file needs ${figure(needed)}. Widen the column or its sequence, or import fewer rows`;
    throw new LadingError(`The counter of ${name} has ${figure(Number(left))} values left, ${cause}`);
  }
}
