import { at } from '../../lists.js';
import type { Value } from '../../values/types.js';
import type { Column } from './schema.js';

const MAX_LOAD = 0.7;

/**
 * Spots, while rows stream past, the keys that may have come before, so that the database is asked only about those.
 * It keeps a 52-bit hash of each key, folded at least as coarsely as the target compares it. A false alarm is harmless.
 */
export class KeyWatch {
  /** Some key could equal another in a way that only the database knows. */
  blind: boolean;
  alarms = 0;
  readonly #columns: Column[];
  #hashes = new Float64Array(1 << 12);
  #size = 0;

  /** `columns` may be only a part of the key, if the rest is not known while streaming. */
  constructor(columns: Column[], comparesAsColumns: boolean) {
    this.#columns = columns;
    this.blind = !comparesAsColumns || columns.some((column) => column.equality === 'unknown');
  }

  /** Gives 1 for each row whose key may be an earlier row's. */
  look(keys: Value[][], count: number): (1 | undefined)[] {
    const alarms: (1 | undefined)[] = [];
    for (let row = 0; row < count && !this.blind; row++) {
      const hash = this.hash(keys, row);
      if (hash === 0 || this.#add(hash)) continue;
      alarms.length = count;
      alarms[row] = 1;
      this.alarms++;
    }
    return alarms;
  }

  /** Gives 0 for a blank key, which equals none. */
  hash(keys: Value[][], row: number): number {
    let low = 0x811c9dc5;
    let high = 0x9e3779b9;
    for (let k = 0; k < keys.length; k++) {
      const value = at(keys, k)[row];
      if (value === undefined || value === null) return 0;
      const { type, equality } = at(this.#columns, k);
      const text = type.kind === 'decimal' && value.includes('.') ? value.replace(/\.?0*$/, '') : value;
      const caseless = equality === 'caseless';
      for (let i = 0; i < text.length; i++) {
        let code = text.charCodeAt(i);
        if (code === 32) continue;
        if (caseless) {
          if (code < 32 || code > 126) this.blind = true;
          code |= 32;
        }
        low = Math.imul(low ^ code, 0x01000193);
        high = Math.imul(high ^ code, 0x5bd1e995);
        high ^= high >>> 15;
      }
      low = Math.imul(low ^ 0xffff, 0x01000193);
    }
    low = Math.imul(low ^ (low >>> 16), 0x85ebca6b);
    return (high >>> 12) * 2 ** 32 + ((low ^ (low >>> 13)) >>> 0) || 1;
  }

  /** Gives false if the hash was there already. */
  #add(hash: number): boolean {
    const hashes = this.#hashes;
    const mask = hashes.length - 1;
    let place = hash & mask;
    for (; hashes[place] !== 0; place = (place + 1) & mask) if (hashes[place] === hash) return false;
    hashes[place] = hash;
    if (++this.#size > hashes.length * MAX_LOAD) {
      this.#hashes = new Float64Array(hashes.length * 2);
      this.#size = 0;
      for (let i = 0; i < hashes.length; i++) if (hashes[i] !== 0) this.#add(at(hashes, i));
    }
    return true;
  }
}
