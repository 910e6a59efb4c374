// These hashes are stored in the history, so the algorithm must never change.
const [TAB, LF, ZERO] = [9, 10, 48];
/** Rows are read eight bytes at a time, which can go past their end. */
const PADDING = 8;

const rotated = (word: number, bits: number) => (word << bits) | (word >>> (32 - bits));

/** Sets the top bit of the first byte that is a line feed, and no lower bit. */
function lineFeedsIn(word: number): number {
  const zeroed = word ^ 0x0a0a0a0a;
  return (zeroed - 0x01010101) & ~zeroed & 0x80808080;
}

function avalanche(state: number): number {
  let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return mixed ^ (mixed >>> 16);
}

/** Computes a 64-bit hash of each line of tab-separated text. It mixes like MurmurHash3, in two lanes. */
export class TsvHasher {
  #bytes = Buffer.alloc(0);
  #view = new DataView(this.#bytes.buffer);
  #hashes = new Int32Array(1024);
  /** For each line of the last chunk: where it ends. */
  readonly #ends: number[] = [];
  /** The bytes of an incomplete line that are kept for the next chunk. */
  #pendingBytes = 0;

  /** With `onFirstCell`, that cell of each line is given to it, and is not hashed. A small positive integer is a number. */
  constructor(
    readonly seed = 0,
    readonly onFirstCell?: (cell: string | number) => void,
  ) {}

  /**
   * A chunk can end anywhere. Returns the low and high half for each line that ends in it, valid until the next call.
   */
  push(chunk: Buffer): Int32Array {
    const filled = this.#pendingBytes + chunk.length;
    if (filled + PADDING > this.#bytes.length) {
      this.#bytes = Buffer.concat([this.#bytes.subarray(0, this.#pendingBytes)], 2 * (filled + PADDING));
      this.#view = new DataView(this.#bytes.buffer, this.#bytes.byteOffset, this.#bytes.length);
    }
    chunk.copy(this.#bytes, this.#pendingBytes);
    const last = chunk.lastIndexOf(LF);
    const whole = last < 0 ? 0 : this.#pendingBytes + last + 1;
    let halves = 0;
    for (let start = 0; start < whole; halves += 2) {
      if (halves === this.#hashes.length) this.#hashes = Int32Array.from([...this.#hashes, ...this.#hashes]);
      start = this.#hash(this.onFirstCell ? this.#skipCell(start) : start, halves);
      this.#ends[halves >> 1] = start;
    }
    this.#bytes.copyWithin(0, whole, filled);
    this.#pendingBytes = filled - whole;
    return this.#hashes.subarray(0, halves);
  }

  /** Where each of the last chunk's `count` lines ends, counted from the start of the first. */
  lineEnds(count: number): number[] {
    return this.#ends.slice(0, count);
  }

  #skipCell(start: number): number {
    const bytes = this.#bytes;
    let end = start;
    let number = 0;
    for (; bytes[end] !== TAB; end++) {
      const digit = (bytes[end] as number) - ZERO;
      number = digit >= 0 && digit <= 9 ? number * 10 + digit : Number.NaN;
    }
    const isSmallInteger = number > 0 && number < 1e9 && bytes[start] !== ZERO;
    this.onFirstCell?.(isSmallInteger ? number | 0 : bytes.toString('utf8', start, end));
    return end + 1;
  }

  /** Returns the offset of the next line. */
  #hash(start: number, index: number): number {
    const view = this.#view;
    let low = 0x011c9dc5 ^ this.seed;
    let high = 0x1e3779b9;
    let end = 0;
    for (let i = start; end === 0; i += 8) {
      let first = view.getInt32(i, true);
      let second = view.getInt32(i + 4, true);
      const inFirst = lineFeedsIn(first);
      const lineFeeds = inFirst || lineFeedsIn(second);
      if (lineFeeds !== 0) {
        const beyond = Math.clz32(lineFeeds & -lineFeeds);
        end = i + (inFirst === 0 ? 8 : 4) - (beyond >> 3);
        first = inFirst === 0 ? first : first << beyond;
        second = inFirst === 0 ? second << beyond : 0;
      }
      low ^= Math.imul(rotated(Math.imul(first, 0x239b961b), 15), 0xab0e9789);
      low = (Math.imul((rotated(low, 19) + high) | 0, 5) + 0x561ccd1b) | 0;
      high ^= Math.imul(rotated(Math.imul(second, 0xab0e9789), 16), 0x38b34ae5);
      high = (Math.imul((rotated(high, 17) + low) | 0, 5) + 0x0bcaa747) | 0;
    }
    low = avalanche(((low ^ (end - start)) + high) | 0);
    high = avalanche((high + low) | 0);
    this.#hashes[index] = (low + high) | 0 || 1;
    this.#hashes[index + 1] = high;
    return end;
  }
}
