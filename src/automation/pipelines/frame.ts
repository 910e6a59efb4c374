import type { Data } from './data.js';
import type { Execution } from './execution.js';

/** Something that a step has made for later ones: a search's records, a set, a file, a loop's record. */
export class Slot<T> {
  /** It only carries the type. */
  declare readonly value: T;
}

interface Closable {
  close(): Promise<unknown>;
}

/** The values of one run of one pipeline. A pipeline that calls itself has several. */
export class Frame {
  readonly #values = new Map<Slot<unknown>, unknown>();
  readonly #open = new Map<Slot<unknown>, Closable>();

  constructor(
    readonly execution: Execution,
    readonly trigger: Data,
    /** How many calls deep it is. */
    readonly depth: number,
    /** The record for which it was called. */
    readonly origin = '',
  ) {}

  /** Gives nothing if the step that fills it has failed. */
  get<T>(slot: Slot<T>): T | undefined {
    return this.#values.get(slot) as T | undefined;
  }

  set<T>(slot: Slot<T>, value: T): void {
    this.#values.set(slot, value);
  }

  /** Like `set`, for a value that is closed when the slot is filled again or emptied, or when the frame ends. */
  async hold<T extends Closable>(slot: Slot<T>, value: T | undefined): Promise<void> {
    const earlier = this.#open.get(slot);
    this.#values.set(slot, value);
    if (value) this.#open.set(slot, value);
    else this.#open.delete(slot);
    await earlier?.close();
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#open.values()].map((each) => each.close()));
  }
}
