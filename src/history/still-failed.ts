import { Stop } from '../problems.js';
import { bringHere } from './copies.js';
import { familyOf, isPartlyUndone } from './family.js';
import type { History } from './history.js';
import { failuresOf } from './outcomes.js';
import { hasLanded, type RunRecord } from './record.js';

/** The lines that failed in a run, and that neither a retry nor, short of `force`, a later append of the same file has landed. */
export async function stillFailed(history: History, run: RunRecord, force = false): Promise<Set<number>> {
  const failed = new Set<number>();
  for (const [line, { outcome }] of await failuresOf(history.keptFolderOf(run)))
    if (outcome === 'failed' || run.retryOf) failed.add(line);
  const { origin, since } = await familyOf(history, run);
  const isAppendedAgain = (other: RunRecord) =>
    other.run !== origin.run &&
    other.sha256 === origin.sha256 &&
    other.manifest?.records.some(({ appends, name }) => appends && name in origin.records);
  for (const other of since.filter((each) => each.retryOf === origin.run || (!force && isAppendedAgain(each)))) {
    if (other.pending)
      throw new Stop(`Whether run ${other.run} landed is not known yet. See it with: lading show ${other.run}`);
    if (!hasLanded(other) && !isPartlyUndone(other)) continue;
    await bringHere(history, other);
    const folder = history.keptFolderOf(other);
    const again = await failuresOf(folder);
    for await (const rows of folder.read('lines')) {
      for (const [first, last] of rows)
        for (let line = Number(first); line <= Number(last); line++) if (!again.has(line)) failed.delete(line);
    }
  }
  return failed;
}
