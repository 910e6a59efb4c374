import { closeSync, fsyncSync, openSync, writeFileSync } from 'node:fs';
import { constants, gzip, gzipSync, type ZlibOptions } from 'node:zlib';
import type { PartWriter } from '../../targets/journal.js';

export const BLOCK_BYTES = 1 << 18;
/** With more blocks waiting than this, the writer packs one itself. */
const MOST_WAITING = 16;
/** With room for a whole block, packing takes one trip to the other thread. */
export const COMPRESSION: ZlibOptions = { level: 1, chunkSize: BLOCK_BYTES * 2 };
/** Hashes and keys hardly repeat, and the search for repeats is three quarters of the work. */
export const FAST_COMPRESSION: ZlibOptions = { ...COMPRESSION, strategy: constants.Z_HUFFMAN_ONLY };

interface Block {
  raw: Buffer;
  packed?: Buffer;
}

/**
 * Writes gzip, a member for each block, which other threads pack meanwhile.
 * It is called from drivers' callbacks, so a failure is kept until `end`.
 */
export class BlockWriter implements PartWriter {
  #buffers: Buffer[] = [];
  #text = '';
  #size = 0;
  #waiting: Block[] = [];
  #file: number | undefined;
  #failure: unknown;

  constructor(
    readonly path: string,
    readonly compression: ZlibOptions,
    readonly toError: (failure: unknown) => Error,
  ) {}

  write(chunk: Buffer | string): void {
    if (typeof chunk === 'string') this.#text += chunk;
    else {
      this.#takeText();
      this.#buffers.push(Buffer.from(chunk));
    }
    this.#size += chunk.length;
    if (this.#size < BLOCK_BYTES) return;
    const block = this.#cut();
    // If this fails, the block is packed again when its turn comes.
    gzip(block.raw, this.compression, (error, packed) => {
      if (!error) block.packed = packed;
    });
    this.#writeOut(MOST_WAITING);
  }

  end(): void {
    this.#cut();
    this.#writeOut(0);
    this.#unlessFailed(fsyncSync);
    this.abandon();
    if (this.#failure !== undefined) throw this.toError(this.#failure);
  }

  abandon(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    [this.#file, this.#waiting] = [undefined, []];
  }

  #takeText(): void {
    if (this.#text !== '') this.#buffers.push(Buffer.from(this.#text));
    this.#text = '';
  }

  #cut(): Block {
    this.#takeText();
    const block = { raw: Buffer.concat(this.#buffers) };
    this.#waiting.push(block);
    [this.#buffers, this.#size] = [[], 0];
    return block;
  }

  /** Writes, in order, the blocks that are packed, and as many more as leave `most` waiting. */
  #writeOut(most: number): void {
    while (this.#waiting[0]?.packed || this.#waiting.length > most) {
      const { raw, packed } = this.#waiting.shift() as Block;
      this.#unlessFailed((file) => writeFileSync(file, packed ?? gzipSync(raw, this.compression)));
    }
  }

  #unlessFailed(work: (file: number) => void): void {
    if (this.#failure !== undefined) return;
    try {
      this.#file ??= openSync(this.path, 'w', 0o600);
      work(this.#file);
    } catch (error) {
      this.#failure = error;
    }
  }
}
