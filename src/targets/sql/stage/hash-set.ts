const MAX_LOAD = 0.85;
const FEWEST_PLACES = 4096;
/** A guess at the size may be far off, so no more than this is set aside for one. */
const MOST_EXPECTED = 12_000_000;

/** A set of 64-bit hashes, each given as two halves, at about 10 bytes each. The low half is never 0. */
export class HashSet {
  #size = 0;
  /** Pairs of halves. A low half of 0 is a free place. */
  #table: Int32Array;

  constructor(expected = 0) {
    this.#table = new Int32Array(2 * Math.ceil(Math.min(expected, MOST_EXPECTED) / MAX_LOAD + FEWEST_PLACES));
  }

  /** Call it before going through some hashes. In a loop that only reads their places, the processor waits for many at once. */
  prefetch(halves: Int32Array, count = halves.length / 2): number {
    let sum = 0;
    for (let i = 0; i < count; i++) sum ^= this.#table[this.#homeOf(halves[2 * i] as number)] as number;
    return sum;
  }

  has(low: number, high: number): boolean {
    return this.#table[this.#placeOf(low, high)] !== 0;
  }

  /** Gives false if it was there already. */
  add(low: number, high: number): boolean {
    if (this.#size * 2 > this.#table.length * MAX_LOAD) this.#grow();
    const place = this.#placeOf(low, high);
    if (this.#table[place] !== 0) return false;
    this.#table[place] = low;
    this.#table[place + 1] = high;
    this.#size++;
    return true;
  }

  /** Gives false if it was not there. Its place stays filled, with another hash, so that searches still pass over it. */
  delete(low: number, high: number): boolean {
    const place = this.#placeOf(low, high);
    if (this.#table[place] === 0) return false;
    this.#table[place + 1] = ~high;
    return true;
  }

  #homeOf(low: number): number {
    return (((low >>> 0) * 2 ** -33 * this.#table.length) | 0) * 2;
  }

  /** Where the hash is, or else the free place where it belongs. */
  #placeOf(low: number, high: number): number {
    const table = this.#table;
    let place = this.#homeOf(low);
    while (table[place] !== 0 && (table[place] !== low || table[place + 1] !== high))
      place = place + 2 === table.length ? 0 : place + 2;
    return place;
  }

  #grow(): void {
    const old = this.#table;
    [this.#table, this.#size] = [new Int32Array(old.length * 2), 0];
    for (let i = 0; i < old.length; i += 2) if (old[i] !== 0) this.add(old[i] as number, old[i + 1] as number);
  }
}
