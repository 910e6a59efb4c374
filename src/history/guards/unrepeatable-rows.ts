// Finds the failed rows of a run that would repeat an effect if they were imported as a new file.
import type { History } from '../history.js';
import type { RunRecord } from '../record.js';
import { appendedBefore, lineOfItem } from '../recovery/service-runs.js';
import { RowAttempts } from '../row-mode/attempts.js';

/** The lines whose effect in rows mode is unknown, and those for which a service has, or may have, a record with no key. */
export async function unrepeatableLines(history: History, run: RunRecord): Promise<Set<number>> {
  const lines = new Set<number>();
  const runs = [run, ...(run.retryOf ? [await history.find(run.retryOf)] : [])];
  // Check the state both after this run and after all later retries.
  for (const last of runs.some(({ mode }) => mode === 'rows') ? [run.run, undefined] : [])
    for (const line of (await RowAttempts.of(history, run, last)).unsure) lines.add(line);
  const records = runs.flatMap(({ manifest }) => manifest?.records ?? []);
  for (const name of new Set(records.filter(({ mayDouble }) => mayDouble).map((record) => record.name)))
    for (const item of (await appendedBefore(history, run, name)).keys()) lines.add(lineOfItem(item));
  return lines;
}
