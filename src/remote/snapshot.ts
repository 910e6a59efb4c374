// Reads one version of a file from any store.
import { LadingError, messageOf } from '../core/errors.js';
import type { Input } from '../sources/input/input.js';
import { FileAccessError, type FileEntry, type FileStore } from './file-store.js';

/** The content of one version of a file. */
export interface FileSnapshot {
  input: Input;
  sha256: string;
  /** The server hid the file after the download, so this is the only copy. */
  isGone?: boolean;
}

/** Returns undefined if the file has changed since it was listed, or changes during the read. */
export async function readSnapshot(store: FileStore, entry: FileEntry): Promise<FileSnapshot | undefined> {
  const { mayHideAfterRead } = store;
  const path = `${store.shown}/${entry.name}`;
  const currentVersion = async () => (await store.find(entry.name))?.version;
  // A mailbox server allows one download, which must not be wasted on a file that has changed since it was listed.
  if (mayHideAfterRead && (await currentVersion()) !== entry.version) return undefined;
  let input: Input | undefined;
  try {
    input = await store.read(entry);
    const sha256 = await input.sha256();
    if (store.hasContentVersions) return { input, sha256 };
    const hasListedSize = input.size === entry.size;
    const version = await currentVersion().catch((error: unknown) => {
      // Some servers hide a file by refusing it, or end the connection. The download may not be repeatable.
      if (mayHideAfterRead && hasListedSize) return entry.version;
      throw error;
    });
    if (version === entry.version) return { input, sha256 };
    if (version === undefined && mayHideAfterRead) return { input, sha256, isGone: true };
  } catch (error) {
    await input?.close();
    const version = await currentVersion();
    if (version === undefined && mayHideAfterRead)
      throw new FileAccessError(
        'file_not_found',
        `The download of ${path} failed, and the server no longer has it. Ask for it again`,
      );
    if (version !== entry.version) return undefined;
    throw error instanceof LadingError
      ? error
      : new LadingError('file_unreadable', `Cannot read ${path}: ${messageOf(error)}`);
  }
  await input.close();
  return undefined;
}
