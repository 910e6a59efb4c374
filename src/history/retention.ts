import { milliseconds } from '../config/duration.js';
import { eraseFromBucket } from './files/bucket.js';
import type { History } from './history.js';
import { isAlive } from './owner.js';
import type { RunRecord } from './record.js';

const DEFAULT_RETENTION = '45d';

export async function purgeExpired(history: History): Promise<void> {
  const retention = milliseconds(history.workspace.settings.value.retention ?? DEFAULT_RETENTION);
  const before = new Date(Math.max(Date.now() - retention, 0)).toISOString();
  for (;;) {
    const runs = (await history.store.expired(before)).filter(
      ({ pending }) => !(pending?.owner && isAlive(pending.owner)),
    );
    if (runs.length === 0) return;
    for (const run of runs) await purgeRun(history, run);
  }
}

export async function purgeRun(history: History, { run: id }: RunRecord): Promise<RunRecord> {
  await eraseFromBucket(history.workspace, id);
  await history.folderOf(id).erase();
  return history.store.change(id, ({ purged }) => ({ purged: purged ?? new Date().toISOString() }));
}
