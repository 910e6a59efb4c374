import type { RepeatedKeys } from '../compare/repeated-keys.js';
import type { Row } from '../session.js';
import type { StagingLayout } from '../stage/layout.js';
import { GROUP, LINE, type WorkTable, type WorkTables } from '../work-tables.js';
import type { FailRow, Violation } from './failed-rows.js';

/** What the steps of one record's merge share. */
export interface MergeContext {
  layout: StagingLayout;
  work: WorkTables;
  /** Fails the rows that a staged line stands for. */
  fail: FailRow;
  /** The first of those rows that has not failed. */
  firstLineOf(line: number): number;
  /** What could not be checked ahead of the write. */
  unforeseen: Set<string>;
  repeats: RepeatedKeys | undefined;
}

/** Turns charges against the candidates in one work table into failed rows. */
export class RuleChecker {
  /** Folded records that were charged here. One charge at a time is heard, as it may remove the cause of the others. */
  readonly #heard = new Set<string>();

  constructor(
    readonly context: MergeContext,
    readonly candidates: WorkTable,
  ) {}

  /** Charges the candidates, aliased `c`, for which a condition holds. */
  failWhere(condition: string, charge: Violation): Promise<void> {
    return this.#hear(condition, charge.slots, () => charge);
  }

  /** Charges the candidates whose lines a query gives. */
  failSelected(lines: string, charge: Violation): Promise<void> {
    return this.failWhere(`c.${LINE} IN (${lines})`, charge);
  }

  /** Charges candidates by their lines, each with a charge of its own. */
  async failEach(charges: Map<number, Violation>): Promise<void> {
    const { work } = this.context;
    const bySlots = new Map<string, { slots: Violation['slots']; lines: number[] }>();
    for (const [line, { slots }] of charges) {
      const id = slots.map((slot) => slot.name).join();
      if (!bySlots.has(id)) bySlots.set(id, { slots, lines: [] });
      bySlots.get(id)?.lines.push(line);
    }
    for (const { slots, lines } of bySlots.values()) {
      const listed = await work.createFromLists('charged', { [LINE]: Float64Array.from(lines).sort() });
      await this.#hear(
        `c.${LINE} IN (SELECT ${LINE} FROM ${listed.sql})`,
        slots,
        (line) => charges.get(line) as Violation,
      );
      await work.drop(listed);
    }
  }

  async #hear(condition: string, slots: Violation['slots'], chargeOf: (line: number) => Violation): Promise<void> {
    const { layout: shape, work, fail, repeats } = this.context;
    const folded = new Map<number, Violation>();
    const columns = [`c.${LINE}`, `c.${GROUP}`, ...shape.shown(slots, 'c')];
    await work.session.each(
      `SELECT ${columns.join(', ')} FROM ${this.candidates.sql} c WHERE ${condition}`,
      (row: Row) => {
        const [line, group = null, ...values] = row;
        if (group === null) fail(Number(line), chargeOf(Number(line)), values);
        else if (!this.#heard.has(group)) {
          this.#heard.add(group);
          folded.set(Number(line), chargeOf(Number(line)));
        }
      },
    );
    if (folded.size > 0) await repeats?.failResponsibleRows(this.candidates, slots, folded, fail);
  }
}

/**
 * Runs a check that the database itself may refuse, as when a constraint divides by zero or a parent table is closed
 * to this user. Then the write has the last word on it, and a plan says so.
 */
export async function tryCheck<T>(
  { work, unforeseen }: MergeContext,
  what: string,
  check: () => Promise<T>,
): Promise<T | undefined> {
  try {
    return await work.attempt(check);
  } catch (error) {
    if (!work.session.rejectionOf(error)) throw error;
    unforeseen.add(what);
    return undefined;
  }
}
