import type { PreparedImport } from '../prepare/prepare.js';
import type { Written } from '../state.js';
import type { UnitOfWork } from '../unit-of-work.js';
import { checkFailures, stageAndLock } from './stage.js';

/** Writes all the rows of a file as one merge. */
export async function executeBulk(job: PreparedImport, work: UnitOfWork): Promise<Written> {
  const { run, rows } = job;
  const merge = await stageAndLock(job, work);
  await work.target.prepareMark();
  const { manifest, stop, ...merged } = await merge.write();
  const written = { manifest, isRejects: rows.source.isRejects };
  // A service has no transaction, so its rows have landed already, and a signal is too late.
  if (run.isIrreversible) [run.landed, work.isCommitting] = [written, true];
  const warnings = merged.warnings.map((each) =>
    each.line && !each.file ? { ...each, line: rows.lineOf(each.line) } : each,
  );
  run.result.addMergeResult(rows, { ...merged, warnings }, 'results');
  if (stop) throw stop;
  checkFailures(job);
  return written;
}
