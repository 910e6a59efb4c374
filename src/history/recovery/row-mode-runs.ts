// Closes the books of a run in rows mode, whether it ended or died.

import { uptime } from 'node:os';
import { LineSet } from '../../core/line-set.js';
import { type Cells, encodeCells, type Manifest } from '../../targets/journal.js';
import type { RecordCounts, RecordSummary } from '../../targets/target.js';
import { byRecord } from '../counts.js';
import { repairList } from '../files/append-only.js';
import type { RunFolder } from '../files/run-folder.js';
import { decodeFailure } from '../files/stored-issues.js';
import type { RunRecord } from '../record.js';
import { NOT_RUN_ISSUE, unknownOutcomeIssue } from '../row-mode/issues.js';
import { type WrittenJournal, writeJournal } from '../row-mode/journal.js';
import { LINES_PER_FLUSH, RowLog, type RowLogEntry, readRowLog } from '../row-mode/log.js';
import { accountForRows, type RowFailure } from './accounting.js';

export type WasCommitted = (mark: string | undefined) => Promise<boolean | undefined>;

export const NOT_RUN = 'The run stopped before this row. "lading retry" runs what is left';
const UNKNOWN = "The row's effect is unknown, so it is not repeated. Once you have looked, retry its line with --force";
export const HELD = `An earlier run got no answer. ${UNKNOWN}`;
export const unsureOf = (cause: string) => `${cause.replace(/\.$/, '')}. ${UNKNOWN}`;

/** Writes the journal from the log, and gives the counts and the manifest that go with it. */
export async function writeJournalFromLog(manifest: Manifest, folder: RunFolder): Promise<WrittenJournal> {
  let unsure = false;
  let { obstacle } = manifest;
  const folded = await writeJournal(manifest, folder, (onWork) =>
    readRowLog(folder, (entry) => {
      if (entry[0] === 'done') onWork(entry[2] ?? {});
      if (entry[0] !== 'unsure') return;
      unsure = true;
      obstacle ??= `what line ${entry[1]} did is not known`;
    }),
  );
  const records = folded.manifest.records.map((record) => ({ ...record, unsure }));
  return { ...folded, manifest: { records, obstacle: folded.manifest.obstacle ?? obstacle } };
}

/** What became of the row that was under way. Without an entry, it was taken back and can simply be run. */
async function resolveOpenEntry(
  open: RowLogEntry | undefined,
  wasCommitted: WasCommitted,
): Promise<RowLogEntry | undefined> {
  if (open?.[0] === 'call')
    return ['unsure', open[1], unknownOutcomeIssue(`The run ended while ${open[2]} was at work`), open[2]];
  if (open?.[0] !== 'commit') return undefined;
  const [, line, work, mark] = open;
  const landed = await wasCommitted(mark ?? undefined);
  if (landed) return ['done', line, work];
  if (landed === false && !work.isOutside) return ['failed', line, NOT_RUN_ISSUE];
  return ['unsure', line, unknownOutcomeIssue("The run ended at this row's commit"), work.method];
}

/** A run that was resumed has since come to rows that are listed as not run. */
async function removeNotRunFailures(folder: RunFolder): Promise<void> {
  const rows: Cells[] = [];
  await repairList(folder, 'failures', (row) => rows.push(row));
  const remaining = rows.filter((row) => decodeFailure(row).issue.code !== 'row_not_run');
  if (remaining.length === rows.length) return;
  const writer = folder.open('failures');
  for (const row of remaining) writer.write(encodeCells(row));
  writer.end();
}

/** Accounts for each row of a run from its log. At most one was under way, unless the machine went down too. */
export async function recoverRowModeRun(
  run: RunRecord,
  folder: RunFolder,
  wasCommitted: WasCommitted,
): Promise<Partial<RunRecord>> {
  const done = new LineSet();
  const misses = new Map<number, RowFailure>();
  const state: { open?: RowLogEntry; reach: number } = { reach: 0 };
  const hear = (entry: RowLogEntry) => {
    if (entry[0] === 'reach') state.reach = entry[1];
    else if (entry[0] === 'call' || entry[0] === 'commit') state.open = entry;
    else {
      state.open = undefined;
      if (entry[0] === 'done') done.add(entry[1]);
      else if (entry[2].code !== 'row_not_run') misses.set(entry[1], { ...entry[2], skipped: entry[0] === 'skipped' });
    }
  };
  await readRowLog(folder, hear);
  const fate = await resolveOpenEntry(state.open, wasCommitted);
  await removeNotRunFailures(folder);

  // What was not flushed is lost with the machine, and the database may have committed rows that the log lacks.
  const reach = Date.now() - uptime() * 1000 > Date.parse(run.started) ? state.reach : 0;
  const log = new RowLog(folder);
  const learn = (entry: RowLogEntry) => {
    log.append(entry);
    hear(entry);
  };
  try {
    if (fate) learn(fate);
    const rows = await accountForRows(folder, (line) => {
      if (done.has(line)) return undefined;
      if (!misses.has(line) && line <= reach && line >= reach - LINES_PER_FLUSH)
        learn(['unsure', line, unknownOutcomeIssue('The machine stopped at about the time that this row ran')]);
      return misses.get(line) ?? NOT_RUN_ISSUE;
    });
    learn(['reach', 0]);
    const { manifest, summaries } = await writeJournalFromLog(run.manifest as Manifest, folder);
    const counts = manifest.records.map(({ name, position }): [string, RecordCounts] => {
      const { repeats: _, ...own } = summaries.get(position) as RecordSummary;
      return [name, own];
    });
    return { manifest, records: byRecord(counts), rows };
  } finally {
    log.close();
  }
}
