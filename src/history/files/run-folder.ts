import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { mkdir, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { Workspace } from '../../config/workspace.js';
import { LadingError, messageOf, TransientError } from '../../core/errors.js';
import type { Input } from '../../sources/input/input.js';
import {
  type Cells,
  decodeCells,
  type Journal,
  type JournalPart,
  type JournalReader,
  type PartWriter,
} from '../../targets/journal.js';
import { BLOCK_BYTES, BlockWriter, COMPRESSION, FAST_COMPRESSION } from './block-writer.js';
import { detailsWithCodes } from './stored-issues.js';

export const STORED_FILE = 'file';

/** Besides the journal: `failures` has line, `f` or `s` (failed, skipped), column, value and message; `lines` has the first and last of each stretch of lines read; `items`, where items are nested, has the file's line for each of the journal's; `labels`, in rows mode, has a line and its labels as JSON; `corrections`, for a rejects file, has a line and its `Correction`. */
export type ListName = JournalPart | 'failures' | 'lines' | 'items' | 'labels' | 'corrections';

type JsonFileName = 'order' | 'details' | 'setup' | 'reading' | 'undo' | 'synced';

function cannotWrite(folder: string, error: unknown): LadingError {
  return new TransientError(
    `Cannot write the history in ${folder}: ${messageOf(error)}. Free some space there, or check its permissions`,
  );
}

/** One run's files: all that holds values from the imported file or the target. */
export class RunFolder implements Journal, JournalReader {
  readonly #writers: BlockWriter[] = [];

  constructor(readonly path: string) {}

  static of(workspace: Workspace, id: string): RunFolder {
    return new RunFolder(join(workspace.folder, '.lading', 'runs', id));
  }

  get storedFile(): string {
    return join(this.path, STORED_FILE);
  }

  /** The hash of the stored file as the disk has it now. */
  async storedHash(): Promise<string | undefined> {
    if (!existsSync(this.storedFile)) return undefined;
    const hash = createHash('sha256');
    for await (const chunk of createReadStream(this.storedFile, { highWaterMark: BLOCK_BYTES })) hash.update(chunk);
    return hash.digest('hex');
  }

  /** Makes the names of the folder and its files outlast a power cut, as their contents already do. */
  async flush(): Promise<void> {
    // Windows cannot open a folder, and has no need to.
    if (process.platform === 'win32') return;
    await this.#writing(async () => {
      for (const path of [this.path, dirname(this.path)]) {
        const folder = await open(path);
        await folder.sync().finally(() => folder.close());
      }
    });
  }

  async create(): Promise<void> {
    await this.#writing(() => mkdir(this.path, { recursive: true, mode: 0o700 }));
  }

  /** Keeps a copy of the file, and gives its hash. The copy has its name only once it is whole. */
  async store(input: Input): Promise<string> {
    let sha256 = '';
    const partial = `${this.storedFile}.part`;
    await this.#writing(async () => {
      const file = await open(partial, 'w', 0o600);
      try {
        sha256 = await input.sha256((chunk) => file.writeFile(chunk));
        await file.sync();
      } catch (error) {
        await rm(partial, { force: true });
        throw error;
      } finally {
        await file.close();
      }
      await rename(partial, this.storedFile);
    });
    return sha256;
  }

  open(listing: ListName): PartWriter {
    const packing = /^(?:imprints|keys)-/.test(listing) ? FAST_COMPRESSION : COMPRESSION;
    const writer = new BlockWriter(join(this.path, `${listing}.tsv.gz`), packing, (error) =>
      cannotWrite(this.path, error),
    );
    this.#writers.push(writer);
    return writer;
  }

  async *read(listing: ListName): AsyncGenerator<Cells[]> {
    const path = join(this.path, `${listing}.tsv.gz`);
    if (!existsSync(path)) return;
    let rest = '';
    try {
      for await (const text of pipeline(
        createReadStream(path),
        createGunzip({ chunkSize: BLOCK_BYTES }),
        () => {},
      ).setEncoding('utf8')) {
        const lines = (rest + text).split('\n');
        rest = lines.pop() ?? '';
        yield lines.map(decodeCells);
      }
    } catch (error) {
      throw new LadingError(`The history's file ${path} is damaged: ${messageOf(error)}`);
    }
  }

  /** Gives a function from a line of the journal to the file's. */
  async fileLines(): Promise<(line: number) => number> {
    const lines: number[] = [];
    for await (const rows of this.read('items')) for (const [line] of rows) lines.push(Number(line));
    return (line) => lines[line - 1] ?? line;
  }

  async save(name: JsonFileName, value: unknown): Promise<void> {
    const path = join(this.path, `${name}.json`);
    await this.#writing(async () => {
      // Two commands may bring one folder up to date at once.
      const partial = `${path}.${randomUUID()}.part`;
      await writeFile(partial, JSON.stringify(value), { mode: 0o600, flush: true });
      await rename(partial, path);
    });
  }

  async load<T>(name: JsonFileName): Promise<T | undefined> {
    const path = join(this.path, `${name}.json`);
    if (!existsSync(path)) return undefined;
    const value = JSON.parse(await readFile(path, 'utf8'));
    return name === 'details' ? (detailsWithCodes(value) as T) : value;
  }

  /** Closes what a run that stopped left open. */
  closeWriters(): void {
    for (const writer of this.#writers.splice(0)) writer.abandon();
  }

  /** The folder is renamed first, so that a crash cannot leave a part of it to be taken for the whole. */
  async erase(): Promise<void> {
    if (existsSync(this.path))
      await rename(this.path, `${this.path}.erased`).catch((error: unknown) => {
        if (existsSync(this.path)) throw error;
      });
    await rm(`${this.path}.erased`, { recursive: true, force: true });
  }

  async #writing(work: () => Promise<unknown>): Promise<void> {
    await work().catch((error: unknown) => {
      throw error instanceof LadingError ? error : cannotWrite(this.path, error);
    });
  }
}
