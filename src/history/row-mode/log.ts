// The log of a run in rows mode. It is written row by row, so that a run that dies can resume where it stopped.

import { closeSync, createReadStream, existsSync, fdatasyncSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Issue } from '../../core/errors.js';
import type { RecordWrite } from '../../targets/row-writer.js';
import { cannotWrite, type RunFolder } from '../files/run-folder.js';
import { withCode } from '../files/stored-issues.js';

/** What a row did. */
export interface RowEffects {
  touches?: RecordWrite[];
  method?: string;
  /** What the method returned. */
  result?: unknown;
  /** A listener wrote to the database. */
  wrote?: boolean;
  /** The method's effect is outside the transaction, so it remains even if the commit fails. */
  isOutside?: boolean;
}

/** An `unsure` row may have had its effect. A `held` row was `unsure` in an earlier run, so this run did not try it. */
type FailureEntry = [
  kind: 'failed' | 'skipped' | 'unsure' | 'held',
  line: number,
  issue: Omit<Issue, 'line'>,
  method?: string,
];

export type RowLogEntry =
  /** Rows up to this line may be committed before the log is next flushed to the disk. */
  | [kind: 'reach', line: number]
  /** A method with an outside effect is about to be called. */
  | [kind: 'call', line: number, method: string]
  | [kind: 'commit', line: number, effects: RowEffects, mark?: string | null]
  /** Without `effects`, those of the preceding `commit` apply. */
  | [kind: 'done', line: number, effects?: RowEffects]
  | FailureEntry;

/** How many lines a power cut can leave in doubt. A flush for each row would double the cost of a commit. */
export const LINES_PER_FLUSH = 250;

const pathOf = (folder: RunFolder) => join(folder.path, 'rows.jsonl');

export const hasRowLog = (folder: RunFolder) => existsSync(pathOf(folder));

export class RowLog {
  readonly #file: number;
  #reservedLine = 0;

  constructor(readonly folder: RunFolder) {
    this.#file = this.#withWriteErrors(() => openSync(pathOf(folder), 'a', 0o600));
    // A run that died may have left half a line.
    this.#withWriteErrors(() => writeFileSync(this.#file, '\n'));
  }

  /** Once this returns, the entry survives a crash of the process. With `flush`, it also survives a power cut. */
  append(entry: RowLogEntry, flush = false): void {
    this.#withWriteErrors(() => {
      writeFileSync(this.#file, `${JSON.stringify(entry)}\n`);
      if (flush) fdatasyncSync(this.#file);
    });
  }

  /** Call it before a row is committed. */
  reserveThrough(line: number): void {
    if (line <= this.#reservedLine) return;
    this.#reservedLine = line + LINES_PER_FLUSH;
    this.append(['reach', this.#reservedLine], true);
  }

  close(): void {
    try {
      this.#withWriteErrors(() => fdatasyncSync(this.#file));
    } finally {
      closeSync(this.#file);
    }
  }

  #withWriteErrors<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw cannotWrite(this.folder.path, error);
    }
  }
}

const isFailure = (entry: RowLogEntry): entry is FailureEntry =>
  ['failed', 'skipped', 'unsure', 'held'].includes(entry[0]);

function parseEntry(line: string): RowLogEntry | undefined {
  try {
    return line === '' ? undefined : JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** Reads the complete entries. Each `done` entry gets the effects of its `commit`. */
export async function readRowLog(folder: RunFolder, onEntry: (entry: RowLogEntry) => void): Promise<void> {
  if (!hasRowLog(folder)) return;
  let rest = '';
  let commit: Extract<RowLogEntry, { 0: 'commit' }> | undefined;
  for await (const text of createReadStream(pathOf(folder), { encoding: 'utf8', highWaterMark: 1 << 18 })) {
    const lines = (rest + text).split('\n');
    rest = lines.pop() ?? '';
    for (const entry of lines.map(parseEntry)) {
      if (entry && isFailure(entry)) entry[2] = withCode(entry[2]);
      if (entry?.[0] === 'commit') commit = entry;
      if (entry?.[0] === 'done' && commit?.[1] === entry[1]) entry[2] ??= commit[2];
      if (entry && (entry[0] !== 'done' || entry[2])) onEntry(entry);
    }
  }
}
