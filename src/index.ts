import type { ImportOptions } from './imports/options.js';
import type { ImportResult, PlanResult } from './imports/result.js';
import { Run } from './imports/run.js';

export * from './authoring/index.js';
export type { ImportOptions, Progress } from './imports/options.js';
export type { ImportResult, PlanResult, Status } from './imports/result.js';
export type { Problem } from './problems.js';
export type { Change, RecordCounts } from './targets/target.js';

/**
 * Imports a file, or standard input for `-`, in one transaction.
 * It does not reject: bad input, a fault and an aborted signal all end in the result's `status` and `errors`.
 */
export function importFile(file: string, options: ImportOptions = {}): Promise<ImportResult> {
  return new Run('import', file, options).execute();
}

/** Tells what `importFile` would do with the same arguments, and writes nothing. */
export async function plan(file: string, options: ImportOptions = {}): Promise<PlanResult> {
  const run = new Run('plan', file, options);
  const result = await run.execute();
  return { ...result, changes: run.changes };
}
