import { at } from '../../core/lists.js';
import type { Merge } from '../../targets/merge.js';
import type { PreparedImport } from '../prepare/prepare.js';
import type { Written } from '../state.js';
import type { UnitOfWork } from '../unit-of-work.js';
import { checkFailures, stageAndLock, tablesOf } from './stage.js';

type WriteResult = Awaited<ReturnType<Merge['write']>>;

/** Writes all the rows of a file as one merge. */
export async function executeBulk(job: PreparedImport, work: UnitOfWork): Promise<Written> {
  return at(await executeBulkTogether([job], work), 0);
}

/** Writes several files in order, in one transaction. Each sees the records of those before it. */
export async function executeBulkTogether(jobs: PreparedImport[], work: UnitOfWork): Promise<Written[]> {
  const isOnlyFile = jobs.length === 1;
  // Locks that were taken file by file would not be in the order that all runs use.
  if (!isOnlyFile) await work.lock(jobs.flatMap(tablesOf));
  const merges: Merge[] = [];
  for (const job of jobs) merges.push(await stageAndLock(job, work, isOnlyFile));
  await work.target.prepareMark();
  for (const merge of merges) await merge.prepareWrite?.();

  const writeAll = async () => {
    const results: WriteResult[] = [];
    for (const merge of merges) results.push(await merge.write());
    return results;
  };
  // After a fast path there is nothing left to retry, and `work.write` could commit its rows.
  const results = await (merges.some(({ isWritten }) => isWritten) ? writeAll() : work.write(writeAll));
  return jobs.map((job, i) => addToResult(job, work, at(results, i)));
}

function addToResult(job: PreparedImport, work: UnitOfWork, { manifest, stop, ...merged }: WriteResult): Written {
  const { run, rows } = job;
  const written = { manifest, isRejects: rows.source.isRejects };
  // A service has no transaction, so its rows have landed already, and a signal is too late.
  if (run.isIrreversible) [run.landed, work.isCommitting] = [written, true];
  const warnings = merged.warnings.map((each) =>
    each.line && !each.file ? { ...each, line: rows.items.lineOf(each.line) } : each,
  );
  run.result.addMergeResult(rows, { ...merged, warnings }, 'results');
  if (stop) throw stop;
  checkFailures(job);
  return written;
}
