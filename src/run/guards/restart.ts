// A restarted import is older than the imports that landed since. Methods and statements have no guard for single rows,
// so the whole run is refused.
import { LadingError } from '../../core/errors.js';
import { overrideRemedy } from '../../core/remedies.js';
import { refuseSupersededRun } from '../../history/guards/repeated-calls.js';
import type { History } from '../../history/history.js';
import { hasLanded } from '../../history/record.js';
import { runsSince, tablesOverlap } from '../../history/related-runs.js';
import type { PreparedImport } from '../prepare/prepare.js';
import { writingStatementsOf } from './partial-file.js';

export async function refuseStaleRestart(history: History, job: PreparedImport, sha256: string): Promise<void> {
  const { id, overrides } = job.run;
  const { records, rowActions } = job.rows.bound;
  const run = { ...(await history.find(id)), sha256, methods: rowActions?.methods.map(({ name }) => name) };
  if (!overrides.has('duplicates') && rowActions?.methods.some(({ skipsStaleRows }) => !skipsStaleRows))
    await refuseSupersededRun(history, run, run);

  const [statement] = writingStatementsOf(job.rows);
  if (!statement || overrides.has('staleRows')) return;
  for await (const later of runsSince(history, run, {})) {
    const sharesTable = later.manifest?.records.some(({ table }) =>
      records.some((own) => tablesOverlap(table, own.table)),
    );
    // Which tables a statement writes to is not known, so with no records, any later run counts.
    if (!hasLanded(later) || !(sharesTable || later.template === run.template || records.length === 0)) continue;
    throw new LadingError(
      'stale_file',
      `Run ${later.run} has imported newer data since, which the statement ${statement.start} could overwrite`,
      { ...statement.place, remedy: overrideRemedy('staleRows', 'To import the older file all the same') },
    );
  }
}
