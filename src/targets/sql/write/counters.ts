// Counters are sequences and AUTO_INCREMENT values. The application shares them, and a rollback does not reset them.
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
const SAFE_IDS_PER_ROW = 20n;
/** A counter that the user may not read counts as safe only if its type is wider than 32 bits. */
const SAFE_IDS_IF_UNKNOWN = 1n << 40n;
/**
 * AUTO_INCREMENT is advanced by inserting a staged row. This many of the highest are tried, until the table accepts
 * one.
 */
const MAX_PROBES = 10;

export interface CounterState {
  /** The last generated value, or else the highest value in the table. */
  last: bigint;
  /** The last value that both the counter and the column allow. */
  end: bigint;
  step: bigint;
  /** `last` was read from the counter itself. */
  isKnown: boolean;
  /** The user may generate values outside an insert. */
  canDraw: boolean;
}

/**
 * How a database server reads and advances counters. SQLite needs neither, because its counters roll back with the
 * rows.
 */
export interface Counters {
  /** Returns undefined for a counter that cannot run out, such as one that cycles. */
  state(table: SqlTable, column: Column): Promise<CounterState | undefined>;
  /** Advances a counter to at least `id`, and returns whether it could. `insert` writes a row with that id. */
  reserve(column: Column, id: string, insert: string | undefined): Promise<boolean>;
}

/** The last value of a sequence with these bounds that the column can hold too. */
export function lastValueOf({ type }: Column, step: bigint, min: bigint, max: bigint): bigint {
  if (step > 0n) return type.kind === 'integer' && type.max < max ? type.max : max;
  return type.kind === 'integer' && type.min > min ? type.min : min;
}

const valuesLeft = ({ last, end, step }: CounterState) => ((end - last) / step > 0n ? (end - last) / step : 0n);

/** Whether a write of this many rows can be rolled back with no risk of exhausting the table's counters. */
export async function hasIdsToSpare(session: Session, table: SqlTable, rows: number): Promise<boolean> {
  for (const column of table.fields.filter(({ counter }) => counter)) {
    const state = await session.counters?.state(table, column);
    if (state && valuesLeft(state) < (state.isKnown ? BigInt(rows) * SAFE_IDS_PER_ROW : SAFE_IDS_IF_UNKNOWN))
      return false;
  }
  return true;
}

/**
 * Advances each counter past the explicit ids in the staged rows before the comparison, so that the application
 * generates none of them meanwhile. Ids in the last tenth of the range wait for the write, because their rows may still
 * fail.
 */
export async function reserveExplicitIds(staged: StagedRecords): Promise<void> {
  const { layout, work } = staged;
  const { session } = work;
  const { counters } = session;
  const table = layout.spec.table as SqlTable;
  const slots = layout.written('insert');
  for (const { column, name, seen } of slots) {
    if (!counters || !column.counter || !seen.value || table.creation) continue;
    const state = await counters.state(table, column);
    if (!state || state.step < 0n) continue;
    const limit = state.end - (state.end - state.last) / 10n;
    const highest = await select(
      session,
      `SELECT ${name}, ${LINE} FROM ${staged.table.sql} WHERE ${name} > ${state.last} AND ${name} <= ${limit}
       ORDER BY ${name} DESC LIMIT ${MAX_PROBES}`,
    );
    for (const [id, line] of highest) {
      try {
        if (
          await counters.reserve(
            column,
            String(id),
            insertStatement(layout, slots, `${staged.table.sql} c WHERE c.${LINE} = ${line}`),
          )
        )
          break;
      } catch (error) {
        // The write reports a missing privilege or a rejected row later, if it still applies.
        const refusal = session.rejectionOf(error);
        if (!refusal) throw error;
        if (refusal.kind === 'denied') break;
      }
    }
  }
}

/** The sequence values that earlier passes fetched for these rows. */
const prefetchedIds = new WeakMap<StagedRecords, Map<Column, string[]>>();

/**
 * Stops the inserts of one pass from exhausting a counter that has few values left. A sequence's values are fetched
 * once and reused by later passes. Any other counter is checked before each insert.
 */
