import { LadingError } from '../core/errors.js';
import { overrideRemedy } from '../core/remedies.js';
import { hasRowsInTarget, keyOfRow, landedRows, laterRuns, ownerOfRows, rowIdsOf } from './corrections.js';
import type { History } from './history.js';
import { failuresOf } from './outcomes.js';
import type { RunRecord } from './record.js';
import { importOf } from './related-runs.js';

/**
 * The lines that failed in a run, and that no retry or rejects file has imported since. Unless `allowDuplicates`, a
 * later append of the same file counts too.
 */
export async function stillFailed(history: History, run: RunRecord, allowDuplicates = false): Promise<Set<number>> {
  const failures = await failuresOf(history.requireFolder(run));
  const origin = await importOf(history, run);
  const tables = origin.manifest?.records.map(({ table }) => table) ?? [];
  const destination = { target: origin.target, tables };
  const imports = origin.corrects ?? [await ownerOfRows(history, run)];
  const later = await laterRuns(history, imports, destination, allowDuplicates);
  const purged = later.find((other) => other.run.purged && hasRowsInTarget(other.run));
  if (purged && !allowDuplicates)
    throw new LadingError(
      'run_purged',
      `The later run ${purged.run.run} was purged, so it is not known which of the failed rows it imported`,
      { remedy: overrideRemedy('duplicates', 'To retry them anyway') },
    );
  const idOf = await rowIdsOf(history, run);
  const lines = [...failures.values()].flatMap(({ line, outcome }) =>
    outcome === 'failed' || run.retryOf ? line : [],
  );
  const others = later.filter((other) => !other.run.purged && other.run.run !== run.run);
  const landed = await landedRows(history, others, lines.map(idOf));
  return new Set(lines.filter((line) => !landed.has(keyOfRow(idOf(line)))));
}
