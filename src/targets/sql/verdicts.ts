import { quoted } from '../../wording.js';
import type { RowFailure } from '../target.js';
import type { Row } from './session.js';
import type { Slot } from './shape.js';

/** A reason for rows to fail. */
export interface Charge {
  /** The fields that it concerns. Of several rows with one key, those that gave these fields are to blame. */
  slots: Slot[];
  /** Every row with the key is to blame. */
  wholeGroup?: boolean;
  /** `values` shows what the row has in those fields. */
  message(values: string): string;
}

/** The rows of a merge that have failed, whichever record failed them. */
export class Verdicts {
  /** While set, failures are held back: a row that lost to another may land after all if the database refuses that one. */
  provisional = false;
  readonly #failed = new Set<number>();
  #fresh: number[] = [];
  readonly #held: RowFailure[] = [];

  constructor(readonly onFailure: (failure: RowFailure) => void) {}

  /** Makes the provisional failures final. */
  confirm(): void {
    for (const failure of this.#held.splice(0)) this.onFailure(failure);
  }

  /** Forgets the provisional failures, and tells whether there were any. */
  revoke(): boolean {
    for (const { line } of this.#held) this.#failed.delete(line);
    return this.#held.splice(0).length > 0;
  }

  /** Fails a row, unless it has failed already. `values` are the row's, one for each of the charge's fields. */
  fail(line: number, charge: Charge, values: Row): void {
    if (this.#failed.has(line)) return;
    this.#failed.add(line);
    this.#fresh.push(line);
    const shown = values.map((value) => (value === null ? 'blank' : quoted(value)));
    const failure: RowFailure = {
      line,
      message: charge.message(shown.length === 1 ? shown.join() : `(${shown.join(', ')})`),
    };
    const first = charge.slots.findIndex((slot) => slot.heading !== undefined);
    if (first >= 0) Object.assign(failure, { column: charge.slots[first]?.heading, value: values[first] ?? '' });
    if (this.provisional) this.#held.push(failure);
    else this.onFailure(failure);
  }

  /** The lines that have failed since this was last asked. */
  takeFresh(): number[] {
    const fresh = this.#fresh;
    this.#fresh = [];
    return fresh.sort((a, b) => a - b);
  }
}
