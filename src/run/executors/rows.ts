// The writing part of a run in rows mode. All that comes before it is the same as in bulk mode.

import { LadingError } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { newerThan } from '../../history/guards/newer-runs.js';
import { refuseRepeatedCalls, refuseSecondRetry, refuseSupersededRun } from '../../history/guards/repeated-calls.js';
import { newerRecords } from '../../history/guards/stale-rows.js';
import type { History } from '../../history/history.js';
import { failuresOf } from '../../history/outcomes.js';
import { originOf, type RunRecord } from '../../history/record.js';
import type { Recording } from '../../history/recording.js';
import { NOT_RUN, recoverRowModeRun, writeJournalFromLog } from '../../history/recovery/row-mode-runs.js';
import { RowAttempts } from '../../history/row-mode/attempts.js';
import { RowLog, readRowLog } from '../../history/row-mode/log.js';
import { NO_DATABASE } from '../../methods/method.js';
import type { RowActions } from '../../methods/row-actions.js';
import type { Disagreements } from '../../targets/disagreements.js';
import type { Manifest, ManifestRecord } from '../../targets/journal.js';
import type { RowWriter } from '../../targets/row-writer.js';
import type { Merge, MergeResult, Script } from '../../targets/target.js';
import { writesOf } from '../guards/repeated-writes.js';
import type { PendingRow } from '../row-mode/pending-rows.js';
import { RowRunner, type RunnerSetting } from '../row-mode/runner.js';
import type { RowStream } from '../row-stream.js';

export interface RowsRun extends Pick<RunnerSetting, 'ledger' | 'signal' | 'lock' | 'beforeRow' | 'wasCommitted'> {
  history: History;
  recording: Recording;
  /** The run that this one retries. */
  retried: RunRecord | undefined;
  querySha256: string | undefined;
  force: boolean;
  /** From now on, what a row does is not taken back. */
  onBegin(): void;
  /** Called once all rows have had their turn. It may throw. */
  enforce(): void;
}

export interface RowsOutcome extends MergeResult {
  manifest: Manifest;
  /** What stopped the run. The rows that it had run by then stay. */
  stopped?: { stop: unknown };
}

const obstacleOf = ({ results }: Script) => {
  const written = results.find(({ writes }) => writes);
  return written && `its statement ${written.start} wrote to the database, and what that did is not known`;
};

async function refuseRepeats(run: RowsRun, agenda: RowActions): Promise<void> {
  const { history, recording, retried, querySha256, force } = run;
  const methods = agenda.methods.map(({ name }) => name);
  const own =
    recording.resumed ?? (await history.store.change(recording.id, () => ({ mode: 'rows', methods, querySha256 })));
  if (retried) await refuseSecondRetry(history, retried, own.run);
  if (methods.length === 0 || force) return;
  const earlier = retried ?? recording.resumed;
  if (!earlier) await refuseRepeatedCalls(history, { ...own, sha256: await recording.storeFile() });
  else if (!agenda.methods.every(({ skipsStaleRows: skipsOutdated }) => skipsOutdated))
    await refuseSupersededRun(history, earlier, own);
}

/** For a run that is resumed: gives what picks out the rows that it has not come to, and accounts for the others. */
async function unrun(
  { recording: { folder }, ledger, wasCommitted }: RowsRun,
  resumed: RunRecord,
  writer: RowWriter | undefined,
) {
  const layoutOf = (records: ManifestRecord[] = []) =>
    JSON.stringify(records.map(({ name, table, key, fields, covered }) => [name, table.id, key, fields, covered]));
  if (layoutOf(writer?.records) !== layoutOf(resumed.manifest?.records))
    throw new LadingError(
      `The template or its tables have changed since the run was interrupted. Finish it with: lading retry ${resumed.run}`,
    );
  await recoverRowModeRun(resumed, folder, wasCommitted);
  await readRowLog(folder, (entry) => {
    if (entry[0] === 'done') for (const touch of entry[2]?.touches ?? []) writer?.replay(touch);
  });
  const failures = await failuresOf(folder);
  return function* (turns: Iterable<PendingRow>): Generator<PendingRow> {
    for (const turn of turns) {
      const { outcome, error } = failures.get(turn.line) ?? {};
      if (error?.message === NOT_RUN) yield turn;
      else if (error) ledger.fail({ line: turn.line, ...error, skipped: outcome === 'skipped' });
    }
  };
}

