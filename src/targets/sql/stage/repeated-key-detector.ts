import { at } from '../../../core/lists.js';
import type { Value } from '../../../values/types.js';
import type { Column } from '../schema.js';
import { HashSet } from './hash-set.js';

interface KeyPart {
  isDecimal: boolean;
  caseless: boolean;
}

/**
 * Spots, while rows stream past, the keys that may have come before, so that the database is asked only about those.
 * It keeps a 64-bit hash of each key, folded at least as coarsely as the target compares it. A false alarm is harmless.
 */
export class RepeatedKeyDetector {
  /** Some key could equal another in a way that only the database knows. */
  isUnreliable: boolean;
  flaggedCount = 0;
  readonly #parts: KeyPart[];
  #seen = new HashSet();
  /** The halves of a batch's hashes. */
  #batch = new Int32Array(2);

  /** `columns` may be only a part of the key, if the rest is not known while streaming. */
  constructor(columns: Column[], comparesAsColumns: boolean) {
    this.#parts = columns.map(({ type, equality }) => ({
      isDecimal: type.kind === 'decimal',
      caseless: equality === 'caseless',
    }));
    this.isUnreliable = !comparesAsColumns || columns.some((column) => column.equality === 'unknown');
  }

  /** Call it before the first row, if there is a guess at how many will come. */
  expect(rows: number): void {
    if (!this.isUnreliable) this.#seen = new HashSet(rows * 1.1);
  }

  /** Two halves for each row, which are good until the next call. A blank key's low half is 0. */
  hashes(keys: Value[][], count: number): Int32Array {
    if (this.#batch.length < count * 2) this.#batch = new Int32Array(count * 4);
    for (let row = 0; row < count && !this.isUnreliable; row++) this.#hashInto(row, keys, row);
    return this.#batch;
  }

  /** Gives 1 for each row whose key may be an earlier row's. */
  flagRepeats(keys: Value[][], count: number): (1 | undefined)[] {
    const alarms: (1 | undefined)[] = [];
    const batch = this.hashes(keys, count);
    this.#seen.prefetch(batch, count);
    for (let row = 0; row < count && !this.isUnreliable; row++) {
      const low = batch[row * 2] as number;
      if (low === 0 || this.#seen.add(low, batch[row * 2 + 1] as number)) continue;
      alarms.length = count;
      alarms[row] = 1;
      this.flaggedCount++;
    }
    return alarms;
  }

  /** Whether a row that was looked at had a key with this hash. */
  has(low: number, high: number): boolean {
    return this.#seen.has(low, high);
  }

  /** Frees the hashes, once all rows have been looked at. */
  close(): void {
    this.#seen = new HashSet();
  }

  /** A positive number that equal keys share, or 0 for a blank key, which equals none. */
  hash(keys: Value[][], row: number): number {
    this.#hashInto(0, keys, row);
    const low = at(this.#batch, 0);
    return low === 0 ? 0 : (at(this.#batch, 1) >>> 12) * 2 ** 32 + (low >>> 0);
  }

  #hashInto(place: number, keys: Value[][], row: number): void {
    let low = 0x011c9dc5;
    let high = 0x1e3779b9;
    this.#batch[place * 2] = 0;
    for (let k = 0; k < keys.length; k++) {
      const value = keys[k]?.[row];
      if (value === undefined || value === null) return;
      const { isDecimal, caseless } = this.#parts[k] as KeyPart;
      const text = isDecimal && value.includes('.') ? value.replace(/\.?0*$/, '') : value;
      for (let i = 0; i < text.length; i++) {
        let code = text.charCodeAt(i);
        if (code === 32) continue;
        if (caseless) {
          if (code < 32 || code > 126) this.isUnreliable = true;
          code |= 32;
        }
        low = Math.imul(low ^ code, 0x01000193);
        high = Math.imul(high ^ code, 0x5bd1e995);
        high ^= high >>> 15;
      }
      low = Math.imul(low ^ 0xffff, 0x01000193);
    }
    low = Math.imul(low ^ (low >>> 16), 0x85ebca6b);
    this.#batch[place * 2] = low ^ (low >>> 13) || 1;
    this.#batch[place * 2 + 1] = high;
  }
}
