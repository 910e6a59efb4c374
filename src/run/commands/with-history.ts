import { Workspace } from '../../config/workspace.js';
import { type Issue, LadingError } from '../../core/errors.js';
import { redacted } from '../../core/secrets.js';
import { downloadRun, relatedRuns, uploadRun } from '../../history/files/sync.js';
import { History } from '../../history/history.js';
import { toLadingError } from '../prepare/catalog.js';

export interface HistoryOptions {
  /** The folder with `lading.yaml` and `.lading/`. Default: the current one. */
  workspace?: string;
  /** The run's connection, where the workspace does not have it or its password. */
  to?: string;
}

export interface Refused {
  status: 'error';
  errors: Issue[];
}

export function toRefused(error: unknown): Refused {
  return {
    status: 'error',
    errors: redacted(toLadingError(error, undefined).issues),
  };
}

/** Opens the history, recovers crashed runs, and closes it after `work`. Without a history, `work` is given none. */
export async function withHistory<T>(
  { workspace: path, to }: HistoryOptions,
  work: (history: History | undefined) => Promise<T>,
): Promise<T> {
  const workspace = await Workspace.open(path);
  const history = await History.openIfAny(workspace);
  try {
    await history?.recoverAndExpire(to === undefined ? undefined : workspace.connection(to, '.'));
    return await work(history);
  } finally {
    await history?.close();
  }
}

export function withRun<T>(
  id: string,
  options: HistoryOptions,
  work: (history: History, run: Awaited<ReturnType<History['find']>>) => Promise<T>,
): Promise<T> {
  return withHistory(options, async (history) => {
    if (!history)
      throw new LadingError(
        'run_not_found',
        `There is no run ${JSON.stringify(id)}: nothing has been imported in this workspace`,
      );
    const run = await history.find(id);
    const related = await relatedRuns(history, run);
    for (const each of related) await downloadRun(history, each);
    const result = await work(history, run);
    // The work is done, and whoever next needs these files is told if they are missing.
    for (const each of related) await uploadRun(history, each.run).catch(() => {});
    return result;
  });
}
