// Finds the processes that have a file open for writing. This works only on Linux, and only for processes that this
// user may inspect.
import { constants, readdirSync, readlinkSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { append } from '../core/lists.js';

/** Any read in /proc can fail: processes end, descriptors close, and those of other users are private. */
function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Whether a descriptor in /proc is open for writing on the file at `path`. */
async function writesTo(descriptor: string, path: string): Promise<boolean> {
  const info = await readFile(descriptor.replace('/fd/', '/fdinfo/'), 'utf8');
  const flags = Number.parseInt(/^flags:\s*(\d+)/m.exec(info)?.[1] ?? '0', 8);
  if (!(flags & (constants.O_WRONLY | constants.O_RDWR))) return false;
  // A process in a container or a chroot sees the file under another path, so the inodes are compared.
  const [open, file] = await Promise.all([stat(descriptor, { bigint: true }), stat(path, { bigint: true })]);
  return open.dev === file.dev && open.ino === file.ino;
}

/** Returns the id of a writing process for each of the paths that has one. */
export async function writersOf(paths: string[]): Promise<Map<string, number>> {
  const writers = new Map<string, number>();
  if (process.platform !== 'linux' || paths.length === 0) return writers;
  // Descriptors are matched by name first, because a stat of every open file could hang on a dead share.
  const byName = new Map<string, string[]>();
  for (const path of paths) append(byName, basename(path), path);
  for (const pid of ifReadable(() => readdirSync('/proc'))?.filter((name) => /^\d+$/.test(name)) ?? []) {
    // These calls read no disk, and take a third of the time of their asynchronous forms.
    for (const number of ifReadable(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const descriptor = `/proc/${pid}/fd/${number}`;
      for (const path of byName.get(basename(ifReadable(() => readlinkSync(descriptor)) ?? '')) ?? [])
        if (await writesTo(descriptor, path).catch(() => false)) writers.set(path, Number(pid));
    }
    await setImmediate();
  }
  return writers;
}
