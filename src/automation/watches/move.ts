// Deletes an original, once it is certain that the history has every byte of it.
import { reuploadStoredFile, verifyStoredFile } from '../../history/files/bucket.js';
import { FileAccessError, type FileEntry, type FileStore } from '../../remote/file-store.js';
import { type FileSnapshot, readSnapshot } from '../../remote/snapshot.js';
import { emitStep, type WatchContext } from './context.js';
import { deletionName, parseDeletionName } from './names.js';
import type { Candidate } from './scan.js';
import { WatchState } from './state.js';
import { Watch } from './watch.js';

/** Whether another watch would take this file, and has yet to. */
export async function isNeededByOtherWatch(
  { watch, history }: WatchContext,
  name: string,
  sha256: string,
): Promise<boolean> {
  const path = `${watch.shown?.replace(/\/$/, '')}/${name}`;
  for (const other of Watch.named(watch.workspace, undefined)) {
    const start = `${other.shown?.replace(/\/$/, '')}/`;
    const own = path.slice(start.length);
    if (other.name === watch.name || !path.startsWith(start) || !other.selection.wanted(own)) continue;
    if ((await new WatchState(history, other.name).files([own])).get(own)?.sha256 !== sha256) return true;
  }
  return false;
}

/** What to say when a file that came again is deleted, although its rows are not in the table. */
export async function noticeOfRepeat(
  { history }: WatchContext,
  name: string,
  run: string,
): Promise<string | undefined> {
  const [record] = await history.store.find({ id: run });
  if (!record || !['undone', 'error', 'validation_error', 'validation_failed'].includes(record.status))
    return undefined;
  return `${name} is deleted and not imported, since run ${run} had the same file, and is ${record.status}. To import it, get it with: lading show ${run} --file OUT`;
}

/** Makes sure that a run has a sound copy of its file, and mends it if need be. Gives false if it was erased on purpose. */
export async function ensureStoredCopy(
  { history }: WatchContext,
  run: string,
  { input, sha256 }: FileSnapshot,
): Promise<boolean> {
  const { workspace } = history;
  const [record] = await history.store.find({ id: run });
  if (!record || record.purged) return false;
  const folder = history.folderOf(run);
  await folder.create();
  if (!(await verifyStoredFile(workspace, run, sha256))) {
    await folder.store(input);
    await reuploadStoredFile(workspace, run);
    if (!(await verifyStoredFile(workspace, run, sha256)))
      throw new FileAccessError(
        `The stored copy of ${input.name} differs from it, so it is not deleted. Check the storage`,
      );
  }
  await folder.flush();
  return true;
}

/**
 * The sender may write the file anew at any instant, and no file system deletes on a condition. So the file is first
 * renamed, out of the sender's way, and read once more. If it differs, it stays under that name to be taken as a new one.
 */
export async function deleteOriginal(
  shift: WatchContext,
  place: FileStore,
  { entry, marker }: Candidate,
  sha256: string,
) {
  const found = await place.find(entry.name);
  if (found && (found.version !== entry.version || !(await deleteUnchanged(shift, place, entry, sha256)))) return;
  // The marker goes last: without it, a file that a crash left behind could wait for ever.
  if (marker) await place.remove(marker);
  await shift.state.markGone(entry.name);
  emitStep(shift, 'deleted', entry.name);
}

async function deleteUnchanged(
  shift: WatchContext,
  place: FileStore,
  entry: FileEntry,
  sha256: string,
): Promise<boolean> {
  let doomed: FileEntry | undefined = entry;
  const aside = deletionName(entry.name, sha256);
  const canGoAside = !place.hasContentVersions && !parseDeletionName(entry.name) && !(await place.find(aside));
  if (canGoAside && (await place.rename(entry.name, aside))) {
    emitStep(shift, 'set aside', entry.name);
    doomed = await place.find(aside);
  }
  if (doomed && !place.hasContentVersions) {
    // A process that opened the file before it was renamed can still write to it.
    if ((await place.writersOf?.([doomed.name]))?.size) return false;
    const last = await readSnapshot(place, doomed);
    await last?.input.close();
    if (last?.sha256 !== sha256) return false;
  }
  if (doomed) await place.remove(doomed);
  return true;
}
