import { connectionTo } from '../history/address.js';
import { familyOf, stillFailed } from '../history/guards.js';
import { isWhole } from '../history/parts.js';
import { hasLanded } from '../history/record.js';
import type { ImportOptions } from '../imports/options.js';
import { type ImportResult, stoppedResult } from '../imports/result.js';
import { Run } from '../imports/run.js';
import { given, type StoredSetup } from '../imports/setup.js';
import { Stop } from '../problems.js';
import { listed } from '../wording.js';
import { refused, withRun } from './session.js';
import { storedFileOf } from './show.js';
import { retryWhole } from './wholes.js';

export interface RetryOptions extends Omit<ImportOptions, 'template' | 'table' | 'limit'> {
  /** Only these of the failed lines. */
  lines?: number[];
}

/**
 * Runs the rows that are still failed as a new run: from the stored file, through the template as it is now, and with the
 * first run's options under those given here. It does not reject.
 */
export function retry(id: string, options: RetryOptions = {}): Promise<ImportResult> {
  return retryAs(id, options, undefined);
}

/** `parent` is the run that the retry is to be a part of. */
async function retryAs(
  id: string,
  { lines: picked, ...options }: RetryOptions,
  parent: string | undefined,
): Promise<ImportResult> {
  try {
    const run = await withRun(id, options, async (history, of) => {
      if (isWhole(of)) {
        if (picked)
          throw new Stop(
            `Lines belong to one of the run's imports. Retry that one; "lading show ${of.run}" lists them`,
          );
        return retryWhole(history, of, (part, whole) => retryAs(part.run, options, whole));
      }
      const { origin } = await familyOf(history, of);
      if (of.status === 'running' || of.status === 'queued' || (of.status === 'interrupted' && !hasLanded(of)))
        throw new Stop(`Run ${of.run} is ${of.status}, so it has no failed rows to retry`);
      if (origin.status === 'undone' && !options.force)
        throw new Stop(
          `Run ${origin.run} was undone. Import its file again, or add --force to retry only its failed rows`,
        );
      const file = await storedFileOf(history, of);
      const failed = await stillFailed(history, of, options.force);
      const strays = picked?.filter((line) => !failed.has(line)) ?? [];
      if (strays.length > 0)
        throw new Stop(
          `No row is still failed on line ${listed(strays.map(String))}. See which are with: lading show ${of.run} --rows`,
        );
      if (failed.size === 0 && of.rows.failed === 0 && !hasLanded(of) && of.status !== 'undone') {
        throw new Stop(
          `Run ${of.run} stopped as a whole, and no row of it failed. Import the file again; "lading show ${of.run} --file OUT" gives it`,
        );
      }
      if (failed.size === 0) return undefined;

      const setup = await history.keptFolderOf(of).load<StoredSetup>('setup');
      const stored = setup?.options ?? {};
      const template = setup?.inline && {
        value: setup.snapshot,
        folder: setup.inline.folder,
        locate: () => ({}),
        isInline: true,
      };
      const connection = await connectionTo(of, history.workspace, options.to, options.force);
      const appends =
        of.manifest?.records.length === 1 && of.manifest.records[0]?.appends && stored.table !== undefined;
      const key =
        options.key || options.append ? {} : { key: stored.key, append: stored.append ?? (appends || undefined) };
      const settings = {
        ...stored,
        key: undefined,
        append: undefined,
        ...key,
        ...given(options),
        source: { ...stored.source, ...given(options.source) },
        params: { ...stored.params, ...options.params },
        to: connection.name ?? (connection.url.startsWith('sqlite:') ? of.target : connection.url),
      };
      return new Run('import', file, settings, {
        retry: { of, origin, lines: picked ? new Set(picked) : failed },
        template,
        parent,
      });
    });
    return (
      (run instanceof Run ? await run.execute() : run) ?? {
        ...stoppedResult('completed', []),
        run: id,
        warnings: [{ message: 'No row of the run is still failed' }],
      }
    );
  } catch (error) {
    return stoppedResult('error', refused(error).errors);
  }
}
