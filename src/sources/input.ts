import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { type FileHandle, mkdtemp, open, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { codeOf, messageOf, Stop } from '../problems.js';

const CHUNK_BYTES = 64 * 1024;

/** The bytes of a file, which can be read more than once. */
export class Input {
  readonly #handle: FileHandle;
  #modified: number | undefined;

  private constructor(
    readonly name: string,
    readonly size: number,
    handle: FileHandle,
  ) {
    this.#handle = handle;
  }

  /** Opens a path, or standard input for `-`. A pipe is first copied to a private temporary file. */
  static async open(path: string, signal?: AbortSignal, name = basename(path)): Promise<Input> {
    if (/^https?:\/\//i.test(path))
      throw new Stop('Lading reads files, not URLs. Download the file, or pipe it in as -');
    try {
      if (path === '-') return await Input.#spool('stdin', process.stdin, signal);
      const found = await stat(path);
      if (found.isDirectory()) throw new Stop(`${path} is a folder. Name the file to import`);
      if (!found.isFile()) return await Input.#spool(basename(path), createReadStream(path), signal);
      return new Input(name, found.size, await open(path));
    } catch (error) {
      if (error instanceof Stop) throw error;
      if (codeOf(error) === 'ENOENT') throw new Stop(`There is no file ${path}. Check the path`);
      throw new Stop(`Cannot read ${path}: ${messageOf(error)}`);
    }
  }

  static async #spool(name: string, stream: Readable, signal?: AbortSignal): Promise<Input> {
    const folder = await mkdtemp(join(tmpdir(), 'lading-'));
    const handle = await open(join(folder, 'input'), 'w+');
    try {
      await pipeline(stream, createWriteStream(join(folder, 'input')), { signal });
      return new Input(name, (await handle.stat()).size, handle);
    } catch (error) {
      await handle.close();
      throw error;
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** Yields the bytes from the start. A file that changes meanwhile stops the run: its last row may be cut. */
  async *chunks(size = CHUNK_BYTES): AsyncGenerator<Buffer> {
    const read = (position: number) => this.#handle.read(Buffer.allocUnsafe(size), 0, size, position);
    this.#modified ??= (await this.#handle.stat()).mtimeMs;
    let position = 0;
    for (let next = await read(0); next.bytesRead > 0; ) {
      position += next.bytesRead;
      // The next read goes on while this chunk is worked on.
      const ahead = read(position);
      ahead.catch(() => {});
      yield next.buffer.subarray(0, next.bytesRead);
      next = await ahead;
    }
    if (position !== this.size || (await this.#handle.stat()).mtimeMs !== this.#modified) {
      throw new Stop(`${this.name} changed while it was being read. Import it again once it is complete`);
    }
  }

  /** `onChunk` gets the bytes on the way. */
  async sha256(onChunk?: (chunk: Buffer) => Promise<void>): Promise<string> {
    const hash = createHash('sha256');
    for await (const chunk of this.chunks(1 << 20)) {
      hash.update(chunk);
      await onChunk?.(chunk);
    }
    return hash.digest('hex');
  }

  close(): Promise<void> {
    return this.#handle.close();
  }
}
