import type { ImportOptions } from './options.js';
import type { ImportResult, PlanResult } from './result.js';
import { Run } from './run.js';

/**
 * Imports a file, a URL, or standard input for `-`, in one transaction. A template that reads a query or parameters takes none.
 * It does not reject: bad input, a fault and an aborted signal all end in the result's `status` and `errors`.
 */
export function importFile(file: string | undefined, options: ImportOptions = {}): Promise<ImportResult> {
  return new Run('import', file, options).execute();
}

/** Tells what `importFile` would do with the same arguments, and writes nothing. */
export function plan(file: string | undefined, options: ImportOptions = {}): Promise<PlanResult> {
  return new Run('plan', file, options).execute() as Promise<PlanResult>;
}
