// Reads one version of a file from any place.
import { LadingError, messageOf } from '../core/errors.js';
import type { Input } from '../sources/input/input.js';
import { FileAccessError, type FileEntry, type FileStore } from './file-store.js';

/** What a version of a file holds. */
export interface FileSnapshot {
  input: Input;
  sha256: string;
  /** The server hid the file after the download, so this is the only copy. */
  isGone?: boolean;
}

/** Gives nothing if the file is no longer this version, or stops being it meanwhile. */
export async function readSnapshot(place: FileStore, entry: FileEntry): Promise<FileSnapshot | undefined> {
  const { mayHideAfterRead } = place;
  const path = `${place.shown}/${entry.name}`;
  const currentVersion = async () => (await place.find(entry.name))?.version;
  // A mailbox server allows one download, which must not be spent on a file that has changed since it was listed.
  if (mayHideAfterRead && (await currentVersion()) !== entry.version) return undefined;
  let input: Input | undefined;
  try {
    input = await place.read(entry);
    const sha256 = await input.sha256();
    if (place.hasContentVersions) return { input, sha256 };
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
      throw new FileAccessError(`The download of ${path} failed, and the server no longer has it. Ask for it again`);
    if (version !== entry.version) return undefined;
    throw error instanceof LadingError ? error : new LadingError(`Cannot read ${path}: ${messageOf(error)}`);
  }
  await input.close();
  return undefined;
}
