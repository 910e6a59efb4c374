import { closeSync, readSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { LadingError, messageOf, TransientError } from '../../../core/errors.js';
import { scratchFile } from '../../../core/scratch-file.js';

const ROWS_IN_MEMORY = 1 << 20;

/** Lines, each with the two halves of its key's hash. All but the latest are kept in a temporary file. */
export class KeyHashLog {
  size = 0;
  readonly #latest: Int32Array;
  #filled = 0;
  #file: number | undefined;

  constructor(rowsInMemory = ROWS_IN_MEMORY) {
    this.#latest = new Int32Array(3 * rowsInMemory);
  }

  add(line: number, low: number, high: number): void {
    if (this.#filled === this.#latest.length) this.#spill();
    this.#latest[this.#filled++] = line;
    this.#latest[this.#filled++] = low;
    this.#latest[this.#filled++] = high;
    this.size++;
  }

  each(onLine: (line: number, low: number, high: number) => void): void {
    const visit = (numbers: Int32Array, count: number) => {
      for (let i = 0; i < count; i += 3)
        onLine(numbers[i] as number, numbers[i + 1] as number, numbers[i + 2] as number);
    };
    if (this.#file !== undefined) {
      const page = new Int32Array(this.#latest.length);
      for (let read = 0; read < 3 * this.size - this.#filled; read += page.length) {
        if (readSync(this.#file, page, 0, page.byteLength, 4 * read) < page.byteLength)
          throw new LadingError(
            'internal_error',
            `A temporary file in ${tmpdir()} was truncated. Run the import again`,
          );
        visit(page, page.length);
      }
    }
    visit(this.#latest, this.#filled);
  }

  /** Only `size` can be used afterwards. */
  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #spill(): void {
    try {
      this.#file ??= scratchFile();
      writeFileSync(this.#file, this.#latest);
    } catch (error) {
      throw new TransientError(
        'disk_full',
        `Cannot write a temporary file in ${tmpdir()}: ${messageOf(error)}. Free some space there, or set TMPDIR`,
      );
    }
    this.#filled = 0;
  }
}
