// A folder of this machine, or a mounted share.
import type { BigIntStats, Dirent } from 'node:fs';
import { access, constants, lstat, readdir, rename, unlink } from 'node:fs/promises';
import { join, posix, relative } from 'node:path';
import { LadingError, messageOf, systemCodeOf } from '../core/errors.js';
import { Input } from '../sources/input/input.js';
import {
  FileAccessError,
  type FileEntry,
  type FileFilter,
  type FileStore,
  shouldDescend,
  skipInaccessible,
} from './file-store.js';
import { writersOf } from './writers.js';

function entryOf(name: string, { size, mtimeNs, ctimeNs }: BigIntStats): FileEntry {
  const [modified = 0, changed = 0] = [mtimeNs, ctimeNs].map((time) => Number(time / 1000n) / 1000);
  // A copy can keep an old time of modification, but no program can set the time of change.
  const touched = Math.max(modified, changed);
  return { name, size: Number(size), modified, touched, version: `${size} ${mtimeNs} ${ctimeNs}` };
}

export class LocalFolder implements FileStore {
  readonly hasContentVersions = false;
  readonly usesServerClock = false;
  readonly mayHideAfterRead = false;

  constructor(readonly shown: string) {}

  async list(selection: FileFilter, onFault: (fault: FileAccessError) => void, below = ''): Promise<FileEntry[]> {
    const listed = await readdir(this.#path(below), { withFileTypes: true }).catch((error: unknown) => {
      const isMissing = systemCodeOf(error) === 'ENOENT';
      if (below && isMissing) return [];
      if (below) throw this.#fault('list', below, error);
      const cause = isMissing ? 'there is no such folder' : messageOf(error);
      throw new LadingError(`Cannot list ${this.shown}: ${cause}. Check the path, its rights, and that it is mounted`);
    });
    const entriesOf = async (item: Dirent): Promise<FileEntry[]> => {
      const name = posix.join(below, item.name);
      if (item.isDirectory()) return shouldDescend(selection, name) ? this.list(selection, onFault, name) : [];
      // A link is not followed: whoever may write to the folder could point one at any file of this machine.
      const entry = item.isFile() && selection.wanted(name) && (await this.find(name));
      return entry ? [entry] : [];
    };
    return (await Promise.all(listed.map((item) => entriesOf(item).catch(skipInaccessible(onFault))))).flat();
  }

  async find(name: string): Promise<FileEntry | undefined> {
    try {
      const found = await lstat(this.#path(name), { bigint: true });
      return found.isFile() ? entryOf(name, found) : undefined;
    } catch (error) {
      if (systemCodeOf(error) !== 'ENOENT') throw this.#fault('read', name, error);
      if (!name.includes('\ufffd')) return undefined;
      throw new FileAccessError(`Cannot read ${this.#path(name)}: its name is not UTF-8. Rename it`);
    }
  }

  async read({ name }: FileEntry): Promise<Input> {
    await access(this.#path(name), constants.R_OK).catch((error: unknown) => {
      throw this.#fault('read', name, error);
    });
    return Input.open(this.#path(name));
  }

  async writersOf(names: string[]): Promise<Map<string, number>> {
    const writers = await writersOf(names.map(this.#path));
    return new Map([...writers].map(([path, pid]) => [relative(this.shown, path), pid]));
  }

  rename(name: string, to: string): Promise<boolean> {
    return rename(this.#path(name), this.#path(to)).then(
      () => true,
      () => false,
    );
  }

  async remove({ name, version }: FileEntry): Promise<void> {
    if ((await this.find(name))?.version !== version) return;
    await unlink(this.#path(name)).catch((error: unknown) => {
      if (systemCodeOf(error) !== 'ENOENT') throw this.#fault('delete', name, error);
    });
  }

  close(): void {}

  #path = (name: string) => join(this.shown, name);

  #fault(doing: string, name: string, error: unknown): LadingError {
    const start = `Cannot ${doing} ${this.#path(name)}: ${messageOf(error).replace(/,.*/s, '')}.`;
    return ['EACCES', 'EPERM', 'EROFS'].includes(systemCodeOf(error))
      ? new FileAccessError(`${start} Check its rights and those of its folder`)
      : new LadingError(`${start} Check the disk or the share`);
  }
}