export class IdExhaustionGuard {
  readonly #prefetched: Column[] = [];
  readonly #checked: Column[] = [];
  #ids: WorkTable | undefined;
  #attempted = 0;

  private constructor(
    readonly context: MergeContext,
    readonly total: number,
  ) {}

  /**
   * `lines` returns the lines of the inserts that generate ids, in write order. Returns undefined if ids are plentiful.
   */
  static async open(
    context: MergeContext,
    staged: StagedRecords,
    { insert: explicit, insertGeneratingId: total }: Record<WriteKind, number>,
    lines: () => Promise<number[]>,
  ): Promise<IdExhaustionGuard | undefined> {
    const { layout, work } = context;
    const guard = new IdExhaustionGuard(context, total);
    const earlier = prefetchedIds.get(staged) ?? new Map<Column, string[]>();
    prefetchedIds.set(staged, earlier);
    const given = layout.written('insert').flatMap(({ column, seen }) => (seen.value ? column : []));
    for (const column of layout.table.fields) {
      // If the file gives values for several counters, only the first one decides the kind of insert.
      const isMixed = given.includes(column) && column !== given.find(({ counter }) => counter);
      const state = column.counter && !isMixed && (await work.session.counters?.state(layout.table, column));
      if (!state || (!earlier.has(column) && valuesLeft(state) >= BigInt(total) * SAFE_IDS_PER_ROW)) continue;
      // An explicit id may advance the sequence during the write, past the prefetched values.
      if (!state.canDraw || explicit > 0) {
        guard.#checked.push(column);
        continue;
      }
      const ids = earlier.get(column) ?? [];
      earlier.set(column, ids);
      guard.#prefetched.push(column);
      const missing = total - ids.length;
      if (missing <= 0) continue;
      guard.#requireIds(column, state, missing);
      const rows = await work.createFromLists('draws', { [LINE]: Int32Array.from({ length: missing }, (_, i) => i) });
      await work.session.each(`SELECT ${column.default} FROM ${rows.sql}`, ([id]) => ids.push(String(id)));
      await work.drop(rows);
    }
    if (guard.#prefetched.length > 0) {
      const columns = [integer(LINE), ...guard.#prefetched.map((like, i) => ({ name: `lading_drawn${i}`, like }))];
      guard.#ids = await work.create('ids', columns);
      const lists = [await lines(), ...guard.#prefetched.map((column) => earlier.get(column) ?? [])];
      await work.session.load(guard.#ids.sql, columns, [{ count: total, columns: lists }]);
      await work.index(guard.#ids, [LINE]);
    }
    return guard.#prefetched.length + guard.#checked.length > 0 ? guard : undefined;
  }

  /** The columns with prefetched values, each with SQL for the value of the change `c`. */
  get values(): [Column, string][] {
    return this.#prefetched.map((column, i) => [
      column,
      `(SELECT d.lading_drawn${i} FROM ${this.#ids?.sql} d WHERE d.${LINE} = c.${LINE})`,
    ]);
  }

  /**
   * After more attempts than there are rows, this pass will be rolled back, so it must leave enough values for the
   * next.
   */
  async beforeInsert(rows: number): Promise<void> {
    const { layout, work } = this.context;
    this.#attempted += rows;
    for (const column of this.#checked) {
      const state = await work.session.counters?.state(layout.table, column);
      if (state) this.#requireIds(column, state, rows + (this.#attempted > this.total ? this.total : 0));
    }
  }

  #requireIds(column: Column, state: CounterState, needed: number): void {
    const left = valuesLeft(state);
    if (left >= BigInt(needed)) return;
    const name = `${this.context.layout.table.name}.${column.name}`;
    const start = `The counter of ${name} has ${figure(Number(left))} values left`;
    if (this.#attempted > this.total) {
      throw new LadingError(
        'ids_exhausted',
        `${start}, too few to find which of the ${figure(this.total)} new rows the database refuses`,
        { remedy: { setting: 'mode', value: 'rows', purpose: 'To use only one value for each row' } },
      );
    }
    throw new LadingError(
      'ids_exhausted',
      `${start}, and the file needs ${figure(needed)}. Widen the column or its sequence, or import fewer rows`,
    );
  }
}
