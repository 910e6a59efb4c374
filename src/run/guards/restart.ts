// What a restarted import must not do once later imports have landed, and that no guard for single rows can prevent.

import { LadingError } from '../../core/errors.js';
import { refuseSupersededRun } from '../../history/guards/repeated-calls.js';
import type { History } from '../../history/history.js';
import { hasLanded } from '../../history/record.js';
import { runsSince, tablesOverlap } from '../../history/related-runs.js';
import type { RowStream } from '../row-stream.js';
import { writingStatementsOf } from './partial-file.js';

/** Call it with the tables locked. */
export async function refuseStaleRestart(history: History, id: string, feed: RowStream, sha256: string): Promise<void> {
  const { records, rowActions: agenda } = feed.bound;
  const run = { ...(await history.find(id)), sha256, methods: agenda?.methods.map(({ name }) => name) };
  if (agenda?.methods.some(({ skipsStaleRows: skipsOutdated }) => !skipsOutdated))
    await refuseSupersededRun(history, run, run);

  const [writer] = writingStatementsOf(feed);
  if (!writer) return;
  for await (const later of runsSince(history, run, {})) {
    const sharesTable = later.manifest?.records.some(({ table }) =>
      records.some((own) => tablesOverlap(table, own.table)),
    );
    // Which tables a statement writes to is not known, so with no records, any later run counts.
    if (!hasLanded(later) || !(sharesTable || later.template === run.template || records.length === 0)) continue;
    const message = `Run ${later.run} has imported newer data since, which the statement ${writer.start} could overwrite. To import the older file all the same, add --force`;
    throw new LadingError([{ ...writer.place, message }]);
  }
}
