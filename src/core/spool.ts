import { closeSync, readSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { LadingError, messageOf, TransientError } from './errors.js';
import { scratchFile } from './scratch-file.js';

const BYTES_IN_MEMORY = 8 << 20;

/** Closes the file of a spool that was left open when its run stopped. */
const abandoned = new FinalizationRegistry<number>(closeSync);

/** Keeps chunks of bytes to be read again later: the first in memory, and the others in a temporary file. */
export class Spool {
  readonly #first: Buffer[] = [];
  /** The length of each chunk in the file. */
  readonly #lengths: number[] = [];
  #bytes = 0;
  #file: number | undefined;
  #isClosed = false;

  constructor(readonly bytesInMemory = BYTES_IN_MEMORY) {}

  /** The caller may reuse the chunk afterwards. */
  add(chunk: Buffer): void {
    this.#bytes += chunk.length;
    if (this.#bytes <= this.bytesInMemory) {
      this.#first.push(Buffer.from(chunk));
      return;
    }
    try {
      if (this.#file === undefined) {
        this.#file = scratchFile();
        abandoned.register(this, this.#file, this);
      }
      writeFileSync(this.#file, chunk);
    } catch (error) {
      throw new TransientError(
        'disk_full',
        `Cannot write a temporary file in ${tmpdir()}: ${messageOf(error)}. Free some space there, or set TMPDIR`,
      );
    }
    this.#lengths.push(chunk.length);
  }

  /** Each chunk is valid until the next is read. */
  *chunks(): Generator<Buffer> {
    // Otherwise only a spool that is too long for memory would show this mistake.
    if (this.#isClosed) throw new RangeError('A spool was read after it was closed');
    yield* this.#first;
    let buffer = Buffer.alloc(0);
    let position = 0;
    for (const length of this.#lengths) {
      if (buffer.length < length) buffer = Buffer.alloc(length);
      if (this.#file === undefined || readSync(this.#file, buffer, 0, length, position) < length)
        throw new LadingError('internal_error', `A temporary file in ${tmpdir()} was truncated. Run the import again`);
      position += length;
      yield buffer.subarray(0, length);
    }
  }

  close(): void {
    abandoned.unregister(this);
    if (this.#file !== undefined) closeSync(this.#file);
    [this.#file, this.#isClosed] = [undefined, true];
  }
}
