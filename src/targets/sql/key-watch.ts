import { at } from '../../lists.js';
import type { Value } from '../../values/types.js';
import type { Column } from './schema.js';

const MAX_LOAD = 0.7;

interface KeyPart {
  isDecimal: boolean;
  caseless: boolean;
}

/**
 * Spots, while rows stream past, the keys that may have come before, so that the database is asked only about those.
 * It keeps a 64-bit hash of each key, folded at least as coarsely as the target compares it. A false alarm is harmless.
 */
export class KeyWatch {
  /** Some key could equal another in a way that only the database knows. */
  blind: boolean;
  alarms = 0;
  readonly #parts: KeyPart[];
  /** Pairs of halves. A low half of 0 is a free place. */
  #table = new Int32Array(1 << 13);
  #size = 0;
  /** The halves of a batch's hashes. Looking them up in a loop of its own lets the processor wait for several at once. */
  #batch = new Int32Array(2);

  /** `columns` may be only a part of the key, if the rest is not known while streaming. */
  constructor(columns: Column[], comparesAsColumns: boolean) {
    this.#parts = columns.map(({ type, equality }) => ({
      isDecimal: type.kind === 'decimal',
      caseless: equality === 'caseless',
    }));
    this.blind = !comparesAsColumns || columns.some((column) => column.equality === 'unknown');
  }

  /** Gives 1 for each row whose key may be an earlier row's. */
  look(keys: Value[][], count: number): (1 | undefined)[] {
    const alarms: (1 | undefined)[] = [];
    if (this.#batch.length < count * 2) this.#batch = new Int32Array(count * 4);
    for (let row = 0; row < count && !this.blind; row++) this.#hashInto(row, keys, row);
    if (this.blind) return alarms;
    while ((this.#size + count) * 2 > this.#table.length * MAX_LOAD) this.#grow();
    const [batch, table] = [this.#batch, this.#table];
    for (let row = 0; row < count; row++) {
      const low = batch[row * 2] as number;
      if (low === 0) continue;
      if (add(table, low, batch[row * 2 + 1] as number)) this.#size++;
      else {
        alarms.length = count;
        alarms[row] = 1;
        this.alarms++;
      }
    }
    return alarms;
  }

  /** Frees the hashes, once all rows have been looked at. */
  close(): void {
    this.#table = new Int32Array(0);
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
    this.#batch[place * 2] = low ^ (low >>> 13) || 1;
    this.#batch[place * 2 + 1] = high;
  }

  #grow(): void {
    const old = this.#table;
    this.#table = new Int32Array(old.length * 2);
    for (let i = 0; i < old.length; i += 2) if (old[i] !== 0) add(this.#table, old[i] as number, old[i + 1] as number);
  }
}

/** Gives false if the hash was there already. */
function add(table: Int32Array, low: number, high: number): boolean {
  const mask = table.length - 1;
  let place = (low << 1) & mask;
  for (; table[place] !== 0; place = (place + 2) & mask)
    if (table[place] === low && table[place + 1] === high) return false;
  table[place] = low;
  table[place + 1] = high;
  return true;
}
