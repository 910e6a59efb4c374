// What became of each row of a run and its parts: all of them, or a page.
import type { History } from '../../history/history.js';
import { type Outcomes, outcomesOf, type RowOutcome } from '../../history/outcomes.js';
import { childRunsOf, isParentRun } from '../../history/parent-runs.js';
import { hasLanded, type RunRecord } from '../../history/record.js';
import { RowAttempts, withRowAttempts } from '../../history/row-mode/attempts.js';
import { withRun } from './with-history.js';

const KEPT_FOR = 60_000;

type Reader = () => Promise<Outcomes>;

/** Such a run may have saved details of a commit that never came. */
export const isUnfinished = (run: RunRecord) =>
  (run.status === 'interrupted' && !hasLanded(run)) || run.status === 'running' || run.status === 'queued';

/** Whatever can be refused is refused now. The readers need only the runs' files. */
export async function readersOf(history: History, runs: RunRecord[]): Promise<Reader[]> {
  const readers: Reader[] = [];
  for (const run of runs) {
    const folder = isUnfinished(run) ? history.folderOf('none') : history.requireFolder(run);
    const tries = run.mode === 'rows' && (await RowAttempts.of(history, run, run.run));
    readers.push(() =>
      outcomesOf(run, folder).then((outcomes) => (tries ? withRowAttempts(outcomes, tries, folder) : outcomes)),
    );
  }
  return readers;
}

export async function* allOutcomesOf(readers: Reader[]): AsyncGenerator<RowOutcome> {
  for (const read of readers) {
    const { rows, withKeys } = await read();
    for (const row of rows()) yield withKeys(row);
  }
}

/** The run that is being paged through. A journal can only be read from its start. */
let kept: { state: string; parts: Outcomes[]; expiry: NodeJS.Timeout } | undefined;

async function partsFor(history: History, run: RunRecord): Promise<Outcomes[]> {
  const state = JSON.stringify([history.workspace.folder, run.run, run.ended, run.rows, run.purged]);
  if (kept?.state === state) {
    kept.expiry.refresh();
    return kept.parts;
  }
  const forget = () => {
    clearTimeout(kept?.expiry);
    kept = undefined;
  };
  forget();
  const parts: Outcomes[] = [];
  for (const read of await readersOf(history, isParentRun(run) ? await childRunsOf(history, run) : [run]))
    parts.push(await read());
  kept = { state, parts, expiry: setTimeout(forget, KEPT_FOR).unref() };
  return parts;
}

export interface PageQuery {
  run: string;
  outcome?: string;
  offset?: number;
  limit?: number;
}

export function pageOfOutcomes({ run: id, outcome, offset = 0, limit = 100 }: PageQuery) {
  return withRun(id, {}, async (history, run) => {
    const page = { outcomes: [] as RowOutcome[], counts: {} as Record<string, number>, total: 0 };
    if (run.status === 'queued' || run.status === 'running') return page;
    for (const { rows, withKeys } of await partsFor(history, run)) {
      for (const row of rows()) {
        page.counts[row.outcome] = (page.counts[row.outcome] ?? 0) + 1;
        if (row.outcome !== (outcome ?? row.outcome)) continue;
        if (page.total++ >= offset && page.outcomes.length < limit) page.outcomes.push(withKeys(row));
      }
    }
    return page;
  });
}
