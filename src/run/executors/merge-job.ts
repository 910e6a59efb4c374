import { staleRowFinder } from '../../history/guards/stale-rows.js';
import type { History } from '../../history/history.js';
import { appendedBefore, itemName } from '../../history/recovery/service-runs.js';
import type { MergeJob } from '../../targets/target.js';
import type { Retry } from '../context.js';
import type { RowStream } from '../row-stream.js';

interface Occasion {
  intent: 'plan' | 'import';
  retry: Retry | undefined;
  history: History | undefined;
  force: boolean | undefined;
}

/** What a target is asked to merge. For a retry, that includes what the history knows of later and earlier writes. */
export function jobOf(
  feed: RowStream,
  { intent, retry, history, force }: Occasion,
): Omit<MergeJob, 'journal' | 'beforeFirstCall' | 'beforeWrite'> {
  const { records, script, compiled: recipe } = feed.bound;
  const lineages = force ? [] : (feed.options.rejects?.lineages ?? []);
  const rows = feed.jobOf(history && lineages.length > 0 ? staleRowFinder(history, lineages) : undefined);
  return {
    ...rows,
    records,
    script,
    allow: recipe.template.allow?.filter((operation) => operation !== 'invoke') ?? ['insert', 'update'],
    isRowMode: intent === 'import' && recipe.template.mode === 'rows',
    appendedBefore:
      retry &&
      history &&
      (async (record) => {
        const found = await appendedBefore(history, retry.retried, record, force);
        return (line) => found.get(itemName(feed.lineOf(line), line - (rows.groupOf?.(line)[0] ?? line)));
      }),
  };
}
