import { quoted } from '../../../core/wording.js';
import type { RowFailure } from '../../target.js';
import type { Row } from '../session.js';
import type { FieldSlot } from '../stage/layout.js';

/** A reason for rows to fail. */
export interface Violation {
  /** The fields that it concerns. Of several rows with one key, those that gave these fields are to blame. */
  slots: FieldSlot[];
  /** Every row with the key is to blame. */
  wholeGroup?: boolean;
  /** `values` shows what the row has in those fields. */
  message(values: string): string;
}

/** `values` are the row's, one for each of the charge's fields. */
export type FailRow = (line: number, charge: Violation, values: Row) => void;

export function failureOf({ slots, message }: Violation, values: Row): Omit<RowFailure, 'line'> {
  const shown = values.map((value, i) => (value === null ? 'blank' : (slots[i]?.alias ?? quoted(value))));
  const failure = { message: message(shown.length === 1 ? shown.join() : `(${shown.join(', ')})`) };
  const first = slots.findIndex((slot) => slot.heading !== undefined);
  return first < 0 ? failure : { ...failure, column: slots[first]?.heading, value: values[first] ?? '' };
}

/** The rows of a merge that have failed, whichever record failed them. They outlast each pass. */
export class FailedRows {
  /** While set, failures are held back: a row that lost to another may land after all if that one fails. */
  provisional = false;
  /** A row has failed for good since some failed provisionally, so those deserve another hearing. */
  stale = false;
  /** In the order in which they failed. Within a pass it only grows. */
  lines: number[] = [];
  readonly #failed = new Set<number>();
  #held: RowFailure[] = [];

  constructor(
    readonly onFailure: (failure: RowFailure) => void,
    readonly groupOf = (line: number) => [line],
  ) {}

  has(line: number): boolean {
    return this.#failed.has(line);
  }

  readonly add = (failure: RowFailure): void => {
    if (this.#failed.has(failure.line)) return;
    for (const line of this.groupOf(failure.line)) {
      this.#failed.add(line);
      this.lines.push(line);
    }
    if (this.provisional) {
      this.#held.push(failure);
    } else {
      this.stale ||= this.#held.length > 0;
      this.onFailure(failure);
    }
  };

  beginPass(): void {
    this.provisional = false;
    if (!this.stale) return;
    for (const line of this.#held.flatMap((held) => this.groupOf(held.line))) this.#failed.delete(line);
    [this.lines, this.#held, this.stale] = [[...this.#failed], [], false];
  }

  /** Makes the provisional failures final. */
  confirm(): void {
    for (const failure of this.#held.splice(0)) this.onFailure(failure);
  }
}
