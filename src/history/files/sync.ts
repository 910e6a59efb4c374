// With `storage`, a machine's own folders are copies of the bucket's. These keep them true.
import { existsSync } from 'node:fs';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { LadingError } from '../../core/errors.js';
import type { History } from '../history.js';
import { childRunsOf } from '../parent-runs.js';
import { hasLanded, originOf, type RunRecord } from '../record.js';
import { downloadFolder, uploadFolder } from './bucket.js';

const BATCH = 1000;

const isShared = ({ workspace }: History) => workspace.settings.value.storage !== undefined;
/** The folder of a run at work is its own, and nobody reads it yet. */
const isAtRest = ({ status, purged }: RunRecord) => status !== 'running' && !purged;

/** The runs whose folders a command on this one may read: its parts, and every run of the same files. */
export async function relatedRuns(history: History, run: RunRecord): Promise<RunRecord[]> {
  if (!isShared(history)) return [];
  const own = [run, ...(await childRunsOf(history, run))];
  const relatives = new Map(own.map((each) => [each.run, each]));
  for (const origin of new Set(own.map(originOf))) {
    const family = [...(await history.store.find({ retryOf: origin })), ...(await history.store.find({ id: origin }))];
    for (const other of family) relatives.set(other.run, other);
  }
  return [...relatives.values()];
}

/** Brings a run's folder up to date before it is read. The imported file comes only `withFile`. */
export async function downloadRun(history: History, run: RunRecord, withFile = false): Promise<void> {
  if (isShared(history) && isAtRest(run))
    await downloadFolder(history.workspace, run.run, { withFile, discardLocalChanges: run.owner.host !== hostname() });
}

/**
 * A queued run has a folder in the bucket before it starts. If what it then sent to a service never got there, that
 * folder would read as a run with no rows.
 */
export function requireUploaded(history: History, run: RunRecord, path: string): void {
  if (!isShared(history) || run.pipeline !== undefined || !hasLanded(run)) return;
  if (!existsSync(join(path, 'details.json')))
    throw new LadingError(
      `The files of run ${run.run} have not reached the storage. To send them, run "lading show ${run.run}" on ${run.owner.host}`,
    );
}

/** Sends what only this machine has: a run that was settled here, or that ended while the bucket was out of reach. */
export async function uploadRun(history: History, id: string): Promise<void> {
  if (!isShared(history)) return;
  const [run] = await history.store.find({ id });
  if (run && isAtRest(run)) await uploadFolder(history.workspace, id);
}

/** Erases this machine's copies of the runs that others have purged. */
export async function erasePurgedCopies(history: History): Promise<void> {
  const folder = dirname(history.folderOf('any').path);
  if (!isShared(history) || !existsSync(folder)) return;
  const purged = history.store.db.selectFrom('lading_runs').where('kept', '=', 0);
  const { count } = await purged.select(({ fn }) => fn.countAll().as('count')).executeTakeFirstOrThrow();
  // Every import comes by here, so the folders are gone through only when there is news.
  const note = join(dirname(folder), 'purged');
  if ((await readFile(note, 'utf8').catch(() => '0')) === String(count)) return;
  const ids = await readdir(folder);
  for (let start = 0; start < ids.length; start += BATCH) {
    const batch = purged.select('id').where('id', 'in', ids.slice(start, start + BATCH));
    for (const { id } of await batch.execute()) await history.folderOf(id).erase();
  }
  await writeFile(note, String(count));
}
