export * from './authoring/index.js';
export { importFile, plan } from './imports/index.js';
export type { ImportOptions, Progress } from './imports/options.js';
export type { ImportResult, PlanResult, Status } from './imports/result.js';
export * from './pipelines/index.js';
export type { Choice, Problem } from './problems.js';
export * from './rows/index.js';
export { type DescribedField, type Description, describe } from './runs/describe.js';
export * from './runs/index.js';
export * from './server/index.js';
export type { Change, RecordCounts, ResultRow, UndoChange, UndoCounts } from './targets/target.js';
export {
  keepWatching,
  listWatches,
  type PassResult,
  type WatchEvent,
  type WatchedRun,
  type WatchOptions,
  type WatchSummary,
  watchOnce,
} from './watches/index.js';
