import { createRequire } from 'node:module';
import type { IANAZone } from 'luxon';
import { ParseError } from './types.js';

const MINUTE = 60_000;
const DAY = 86_400_000;
const MAX_CACHED_DAYS = 100_000;

/** Most imports name no zone, so the library loads on first use. */
const luxon = (): typeof import('luxon') => createRequire(import.meta.url)('luxon');

export function isTimeZone(name: string): boolean {
  return luxon().IANAZone.isValidZone(name);
}

/** Converts between instants and the clock of one zone. Both are milliseconds, the clock's counted as if it were UTC. */
export class Zone {
  readonly #zone: IANAZone | undefined;
  // Looking an offset up takes microseconds, so it is done once for each day without a clock change.
  readonly #atMidnight = new Map<number, number>();

  constructor(readonly name = 'UTC') {
    this.#zone = name === 'UTC' ? undefined : luxon().IANAZone.create(name);
  }

  clockAt(instant: number): number {
    const day = Math.floor(instant / DAY);
    const offset = this.#offsetOnDay(day);
    return instant + (offset === this.#offsetOnDay(day + 1) ? offset : this.#lookUp(instant));
  }

  /** The instants at which the clock shows a time: none if a clock change skips it, two if one repeats it. */
  instantsOf(clock: number): number[] {
    const day = Math.floor(clock / DAY);
    const before = this.#offsetOnDay(day - 1);
    const after = this.#offsetOnDay(day + 2);
    if (before === after) return [clock - before];
    return [clock - before, clock - after].filter((instant) => this.clockAt(instant) === clock);
  }

  /** The only instant at which the clock shows a time. */
  instantOf(clock: number): number | ParseError {
    const [instant, another] = this.instantsOf(clock);
    if (instant !== undefined && another === undefined) return instant;
    const cause = `in ${this.name}, where the clocks change then. Write it with its offset`;
    return instant === undefined
      ? new ParseError(`is skipped ${cause}`)
      : new ParseError(`comes twice ${cause}`, 'ambiguous_date');
  }

  #offsetOnDay(day: number): number {
    let offset = this.#atMidnight.get(day);
    if (offset === undefined) {
      if (this.#atMidnight.size === MAX_CACHED_DAYS) this.#atMidnight.clear();
      offset = this.#lookUp(day * DAY);
      this.#atMidnight.set(day, offset);
    }
    return offset;
  }

  #lookUp(instant: number): number {
    return Math.round((this.#zone?.offset(instant) ?? 0) * MINUTE);
  }
}
