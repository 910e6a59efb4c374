import { basename, join } from 'node:path/posix';
import { LadingError, messageOf, systemCodeOf, TransientError } from '../core/errors.js';
import { Input } from '../sources/input/input.js';
import { displayAddress, type RemoteAddress } from './address.js';
import {
  checkFileSize,
  FileAccessError,
  type FileEntry,
  type FileFilter,
  type FileStore,
  shouldDescend,
  skipInaccessible,
} from './file-store.js';
import { SshSession } from './ssh.js';

/** The most that every server gives for one request. Many are kept under way, since each costs a round trip. */
const PIECE_BYTES = 32 * 1024;
const PIECES_AHEAD = 64;
/** The protocol's status codes. */
const [END, MISSING, DENIED, FAILURE, UNSUPPORTED] = ['1', '2', '3', '4', '8'];

interface Attributes {
  size: number;
  mtime: number;
  isFile(): boolean;
  isDirectory(): boolean;
}
type Listed = { filename: string; attrs: Attributes }[];

function entryOf(name: string, { size, mtime }: Attributes): FileEntry {
  return { name, size, modified: mtime * 1000, touched: mtime * 1000, version: `${size} ${mtime}` };
}

export class SftpFolder implements FileStore {
  readonly hasContentVersions = false;
  readonly usesServerClock = true;
  readonly mayHideAfterRead = true;

  private constructor(
    private readonly session: SshSession,
    private readonly root: string,
    readonly shown: string,
  ) {}

  static async open(address: RemoteAddress, signal?: AbortSignal): Promise<SftpFolder> {
    // As in curl's URLs, /~/ is the user's home.
    const root = `/${address.path}`.replace(/^\/~(?=\/|$)/, '.');
    return new SftpFolder(await SshSession.open(address, signal), root, displayAddress(address));
  }

  async list(selection: FileFilter, onFault: (fault: FileAccessError) => void, below = ''): Promise<FileEntry[]> {
    const listed = await this.#readFolder(below).catch((error: unknown) => {
      if (below && systemCodeOf(error) === MISSING) return [];
      throw this.#fault('list', below, error);
    });
    let entries: FileEntry[] = [];
    for (const { filename, attrs } of listed) {
      // A name is the server's word, and must not lead out of the folder.
      if (/^\.{0,2}$|[/\0]/.test(filename)) continue;
      const name = join(below, filename);
      if (attrs.isFile() && selection.wanted(name)) entries.push(entryOf(name, attrs));
      else if (attrs.isDirectory() && shouldDescend(selection, name))
        entries = entries.concat(await this.list(selection, onFault, name).catch(skipInaccessible(onFault)));
    }
    return entries;
  }

  async find(name: string): Promise<FileEntry | undefined> {
    try {
      const found = await this.session.request<Attributes>((sftp, done) => sftp.stat(join(this.root, name), done));
      return found.isFile() ? entryOf(name, found) : undefined;
    } catch (error) {
      if (systemCodeOf(error) === MISSING && !name.includes('\ufffd')) return undefined;
      throw this.#fault('read', name, error);
    }
  }

  async read(entry: FileEntry): Promise<Input> {
    checkFileSize(entry, this);
    const { name, size } = entry;
    try {
      const handle = await this.session.request<Buffer>((sftp, done) => sftp.open(join(this.root, name), 'r', done));
      return await Input.fromWriter(basename(name), async (write) => {
        const ahead: Promise<Buffer>[] = [];
        for (let position = 0; position < size; position += PIECE_BYTES) {
          const piece = this.#piece(handle, position, Math.min(PIECE_BYTES, size - position));
          piece.catch(() => {});
          if (ahead.push(piece) === PIECES_AHEAD) write(await (ahead.shift() as Promise<Buffer>));
        }
        for (const piece of ahead) write(await piece);
        // The file may have grown since its size was asked, and a mailbox server will not give the rest later.
        const piece = Buffer.allocUnsafe(PIECE_BYTES);
        for (let position = size, count = -1; count !== 0; position += count) {
          checkFileSize({ ...entry, size: position }, this);
          count = await this.#readInto(handle, piece, position).catch((error: unknown) => {
            // All the listed bytes have come, and some servers answer a read beyond them with an error.
            if (position === size) return 0;
            throw error;
          });
          write(piece.subarray(0, count));
        }
      }).finally(() => this.#release(handle));
    } catch (error) {
      throw this.#fault('read', name, error);
    }
  }

  async rename(name: string, to: string): Promise<boolean> {
    try {
      await this.session.request((sftp, done) => sftp.rename(join(this.root, name), join(this.root, to), done));
      return true;
    } catch (error) {
      if (/^\d+$/.test(systemCodeOf(error))) return false;
      throw this.#fault('rename', name, error);
    }
  }

  async remove({ name, version }: FileEntry): Promise<void> {
    if ((await this.find(name))?.version !== version) return;
    await this.session
      .request((sftp, done) => sftp.unlink(join(this.root, name), done))
      .catch((error: unknown) => {
        if (systemCodeOf(error) !== MISSING) throw this.#fault('delete', name, error);
      });
  }

  close(): void {
    this.session.close();
  }

  /** Asks page by page, so that the limit on silence is not one on the folder's size. */
  async #readFolder(below: string): Promise<Listed> {
    const handle = await this.session.request<Buffer>((sftp, done) => sftp.opendir(join(this.root, below), done));
    const listed: Listed = [];
    try {
      for (;;) listed.push(...(await this.session.request<Listed>((sftp, done) => sftp.readdir(handle, done))));
    } catch (error) {
      if (systemCodeOf(error) !== END) throw error;
    }
    await this.#release(handle);
    return listed;
  }

  async #piece(handle: Buffer, position: number, length: number): Promise<Buffer> {
    const piece = Buffer.allocUnsafe(length);
    for (let filled = 0; filled < length; ) {
      const count = await this.#readInto(handle, piece.subarray(filled), position + filled);
      if (!count) throw new Error('it ended before its stated size');
      filled += count;
    }
    return piece;
  }

  /** Gives the number of bytes, which is 0 at the file's end. */
  async #readInto(handle: Buffer, buffer: Buffer, position: number): Promise<number> {
    const count = await this.session.request<number | undefined>((sftp, done) =>
      sftp.read(handle, buffer, 0, buffer.length, position, done),
    );
    return count ?? 0;
  }

  async #release(handle: Buffer): Promise<void> {
    await this.session.request((sftp, done) => sftp.close(handle, done)).catch(() => {});
  }

  #fault(doing: string, name: string, error: unknown): LadingError {
    if (error instanceof LadingError) return error;
    const start = `Cannot ${doing} ${this.shown}${name && `/${name}`}: ${messageOf(error)}.`;
    const code = systemCodeOf(error);
    // A server's plain failure to read may pass, and then the file must keep its turn.
    if (![MISSING, DENIED, UNSUPPORTED].includes(code) && !(code === FAILURE && doing === 'delete'))
      return new TransientError(`${start} Try again later`);
    return new (name ? FileAccessError : LadingError)(`${start} Check the path and the user's rights`);
  }
}
