import { explain } from '../imports/catalogue.js';
import { takeTurn } from '../imports/turns.js';
import type { Problem } from '../problems.js';
import { connect } from '../targets/connect.js';
import { Workspace } from '../workspace/workspace.js';
import { type HistoryOptions, type Refused, refused } from './session.js';

export interface SetupResult {
  status: 'completed';
  statements: string[];
  errors: Problem[];
}

/** Makes a target's `lading_*` tables, or with `sql` only gives the statements that would. It does not reject. */
export async function setUpTarget({
  sql = false,
  ...options
}: HistoryOptions & { sql?: boolean } = {}): Promise<SetupResult | Refused> {
  try {
    const { url, folder, embedded } = (await Workspace.open(options.workspace)).connection(options.to, '.');
    const target = await connect(url, {
      folder,
      intent: sql ? 'plan' : 'import',
      create: embedded,
      lockTimeout: 60_000,
    });
    try {
      if (!sql) await takeTurn(target, undefined, '1m', () => {});
      const statements = await target.setUp(!sql);
      if (!sql) await target.commit();
      return { status: 'completed', statements, errors: [] };
    } catch (error) {
      throw explain(error, target);
    } finally {
      await target.close();
    }
  } catch (error) {
    return refused(error);
  }
}
