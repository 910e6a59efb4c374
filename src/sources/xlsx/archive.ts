import { pipeline, Readable } from 'node:stream';
import { crc32, createInflateRaw } from 'node:zlib';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { bytesAt, type OpenFile } from './bytes.js';
import { damaged, inPart, SAVE_AGAIN, tooLarge, WorkbookError } from './errors.js';
import { LIMITS } from './limits.js';
import { encrypted } from './other-formats.js';
import { type Listener, XmlScanner } from './scanner.js';

/**
 * Each call to zlib's thread has a fixed cost, so it inflates large chunks. Text is cheaper to garbage-collect in
 * small ones.
 */
const CHUNK_BYTES = 256 * 1024;
const TEXT_CHUNK_BYTES = 64 * 1024;
const STORED = 0;
const DEFLATED = 8;

const normalizeName = (name: string) => name.replaceAll('\\', '/').replace(/^\/+/, '').toLowerCase();
const corrupt = () => damaged('its zip archive is cut off or corrupt');

/** An error from yauzl or zlib means that the archive is corrupt. A failed system call does not. */
const zipError = (error: unknown) =>
  error instanceof WorkbookError || (error instanceof Error && 'syscall' in error) ? error : corrupt();

/** UTF-16 is believed only with a byte order mark: some writers declare it and then write UTF-8. */
function encodingOf(start: Buffer): string {
  const declared = /^<\?xml[^>]*encoding\s*=\s*["'](?!utf)([\w-]+)/i.exec(start.toString('latin1', 0, 200));
  return getBOMEncoding(start) ?? declared?.[1] ?? 'utf-8';
}

async function* inSmallChunks(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += TEXT_CHUNK_BYTES) yield chunk.subarray(at, at + TEXT_CHUNK_BYTES);
  }
}

/** The parts of a zip file, found by its central directory, whatever the case and the slashes of their names. */
export class Archive {
  readonly #file: OpenFile;
  readonly #zip: ZipFile;
  readonly #entries = new Map<string, Entry | 'duplicate'>();

  private constructor(file: OpenFile, zip: ZipFile) {
    this.#file = file;
    this.#zip = zip;
  }

  static async open(file: OpenFile): Promise<Archive> {
    try {
      // Closing the ZipFile would close the caller's file. If yauzl decodes the names, it refuses those that start
      // with "/".
      const zip = await yauzl.fromFdPromise(file.fd, { autoClose: false, decodeStrings: false });
      if (zip.entryCount > LIMITS.parts) throw tooLarge(LIMITS.parts, 'parts');
      const archive = new Archive(file, zip);
      for await (const entry of zip.eachEntry()) {
        const key = normalizeName(
          yauzl.getFileNameLowLevel(entry.generalPurposeBitFlag, entry.fileNameRaw, entry.extraFields, false),
        );
        archive.#entries.set(key, archive.#entries.has(key) ? 'duplicate' : entry);
      }
      return archive;
    } catch (error) {
      throw zipError(error);
    }
  }

  get names(): string[] {
    return [...this.#entries.keys()];
  }

  has(part: string): boolean {
    return this.#entries.has(normalizeName(part));
  }

  /** Passes a whole part through a listener. */
  async scan(part: string, maxBytes: number, listener: Listener): Promise<void> {
    try {
      const scanner = new XmlScanner(listener);
      for await (const [text] of this.text(part, maxBytes)) scanner.push(text);
      scanner.end();
    } catch (error) {
      throw inPart(error, part);
    }
  }

  /**
   * Yields a part's text in chunks, each with the fraction read so far. The checksum is verified before the last
   * chunk.
   */
  async *text(part: string, maxBytes: number): AsyncGenerator<[text: string, fraction: number]> {
    const entry = this.#entry(part, maxBytes);
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    let size = 0;
    let checksum = 0;
    for await (const chunk of inSmallChunks(this.#unpacked(entry))) {
      size += chunk.length;
      checksum = crc32(chunk, checksum);
      // The limits were tested on the stated size, so a part must not outgrow it.
      if (size > entry.uncompressedSize) throw corrupt();
      if (size === entry.uncompressedSize && checksum !== entry.crc32) throw damaged('a checksum is wrong');
      let text: string;
      try {
        decoder ??= new TextDecoder(encodingOf(chunk), { fatal: true });
        text = decoder.decode(chunk, { stream: size < entry.uncompressedSize });
      } catch {
        throw damaged(`it has bytes that are not ${decoder?.encoding ?? 'readable'} text`);
      }
      yield [text, size / entry.uncompressedSize];
    }
    if (size < entry.uncompressedSize) throw corrupt();
  }

  #entry(part: string, maxBytes: number): Entry {
    const entry = this.#entries.get(normalizeName(part));
    if (!entry) throw damaged('a part is missing');
    if (entry === 'duplicate') throw damaged('two parts have the same name');
    if (entry.isEncrypted()) throw encrypted();
    if (entry.compressionMethod !== STORED && entry.compressionMethod !== DEFLATED)
      throw new WorkbookError('file_malformed', 'is compressed by a method that workbooks do not use', SAVE_AGAIN);
    if (entry.uncompressedSize > maxBytes) throw tooLarge(maxBytes / 2 ** 20, 'MB in one part when unpacked');
    if (entry.uncompressedSize > Math.max(LIMITS.ratioFromBytes, entry.compressedSize * LIMITS.ratio))
      throw new WorkbookError(
        'limit_exceeded',
        `unpacks to over ${LIMITS.ratio} times its size, as a compression bomb does`,
        SAVE_AGAIN,
      );
    return entry;
  }

  /** yauzl's own streams come in chunks of 16 KB, and may still be reading after they are destroyed. */
  async *#unpacked(entry: Entry): AsyncGenerator<Buffer> {
    const file = this.#file;
    let reading: Promise<Buffer> | undefined;
    let isActive = true;
    async function* packed(start: number): AsyncGenerator<Buffer> {
      const end = start + entry.compressedSize;
      for (let position = start; isActive && position < end; position += CHUNK_BYTES) {
        reading = bytesAt(file, position, Math.min(CHUNK_BYTES, end - position));
        yield await reading;
      }
    }
    try {
      const { fileDataStart } = await this.#zip.readLocalFileHeaderPromise(entry, { minimal: true });
      if (entry.compressionMethod === STORED) return yield* packed(fileDataStart);
      const source = Readable.from(packed(fileDataStart), { highWaterMark: 1 });
      // Errors reach the reader through the last stream, so the callback has nothing to do.
      yield* pipeline(source, createInflateRaw({ chunkSize: CHUNK_BYTES }), () => {});
    } catch (error) {
      throw zipError(error);
    } finally {
      // The caller may close the file next, so wait for any read in progress.
      isActive = false;
      await reading?.catch(() => {});
    }
  }
}
