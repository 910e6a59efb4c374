import { LineSet } from '../../core/line-set.js';
import type { RunFolder } from '../files/run-folder.js';
import type { History } from '../history.js';
import { failuresOf, type Outcomes, type RowOutcome } from '../outcomes.js';
import { originOf, type RunRecord } from '../record.js';

import { retryChainOf } from '../related-runs.js';
import { type RowLogEntry, readRowLog } from './log.js';

/** The attempts that the runs of one file in rows mode have made, by line. */
export class RowAttempts {
  readonly attempts = new Map<number, number>();
  /** The rows whose last attempt has an unknown outcome. */
  readonly unsure = new Set<number>();
  readonly methods = new Map<number, string>();
  readonly results = new Map<number, unknown>();

  /** Reads the import that `run` is or retries, and that import's retries: all of them, or those up to `last`. */
  static async of(history: History, run: RunRecord, last?: string): Promise<RowAttempts> {
    const attempts = new RowAttempts();
    const origin = originOf(run);
    const runs = last === origin ? [run] : (await retryChainOf(history, run)).runs;
    for (const other of runs.toReversed()) {
      const folder = history.folderOf(other.run);
      const logged = new LineSet();
      await readRowLog(folder, (entry) => {
        if (entry[0] !== 'reach') logged.add(entry[1]);
        attempts.#apply(entry);
      });
      // A row that failed validation is not in the log. A running run's `failures` list is not complete yet.
      for (const [line, { outcome, error }] of other.status === 'running' ? [] : await failuresOf(folder))
        if (outcome === 'failed' && error?.code !== 'row_not_run' && !logged.has(line)) attempts.#count(line);
      if (other.run === last) break;
    }
    return attempts;
  }

  #count(line: number): void {
    this.attempts.set(line, (this.attempts.get(line) ?? 0) + 1);
  }

  #apply(entry: RowLogEntry): void {
    const [, line] = entry;
    if (entry[0] !== 'done' && entry[0] !== 'failed' && entry[0] !== 'unsure') return;
    // A row that the run stopped at does not count as an attempt.
    if (entry[0] === 'failed' && entry[2].code === 'row_not_run') return;
    this.#count(line);
    if (entry[0] === 'unsure') this.unsure.add(line);
    else if (entry[0] === 'done') this.unsure.delete(line);
    const method = entry[0] === 'done' ? entry[2]?.method : entry[3];
    if (method) this.methods.set(line, method);
    else this.methods.delete(line);
    if (entry[0] === 'done' && entry[2]?.result !== undefined) this.results.set(line, entry[2].result);
  }
}

/** Adds each row's attempts, method and labels to a run's outcomes. */
export async function withRowAttempts(
  outcomes: Outcomes,
  { attempts, unsure, methods, results }: RowAttempts,
  folder: RunFolder,
): Promise<Outcomes> {
  const labels = new Map<number, string>();
  for await (const rows of folder.read('labels'))
    for (const [line, json] of rows) labels.set(Number(line), json ?? '{}');
  function* rows(): Generator<RowOutcome> {
    for (const outcome of outcomes.rows()) {
      const { line } = outcome;
      const method = methods.get(line);
      const isInvoked = method !== undefined && !outcome.error;
      yield {
        ...outcome,
        ...(isInvoked && { outcome: 'invoked', result: results.get(line) }),
        ...(method && { method }),
        ...(unsure.has(line) && { unsure: true }),
        attempts: attempts.get(line) ?? 0,
        ...(labels.has(line) && { labels: JSON.parse(labels.get(line) ?? '') }),
      };
    }
  }
  return { ...outcomes, rows };
}
