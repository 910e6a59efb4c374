import type { Items } from '../../items.js';
import { type RuleError, showValues } from '../../rule-errors.js';
import type { RowFailure } from '../../target.js';
import type { Row } from '../session.js';
import type { FieldSlot } from '../stage/layout.js';

/** A broken rule, which fails the rows that it is applied to. */
export interface Violation {
  /** The fields involved. Of several rows with one key, those that set these fields fail. */
  slots: FieldSlot[];
  /** Every row with the key fails. */
  failsWholeGroup?: boolean;
  /** `values` shows the row's values in those fields. */
  error(values: string): RuleError;
}

/** A violation whose message shows none of the row's values. */
export const rowViolation = (error: RuleError): Violation => ({ slots: [], error: () => error });

/** `values` has the row's value for each of the violation's fields. */
export type FailRow = (line: number, violation: Violation, values: Row) => void;

export function failureOf({ slots, error }: Violation, values: Row): Omit<RowFailure, 'line'> {
  const aliases = slots.map(({ alias }) => alias);
  const failure = error(showValues(values, aliases));
  const first = slots.findIndex((slot) => slot.heading !== undefined);
  return first < 0 ? failure : { ...failure, column: slots[first]?.heading, value: values[first] ?? '' };
}

/** The rows that have failed in any record of a merge. They stay failed from one pass to the next. */
export class FailedRows {
  /** While true, failures are not reported yet: a row that lost a conflict can still be written if the winner fails. */
  provisional = false;
  /** The provisional failures must be checked again, for example because another row has since failed permanently. */
  stale = false;
  /** In order of failure. Within a pass the list only grows. */
  lines: number[] = [];
  readonly #failed = new Set<number>();
  #pending: RowFailure[] = [];

  constructor(
    readonly onFailure: (failure: RowFailure) => void,
    readonly items: Items,
  ) {}

  has(line: number): boolean {
    return this.#failed.has(line);
  }

  readonly add = (failure: RowFailure): void => {
    if (this.#failed.has(failure.line)) return;
    for (const line of this.items.siblingsOf(failure.line)) {
      this.#failed.add(line);
      this.lines.push(line);
    }
    if (this.provisional) {
      this.#pending.push(failure);
    } else {
      this.stale ||= this.#pending.length > 0;
      this.onFailure(failure);
    }
  };

  beginPass(): void {
    this.provisional = false;
    if (!this.stale) return;
    for (const line of this.#pending.flatMap((pending) => this.items.siblingsOf(pending.line)))
      this.#failed.delete(line);
    [this.lines, this.#pending, this.stale] = [[...this.#failed], [], false];
  }

  /** Makes the provisional failures final. */
  confirm(): void {
    for (const failure of this.#pending.splice(0)) this.onFailure(failure);
  }
}
