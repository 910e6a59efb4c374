import { LadingError } from '../core/errors.js';
import { hasRowsInTarget, keyOfRow, landedRows, laterRuns, rowIdsOf } from './corrections.js';
import type { History } from './history.js';
import { failuresOf } from './outcomes.js';
import type { RunRecord } from './record.js';
import { importOf } from './related-runs.js';

/** The lines that failed in a run, and that no retry, no rejects file and, short of `force`, no later append of the same file has landed. */
export async function stillFailed(history: History, run: RunRecord, force = false): Promise<Set<number>> {
  const failures = await failuresOf(history.requireFolder(run));
  const origin = await importOf(history, run);
  const tables = origin.manifest?.records.map(({ table }) => table) ?? [];
  const destination = { target: origin.target, tables };
  const attempts = await laterRuns(history, origin.corrects ?? [origin.run], destination, force);
  const purged = attempts.find((attempt) => attempt.run.purged && hasRowsInTarget(attempt.run));
  if (purged && !force)
    throw new LadingError(
      `The later run ${purged.run.run} was purged, so there is no telling which of the failed rows it landed. To retry them all the same, add --force`,
    );
  const idOf = await rowIdsOf(history, run);
  const lines = [...failures.values()].flatMap(({ line, outcome }) =>
    outcome === 'failed' || run.retryOf ? line : [],
  );
  const others = attempts.filter((attempt) => !attempt.run.purged && attempt.run.run !== run.run);
  const landed = await landedRows(history, others, lines.map(idOf));
  return new Set(lines.filter((line) => !landed.has(keyOfRow(idOf(line)))));
}
