import { listed } from '../../core/wording.js';
import type { PreparedImport } from '../prepare/prepare.js';
import { MAX_LISTED } from '../result.js';
import type { UnitOfWork } from '../unit-of-work.js';
import { checkFailures, stageAndLock } from './stage.js';

/** Finds what an import would do, and writes nothing. */
export async function executePlan(job: PreparedImport, work: UnitOfWork): Promise<undefined> {
  const { rows } = job;
  const { result } = job.run;
  const merge = await stageAndLock(job, work);
  const { changes, unforeseen, calls, ...merged } = await merge.plan(MAX_LISTED);
  result.addMergeResult(rows, merged, 'preview');
  checkFailures(job);
  if (calls !== undefined) result.extras.calls = calls;
  result.extras.changes = changes.map((change) => ({ ...change, line: rows.items.lineOf(change.line) }));
  unforeseen.push(...(rows.bound.rowActions?.unforeseen(rows.bound.records, merged.summaries) ?? []));
  if (unforeseen.length > 0) {
    const message = `A plan cannot foresee what these will refuse or change: ${listed(unforeseen)}`;
    result.warnings.push({ code: 'plan_incomplete', message });
  }
}
