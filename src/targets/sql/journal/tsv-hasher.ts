// Histories hold these hashes, so the way to work them out never changes.
const LF = 10;
/** Rows are read eight bytes at a time, which may go past their end. */
const SLACK = 8;

const rotated = (word: number, bits: number) => (word << bits) | (word >>> (32 - bits));

/** Has the top bit set in the first byte that is a line feed, and none below that. */
function feedsIn(word: number): number {
  const zeroed = word ^ 0x0a0a0a0a;
  return (zeroed - 0x01010101) & ~zeroed & 0x80808080;
}

function spread(state: number): number {
  let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return mixed ^ (mixed >>> 16);
}

/** Gives a 64-bit hash of each row of the tab-separated form. It mixes as MurmurHash3 does, in two lanes. */
export class TsvHasher {
  #bytes = Buffer.alloc(0);
  #view = new DataView(this.#bytes.buffer);
  #hashes = new Int32Array(1024);
  /** How many bytes of a row are waiting for its end. */
  #waiting = 0;

  constructor(readonly seed = 0) {}

  /** Takes rows that are cut anywhere. Gives the low and the high half for each that ends here, good until the next call. */
  push(chunk: Buffer): Int32Array {
    const filled = this.#waiting + chunk.length;
    if (filled + SLACK > this.#bytes.length) {
      this.#bytes = Buffer.concat([this.#bytes.subarray(0, this.#waiting)], 2 * (filled + SLACK));
      this.#view = new DataView(this.#bytes.buffer, this.#bytes.byteOffset, this.#bytes.length);
    }
    chunk.copy(this.#bytes, this.#waiting);
    const last = chunk.lastIndexOf(LF);
    const whole = last < 0 ? 0 : this.#waiting + last + 1;
    let halves = 0;
    for (let start = 0; start < whole; halves += 2) {
      if (halves === this.#hashes.length) this.#hashes = Int32Array.from([...this.#hashes, ...this.#hashes]);
      start = this.#hash(start, halves);
    }
    this.#bytes.copyWithin(0, whole, filled);
    this.#waiting = filled - whole;
    return this.#hashes.subarray(0, halves);
  }

  /** Gives where the next row starts. */
  #hash(start: number, place: number): number {
    const view = this.#view;
    let low = 0x011c9dc5 ^ this.seed;
    let high = 0x1e3779b9;
    let end = 0;
    for (let i = start; end === 0; i += 8) {
      let first = view.getInt32(i, true);
      let second = view.getInt32(i + 4, true);
      const inFirst = feedsIn(first);
      const feeds = inFirst || feedsIn(second);
      if (feeds !== 0) {
        const beyond = Math.clz32(feeds & -feeds);
        end = i + (inFirst === 0 ? 8 : 4) - (beyond >> 3);
        first = inFirst === 0 ? first : first << beyond;
        second = inFirst === 0 ? second << beyond : 0;
      }
      low ^= Math.imul(rotated(Math.imul(first, 0x239b961b), 15), 0xab0e9789);
      low = (Math.imul((rotated(low, 19) + high) | 0, 5) + 0x561ccd1b) | 0;
      high ^= Math.imul(rotated(Math.imul(second, 0xab0e9789), 16), 0x38b34ae5);
      high = (Math.imul((rotated(high, 17) + low) | 0, 5) + 0x0bcaa747) | 0;
    }
    low = spread(((low ^ (end - start)) + high) | 0);
    high = spread((high + low) | 0);
    this.#hashes[place] = (low + high) | 0 || 1;
    this.#hashes[place + 1] = high;
    return end;
  }
}
