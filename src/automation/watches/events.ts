import type { Issue } from '../../core/errors.js';
import type { ImportResult } from '../../run/result.js';

export interface WatchedRun extends ImportResult {
  watch: string;
  /** The file's name, or the place for a run that only records a fault. */
  file: string;
}

export interface WatchIssue extends Issue {
  watch: string;
}

/** A file's way in. `set aside` and `deleted` are steps of a move. */
export type Step = 'claimed' | 'stored' | 'starting' | 'committing' | 'ended' | 'noted' | 'set aside' | 'deleted';

export type WatchEvent = { watch: string } & (
  | { type: 'watching'; from?: string }
  | { type: 'step'; step: Step; file: string }
  | { type: 'run'; run: WatchedRun }
  | { type: 'error' | 'warning'; problem: Issue }
  | { type: 'pass' }
);

export interface PassResult {
  /** `partial` if a file, a row or a place failed, and `error` if no watch could be started. */
  status: 'completed' | 'partial' | 'error';
  /** In the order in which they began. */
  runs: WatchedRun[];
  /** What kept files from being taken. A run has its own. */
  errors: (Issue | WatchIssue)[];
  warnings: WatchIssue[];
}
