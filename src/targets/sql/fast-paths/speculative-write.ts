// A try writes while the file is still read. If anything is out of the ordinary, it is taken back and the merge does the work.
import type { ManifestRecord } from '../../journal.js';
import type { MergeJob, RecordCounts } from '../../target.js';
import { TransactionLost } from '../session.js';
import type { WorkTables } from '../work-tables.js';
import { isLockConflict, withoutWaiting } from '../write/locks.js';
import type { BufferedBatches } from './buffered-batches.js';

/** What a try did, if it stands. */
export interface SpeculativeResult {
  counts: RecordCounts;
  entry: ManifestRecord;
}

/** Ends a try. */
export class NeedsFullMerge extends Error {}

/** Whether the job is one record's merge and nothing more. */
export function isPlain({ records, script, staging }: MergeJob): boolean {
  const steps = [...script.validate, ...script.import, ...script.results];
  return records.length === 1 && steps.length === 1 && steps[0] === 0 && !staging;
}

/** Gives nothing if `write` throws. The table is then as it was, and the reel still has every row. */
export async function writeSpeculatively(
  work: WorkTables,
  reel: BufferedBatches,
  write: () => Promise<SpeculativeResult>,
): Promise<SpeculativeResult | undefined> {
  const { session } = work;
  await session.transaction.checkpoint?.();
  try {
    return await work.attempt(() =>
      withoutWaiting(session, async () => {
        const written = await write();
        await session.checkDeferred?.();
        return written;
      }),
    );
  } catch (error) {
    await reel.rewind();
    // Whatever else went wrong, the merge meets it too, and can tell which rows it was about.
    const isFatal = error instanceof TransactionLost || session.faultOf(error);
    if (isFatal && !(session.locks && isLockConflict(session, error))) throw error;
    if (session.locks?.keepsLocks) await session.locks.release();
    return undefined;
  }
}
