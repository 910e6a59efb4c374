const MAX_LOAD = 0.85;
const MIN_SLOTS = 4096;
/** Free slots shorten each search, and this many take little memory. */
const MAX_SPARE_SLOTS = 500_000;
/** The expected size is an estimate that can be far too high, so it is capped. */
const MAX_PREALLOCATED = 12_000_000;

const slotsFor = (hashes: number) => hashes / MAX_LOAD + Math.min(hashes, MAX_SPARE_SLOTS);

/** A set of 64-bit hashes, each passed as two halves, using about 10 bytes each. The low half is never 0. */
export class HashSet {
  #size = 0;
  /** Pairs of halves, with open addressing. A low half of 0 marks a free slot. */
  #table: Int32Array;

  constructor(expected = 0) {
    this.#table = new Int32Array(2 * Math.ceil(slotsFor(Math.min(expected, MAX_PREALLOCATED)) + MIN_SLOTS));
  }

  /** Loads the slots of some hashes into the CPU cache. A loop that only reads lets the cache misses overlap. */
  prefetch(halves: Int32Array, count = halves.length / 2): number {
    let sum = 0;
    for (let i = 0; i < count; i++) sum ^= this.#table[this.#firstSlotOf(halves[2 * i] as number)] as number;
    return sum;
  }

  has(low: number, high: number): boolean {
    return this.#table[this.#slotOf(low, high)] !== 0;
  }

  /** Returns false if the hash was already in the set. */
  add(low: number, high: number): boolean {
    if (2 * slotsFor(this.#size) > this.#table.length) this.#grow();
    const slot = this.#slotOf(low, high);
    if (this.#table[slot] !== 0) return false;
    this.#table[slot] = low;
    this.#table[slot + 1] = high;
    this.#size++;
    return true;
  }

  /**
   * Returns false if the hash was not in the set. Its slot gets another hash as a tombstone, so that probes continue
   * past it.
   */
  delete(low: number, high: number): boolean {
    const slot = this.#slotOf(low, high);
    if (this.#table[slot] === 0) return false;
    this.#table[slot + 1] = ~high;
    return true;
  }

  /** Where most hashes are deleted, this is quicker than `has`, which must probe past every tombstone to a free slot. */
  wasDeleted(low: number, high: number): boolean {
    return this.has(low, ~high);
  }

  #firstSlotOf(low: number): number {
    return (((low >>> 0) * 2 ** -33 * this.#table.length) | 0) * 2;
  }

  /** The slot that holds the hash, or else the free slot where it belongs. */
  #slotOf(low: number, high: number): number {
    const table = this.#table;
    let slot = this.#firstSlotOf(low);
    while (table[slot] !== 0 && (table[slot] !== low || table[slot + 1] !== high))
      slot = slot + 2 === table.length ? 0 : slot + 2;
    return slot;
  }

  #grow(): void {
    const old = this.#table;
    [this.#table, this.#size] = [new Int32Array(old.length * 2), 0];
    for (let i = 0; i < old.length; i += 2) if (old[i] !== 0) this.add(old[i] as number, old[i + 1] as number);
  }
}
