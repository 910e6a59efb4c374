import type { Issue } from '../../core/errors.js';
import { lockTables } from '../unit-of-work.js';
import type { HistoryOptions, Refused } from './with-history.js';
import { withTarget } from './with-target.js';

export interface SetupResult {
  status: 'completed';
  statements: string[];
  errors: Issue[];
}

/** Makes a target's `lading_*` tables, or with `sql` only gives the statements that would. It never throws. */
export function setUpTarget({
  sql = false,
  ...options
}: HistoryOptions & { sql?: boolean } = {}): Promise<SetupResult | Refused> {
  return withTarget(options, sql ? 'plan' : 'import', async (target): Promise<SetupResult> => {
    if (!sql) await lockTables(target, [], { text: '1m', ms: 60_000 });
    const statements = await target.setUp(!sql);
    if (!sql) await target.commit();
    return { status: 'completed', statements, errors: [] };
  });
}
