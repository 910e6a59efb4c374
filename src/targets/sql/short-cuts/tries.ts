// A try writes while the file is still read. If anything is out of the ordinary, it is taken back and the merge does the work.
import type { ManifestRecord } from '../../journal.js';
import type { MergeJob, RecordCounts } from '../../target.js';
import type { SqlTable } from '../schema.js';
import { TransactionLost } from '../session.js';
import type { WorkTables } from '../work.js';
import type { Reel } from './reel.js';

const FEWEST_IDS = 2n ** 31n - 1n;

/** What a try did, if it stands. */
export interface Written {
  counts: RecordCounts;
  entry: ManifestRecord;
}

/** Ends a try. */
export class Unsuited extends Error {}

/** Whether the job is one record's merge and nothing more. */
export function isPlain({ records, script, staging }: MergeJob): boolean {
  const steps = [...script.validate, ...script.import, ...script.results];
  return records.length === 1 && steps.length === 1 && steps[0] === 0 && !staging;
}

/** A try that is taken back has drawn ids, which a small type might miss. */
export const hasIdsToSpare = ({ fields }: SqlTable) =>
  fields.every(({ counter, type }) => !counter || (type.kind === 'integer' && type.max >= FEWEST_IDS));

/** Gives nothing if `write` throws. The table is then as it was, and the reel still has every row. */
export async function tryOut(
  work: WorkTables,
  reel: Reel,
  write: () => Promise<Written>,
): Promise<Written | undefined> {
  const { session } = work;
  try {
    return await work.attempt(async () => {
      const written = await write();
      await session.checkDeferred?.();
      return written;
    });
  } catch (error) {
    await reel.rewind();
    // Whatever else went wrong, the merge meets it too, and can tell which rows it was about.
    if (error instanceof TransactionLost || session.fault(error)) throw error;
    return undefined;
  }
}