async function resultsOf(
  writer: RowWriter | undefined,
  enforce: () => void,
): Promise<Pick<MergeResult, 'rows' | 'warnings'>> {
  const { rows, warnings = [] } = (await writer?.results()) ?? {};
  // Only now is it known whether a method that gives the results has written.
  enforce();
  await writer?.transactions.commit();
  return { rows, warnings };
}

export async function importRows(merge: Merge, feed: RowStream, run: RowsRun): Promise<RowsOutcome> {
  const { history, recording, retried, force } = run;
  const { id, folder, resumed } = recording;
  const { records, script } = feed.bound;
  const agenda = feed.bound.rowActions as RowActions;
  const listeners = records.map((record) => ({ table: record.table.name, listeners: agenda.listenersOf(record) }));
  const lineages = force ? [] : (feed.options.rejects?.lineages ?? []);
  if (records.length > 0 && !resumed) {
    const sha256 = await recording.storeFile();
    await history.store.change(id, () => ({ writes: writesOf(feed.bound), sha256 }));
  }
  const writer = await merge.rowWriter?.({
    hasListeners: (position) => at(listeners, position).listeners.length > 0,
    staleRowChecks:
      lineages.length > 0 ? (table) => newerRecords(history, lineages, table, (line) => feed.lineOf(line)) : undefined,
  });
  if (records.length > 0 || agenda.methods.some(({ effect }) => effect === 'database'))
    await writer?.transactions.prepareMarks(`${id} ${Date.now()}`);

  // Until the run has ended, its file counts as appended.
  const manifest: Manifest = { records: writer?.records.map((record) => ({ ...record, unsure: true })) ?? [] };
  const left = resumed ? await unrun(run, resumed, writer) : (turns: Iterable<PendingRow>) => turns;
  const earlier = retried ?? resumed;
  const tries = earlier ? await RowAttempts.of(history, earlier) : new RowAttempts();
  const asOldAs = lineages[0]?.run ?? earlier;
  const isNewer = asOldAs && !force ? await newerThan(history, asOldAs) : undefined;
  await refuseRepeats(run, agenda);
  const log = new RowLog(folder);
  await recording.beginIrreversibleWrites({ manifest, isRejects: feed.source.isRejects }).catch((error: unknown) => {
    log.close();
    throw error;
  });
  run.onBegin();
  const database = async () => writer?.transactions ?? Promise.reject(NO_DATABASE);
  const runner = new RowRunner({
    ...run,
    id,
    origin: retried ? originOf(retried) : id,
    writer,
    venue: { database, folder: folder.path, earlier: tries.results, isNewer },
    log,
    listeners,
    attempts: tries.attempts,
    held: force ? new Set() : tries.unsure,
  });
  let stopped = await feed.withPendingRows((turns) => runner.run(left(turns))).finally(() => log.close());
  let closing: Pick<MergeResult, 'rows' | 'warnings'> = { rows: undefined, warnings: [] };
  let disagreements: Map<number, Disagreements> | undefined;
  try {
    if (!stopped) {
      run.enforce();
      disagreements = await writer?.disagreements();
      closing = await resultsOf(writer, run.enforce);
      manifest.obstacle = obstacleOf(script);
    }
  } catch (stop) {
    stopped = { stop };
  }
  const warnings = [...(writer?.warnings ?? []), ...closing.warnings];
  const folded = await writeJournalFromLog(manifest, folder);
  const nothing = { inserted: 0, updated: 0, unchanged: 0, repeats: 0 };
  const summaries = records.map((_, position) => ({
    ...(folded.summaries.get(position) ?? nothing),
    disagreements: disagreements?.get(position),
  }));
  return { manifest: folded.manifest, summaries, rows: closing.rows, warnings, stopped };
}
