// What the journal of a run into a service says. Nothing that was sent there is taken back when the run stops.

import { LineSet } from '../../core/line-set.js';
import { EFFECTS, type ManifestRecord, REFUSED, SENDING } from '../../targets/journal.js';
import type { EarlierAppend, RecordCounts } from '../../targets/target.js';
import { repairList } from '../files/append-only.js';
import type { RunFolder } from '../files/run-folder.js';
import { downloadRun } from '../files/sync.js';
import type { History } from '../history.js';
import { hasLanded, type RunRecord } from '../record.js';
import { retryChainOf } from '../related-runs.js';
import { accountForRows, type RowFailure } from './accounting.js';

const UNCONFIRMED_ISSUE: RowFailure = {
  code: 'outcome_unknown',
  message: 'The run ended before the row was known to be saved. "lading retry" sends what is left',
};

async function countRecord(record: ManifestRecord, folder: RunFolder, done: LineSet) {
  const counts: Required<RecordCounts> = { inserted: 0, updated: 0, unchanged: 0, upserted: 0 };
  const unanswered = new Set<unknown>();
  await repairList(folder, `twins-${record.position}`);
  await repairList(folder, `done-${record.position}`, ([line]) => done.add(Number(line)));
  await repairList(folder, `rows-${record.position}`, ([line, kind]) => {
    if (kind === SENDING) unanswered.add(line);
    else unanswered.delete(line);
    const effect = EFFECTS[kind ?? ''];
    if (effect) counts[effect]++;
  });
  return { counts, described: { ...record, unsure: unanswered.size > 0 } };
}

/** Accounts for each row of a run that died while it was sending. Those that it had not heard back about fail. */
export async function recoverServiceRun({ manifest }: RunRecord, folder: RunFolder): Promise<Partial<RunRecord>> {
  const done = new LineSet();
  const tallies = [];
  for (const record of manifest?.records ?? []) tallies.push(await countRecord(record, folder, done));
  // Where a row has nested items, the journal counts those, and the row needs them all.
  const unfinished = new LineSet();
  let item = 0;
  for await (const items of folder.read('items'))
    for (const [line] of items) if (!done.has(++item)) unfinished.add(Number(line));

  const isDone = (line: number) => (item > 0 ? !unfinished.has(line) : done.has(line));
  const rows = await accountForRows(folder, (line) => (isDone(line) ? undefined : UNCONFIRMED_ISSUE));
  return {
    rows,
    records: Object.fromEntries(tallies.map(({ described, counts }) => [described.name, counts])),
    manifest: { ...manifest, records: tallies.map(({ described }) => described) },
  };
}

/** Names a line of a journal alike in every run of a file: by the file's line, and its place among that row's items. */
export const itemName = (line: number, place: number) => `${line} ${place}`;
export const lineOfItem = (name: string) => Number.parseInt(name, 10);

/** What the import that a retry takes up, and its other retries, did with a record's rows. With `force`, only what is sure. */
export async function appendedBefore(
  history: History,
  run: RunRecord,
  name: string,
  force = false,
): Promise<Map<string, EarlierAppend>> {
  const found = new Map<string, EarlierAppend>();
  const { tries } = await retryChainOf(history, run);
  for (const other of tries.toReversed().filter(hasLanded)) {
    const record = other.manifest?.records.find((each) => each.name === name);
    if (!record) continue;
    await downloadRun(history, other);
    const folder = history.requireFolder(other);
    const inFile = await folder.fileLines();
    const own = new Map<string, EarlierAppend>();
    for await (const rows of folder.read(`rows-${record.position}`)) {
      for (const [line, kind, , id] of rows) {
        let place = 0;
        while (inFile(Number(line) - place - 1) === inFile(Number(line))) place++;
        const item = itemName(inFile(Number(line)), place);
        if (kind === REFUSED || (kind === SENDING && force)) own.delete(item);
        else if (kind === SENDING) own.set(item, 'unsure');
        else if (kind === 'i' || kind === 'p') own.set(item, { id: id ?? undefined });
        else own.delete(item);
      }
    }
    for (const [item, appended] of own) found.set(item, appended);
  }
  return found;
}
