import { createHash } from 'node:crypto';
import { createReadStream, writeFileSync } from 'node:fs';
import { type FileHandle, mkdtemp, open, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { addAbortSignal, Readable } from 'node:stream';
import { LadingError, messageOf, systemCodeOf, TransientError } from '../../core/errors.js';

const CHUNK_BYTES = 64 * 1024;
/** Each read wakes another thread, so one brings several chunks. */
const READ_BYTES = 512 * 1024;
const HASHED_BYTES = 4 << 20;
/** The most that is downloaded or unpacked. */
export const MAX_BYTES = 20 * 2 ** 30;

export const isUrl = (path: string) => /^https?:\/\//i.test(path);

/** The bytes of a file, which can be read more than once. */
export class Input {
  readonly #handle: FileHandle;
  readonly #made = new Map<string, Promise<unknown>>();
  #modified: number | undefined;

  private constructor(
    readonly name: string,
    readonly size: number,
    handle: FileHandle,
  ) {
    this.#handle = handle;
  }

  /** Opens a path, a URL, or standard input for `-`. What is not a file is first copied to a private temporary one. */
  static async open(path: string, signal?: AbortSignal, name = basename(path)): Promise<Input> {
    if (isUrl(path)) return (await import('./download.js')).download(path, signal);
    try {
      if (path === '-') return await Input.fromStream('stdin', process.stdin, signal);
      const found = await stat(path);
      if (found.isDirectory()) throw new LadingError(`${path} is a folder. Name the file to import`);
      if (!found.isFile()) return await Input.fromStream(basename(path), createReadStream(path), signal);
      return new Input(name, found.size, await open(path));
    } catch (error) {
      if (error instanceof LadingError) throw error;
      if (systemCodeOf(error) === 'ENOENT') throw new LadingError(`There is no file ${path}. Check the path`);
      throw new LadingError(`Cannot read ${path}: ${messageOf(error)}`);
    }
  }

  static fromStream(name: string, content: AsyncIterable<Uint8Array | string>, signal?: AbortSignal): Promise<Input> {
    return Input.fromWriter(name, async (write) => {
      const stream = content instanceof Readable ? content : Readable.from(content);
      for await (const chunk of signal ? addAbortSignal(signal, stream) : stream) write(chunk);
    });
  }

  /** Keeps what `fill` writes in a temporary file. That has no name, so nothing of it outlasts the process. */
  static async fromWriter(
    name: string,
    fill: (write: (chunk: Uint8Array | string) => void) => Promise<void>,
  ): Promise<Input> {
    const folder = await mkdtemp(join(tmpdir(), 'lading-'));
    const handle = await open(join(folder, 'input'), 'w+').finally(() => rm(folder, { recursive: true, force: true }));
    try {
      await fill((chunk) => writeFileSync(handle.fd, chunk));
      return new Input(name, (await handle.stat()).size, handle);
    } catch (error) {
      await handle.close();
      if (systemCodeOf(error) === 'ENOSPC')
        throw new TransientError(`There is no room for ${name} in ${tmpdir()}. Free some, or set TMPDIR`);
      throw error;
    }
  }

  /** For reads by position. */
  get fd(): number {
    return this.#handle.fd;
  }

  /** The first bytes, one character each. */
  firstBytes(length: number): Promise<string> {
    return this.#latin1(0, length);
  }

  /** The last bytes, one character each. */
  lastBytes(length: number): Promise<string> {
    return this.#latin1(Math.max(this.size - length, 0), Math.min(length, this.size));
  }

  async #latin1(position: number, length: number): Promise<string> {
    const { buffer, bytesRead } = await this.#handle.read(Buffer.alloc(length), 0, length, position);
    return buffer.toString('latin1', 0, bytesRead);
  }

  /** Works something out from the file once, however often it is opened. What it gives is closed with the file. */
  cached<T>(key: string, make: () => Promise<T>): Promise<T> {
    const made = this.#made.get(key) ?? make();
    this.#made.set(key, made);
    return made as Promise<T>;
  }

  /** Yields the bytes from the start. A file that changes meanwhile stops the run: its last row may be cut. */
  async *chunks(): AsyncGenerator<Buffer> {
    const read = (position: number) => {
      // Many callers want only the start.
      const length = position < READ_BYTES ? CHUNK_BYTES : READ_BYTES;
      return this.#handle.read(Buffer.allocUnsafe(length), 0, length, position);
    };
    this.#modified ??= (await this.#handle.stat()).mtimeMs;
    let position = 0;
    for (let next = await read(0); next.bytesRead > 0; ) {
      position += next.bytesRead;
      // The next read goes on while these chunks are worked on.
      const ahead = read(position);
      ahead.catch(() => {});
      for (let start = 0; start < next.bytesRead; start += CHUNK_BYTES)
        yield next.buffer.subarray(start, Math.min(start + CHUNK_BYTES, next.bytesRead));
      next = await ahead;
    }
    await this.checkUnchanged(position);
  }

  async checkUnchanged(read = this.size): Promise<void> {
    const { size, mtimeMs } = await this.#handle.stat();
    this.#modified ??= mtimeMs;
    if (read !== this.size || size !== this.size || mtimeMs !== this.#modified)
      throw new LadingError(`${this.name} changed while it was being read. Import it again once it is complete`);
  }

  /** `onChunk` gets the bytes on the way, and must be done with them when it settles. */
  async sha256(onChunk?: (chunk: Buffer) => Promise<void>): Promise<string> {
    const hash = createHash('sha256');
    const buffer = Buffer.allocUnsafe(Math.min(HASHED_BYTES, this.size + 1));
    this.#modified ??= (await this.#handle.stat()).mtimeMs;
    let position = 0;
    for (;;) {
      const { bytesRead } = await this.#handle.read(buffer, 0, buffer.length, position);
      if (bytesRead === 0) break;
      position += bytesRead;
      hash.update(buffer.subarray(0, bytesRead));
      await onChunk?.(buffer.subarray(0, bytesRead));
    }
    await this.checkUnchanged(position);
    return hash.digest('hex');
  }

  async close(): Promise<void> {
    for (const made of await Promise.allSettled(this.#made.values()))
      if (made.status === 'fulfilled') await (made.value as { close?(): unknown } | undefined)?.close?.();
    await this.#handle.close();
  }
}
