// Reads back what became of each row of a run.

import { LineSet } from '../core/line-set.js';
import { append, at } from '../core/lists.js';
import { type Cells, displayKey, type ManifestRecord, REPEATED, readJournalRows } from '../targets/journal.js';
import type { RunFolder } from './files/run-folder.js';
import { decodeFailure, type RowIssue } from './files/stored-issues.js';
import type { RunRecord } from './record.js';

export interface RowOutcome {
  line: number;
  outcome: 'inserted' | 'updated' | 'upserted' | 'unchanged' | 'invoked' | 'skipped' | 'failed';
  /** By record: the primary key or the key of what the row made or matched. */
  keys?: Record<string, Record<string, string | null>>;
  error?: RowIssue;
  /** The rest is for rows mode. How many runs, up to this one, have tried the row. */
  attempts?: number;
  method?: string;
  /** What the method gave. */
  result?: unknown;
  /** The row may have had its effect, so a retry holds it back. */
  unsure?: boolean;
  labels?: Record<string, string>;
}

/** Of a row's several records, the one to which most happened speaks for it. */
const OUTCOMES = ['unchanged', 'updated', 'upserted', 'inserted'] as const;
const RANKS: Record<string, number> = { n: 0, u: 1, [REPEATED]: 1, p: 2, i: 3 };

/** The rows that failed, or that a retry skipped, by line. */
export async function failuresOf(folder: RunFolder): Promise<Map<number, RowOutcome>> {
  const failures = new Map<number, RowOutcome>();
  for await (const rows of folder.read('failures')) {
    for (const { line, skipped, issue } of rows.map(decodeFailure))
      failures.set(line, { line, outcome: skipped ? 'skipped' : 'failed', error: issue });
  }
  return failures;
}

/**
 * Calls back with each row that a record has: its line, the rank of what happened, and the fields and values that name
 * the record. Rows that failed may be among them.
 */
export async function eachTouchedRecord(
  folder: RunFolder,
  record: ManifestRecord,
  onRow: (line: number, rank: number, fields: string[], values: Cells) => void,
): Promise<void> {
  const { position, identity, key, unchangedByKey, listsKeys } = record;
  const inFile = await folder.fileLines();
  const twins = new Map<number, number[]>();
  for await (const rows of folder.read(`twins-${position}`))
    for (const [line, staged] of rows) append(twins, Number(staged), Number(line));
  const told = new LineSet();
  for await (const rows of readJournalRows(folder, record)) {
    for (const row of rows) {
      const [line, rank, values] = [Number(row[0]), RANKS[row[1] ?? ''], row.slice(3)];
      if (rank === undefined) continue;
      const fields = rank === 0 && unchangedByKey ? key : identity;
      for (const each of [line, ...(twins.get(line) ?? [])]) onRow(inFile(each), rank, fields, values);
      told.add(line);
    }
  }
  if (!listsKeys) return;
  for await (const rows of folder.read(`keys-${position}`))
    for (const [line, ...values] of rows) if (!told.has(Number(line))) onRow(inFile(Number(line)), 0, key, values);
}

export interface Outcomes {
  /** Every row that the run read, in order, without its keys. */
  rows(): Iterable<RowOutcome>;
  /** Keys cost most, so a reader asks only for those of the rows that it shows. */
  withKeys(row: RowOutcome): RowOutcome;
}

export async function outcomesOf(run: RunRecord, folder: RunFolder): Promise<Outcomes> {
  const failures = await failuresOf(folder);
  const ranks: number[] = [];
  const named: { name: string; fields: string[][]; values: (string | Cells)[] }[] = [];
  for (const record of run.manifest?.records ?? []) {
    const own: (typeof named)[number] = { name: record.name, fields: [], values: [] };
    named.push(own);
    await eachTouchedRecord(folder, record, (line, rank, fields, values) => {
      while (ranks.length <= line) ranks.push(-1);
      ranks[line] = Math.max(at(ranks, line), rank);
      if (values.length === 0) return;
      while (own.values.length <= line) own.fields[own.values.push('') - 1] = fields;
      own.fields[line] = fields;
      // Most keys are one value, and a million lists would take several times the room.
      own.values[line] = (values.length === 1 && values[0]) || values;
    });
  }
  const stretches: Cells[] = [];
  for await (const rows of folder.read('lines')) for (const row of rows) stretches.push(row);
  // A row can be imported and touch no record: a statement read it, or it left all its optional records out.
  const untouched = run.manifest ? 'unchanged' : 'skipped';
  return {
    *rows() {
      for (const [first, last] of stretches)
        for (let line = Number(first), end = Number(last); line <= end; line++)
          yield failures.get(line) ?? { line, outcome: OUTCOMES[ranks[line] ?? -1] ?? untouched };
    },
    withKeys(row) {
      const keys = named.flatMap(({ name, fields, values: { [row.line]: values } }) =>
        values && !row.error ? [[name, displayKey(at(fields, row.line), [values].flat())] as const] : [],
      );
      return keys.length > 0 ? { ...row, keys: Object.fromEntries(keys) } : row;
    },
  };
}
