import { closeSync, readSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { TextDecoder } from '@exodus/bytes/encoding.js';
import { LadingError, messageOf } from '../../core/errors.js';
import { scratchFile } from '../../core/scratch-file.js';

export const MEMORY_BYTES = 32 * 2 ** 20;

const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Closes the file of a store that was garbage-collected without being closed. */
const finalizer = new FinalizationRegistry(closeSync);

/** A list of strings, stored as UTF-8. When they outgrow the memory buffer, it is moved to a temporary file. */
export class StringStore {
  #memory = Buffer.allocUnsafe(MEMORY_BYTES / 512);
  /** The start of each string and the end of the last, counting the file's bytes and then the buffer's. */
  #offsets = new Float64Array(1024);
  #length = 0;
  #bytesInFile = 0;
  #fd: number | undefined;

  get length(): number {
    return this.#length;
  }

  push(text: string): void {
    const start = this.#offsets[this.length] ?? 0;
    const end = start + Buffer.byteLength(text);
    if (end - this.#bytesInFile > MEMORY_BYTES) this.#spill(start);
    if (end - this.#bytesInFile > this.#memory.length) {
      const larger = Buffer.allocUnsafe(
        Math.max(end - this.#bytesInFile, Math.min(8 * this.#memory.length, MEMORY_BYTES)),
      );
      this.#memory.copy(larger);
      this.#memory = larger;
    }
    this.#memory.write(text, start - this.#bytesInFile);
    if (++this.#length === this.#offsets.length) {
      const longer = new Float64Array(2 * this.#length);
      longer.set(this.#offsets);
      this.#offsets = longer;
    }
    this.#offsets[this.#length] = end;
  }

  at(index: number): string {
    const start = this.#offsets[index] ?? 0;
    const end = this.#offsets[index + 1] ?? 0;
    if (start >= this.#bytesInFile)
      return decoder.decode(this.#memory.subarray(start - this.#bytesInFile, end - this.#bytesInFile));
    const bytes = Buffer.allocUnsafe(end - start);
    if (this.#fd === undefined || readSync(this.#fd, bytes, 0, bytes.length, start) < bytes.length)
      throw new Error('The temporary file of shared strings is closed or cut short');
    return decoder.decode(bytes);
  }

  close(): void {
    finalizer.unregister(this);
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  #spill(end: number): void {
    try {
      if (this.#fd === undefined) {
        this.#fd = scratchFile();
        finalizer.register(this, this.#fd, this);
      }
      writeFileSync(this.#fd, this.#memory.subarray(0, end - this.#bytesInFile));
      this.#bytesInFile = end;
    } catch (error) {
      throw new LadingError(
        'disk_full',
        `Cannot keep the workbook's text in ${tmpdir()}: ${messageOf(error)}. Make room, or set TMPDIR`,
      );
    }
  }
}
