export type { RowOutcome } from '../history/outcomes.js';
export type { RunStatus, RunSummary } from '../history/record.js';
export type { Mend } from '../sources/mends.js';
export type { FailedRow, FailurePage } from './failures.js';
export { type RetryOptions, retry } from './retry.js';
export type { HistoryOptions, Refused } from './session.js';
export { type SetupResult, setUpTarget } from './setup.js';
export { listRuns, purge, type ShownRun, type ShowOptions, showRun } from './show.js';
export { type UndoOptions, type UndoResult, undo } from './undo.js';
