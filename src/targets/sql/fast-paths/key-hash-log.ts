import { Spool } from '../../../core/spool.js';

const ROWS_IN_MEMORY = 1 << 16;

/** Lines, each with the two halves of its key's hash. All but the latest are kept in a temporary file. */
export class KeyHashLog {
  readonly #latest: Int32Array;
  readonly #earlier = new Spool(0);
  #filled = 0;

  constructor(rowsInMemory = ROWS_IN_MEMORY) {
    this.#latest = new Int32Array(3 * rowsInMemory);
  }

  add(line: number, low: number, high: number): void {
    if (this.#filled === this.#latest.length) {
      this.#earlier.add(Buffer.from(this.#latest.buffer));
      this.#filled = 0;
    }
    this.#latest[this.#filled++] = line;
    this.#latest[this.#filled++] = low;
    this.#latest[this.#filled++] = high;
  }

  /** Adds the lines of a batch, but for those at some positions, which must be in order. */
  addAllBut(lines: number[], halves: Int32Array, except: number[]): void {
    for (let row = 0, next = 0; row < lines.length; row++) {
      if (next < except.length && except[next] === row) next++;
      else this.add(lines[row] as number, halves[2 * row] as number, halves[2 * row + 1] as number);
    }
  }

  each(onLine: (line: number, low: number, high: number) => void): void {
    const visit = (numbers: Int32Array, count: number) => {
      for (let i = 0; i < count; i += 3)
        onLine(numbers[i] as number, numbers[i + 1] as number, numbers[i + 2] as number);
    };
    const { length } = this.#latest;
    for (const { buffer, byteOffset } of this.#earlier.chunks())
      visit(new Int32Array(buffer, byteOffset, length), length);
    visit(this.#latest, this.#filled);
  }

  close(): void {
    this.#earlier.close();
  }
}
