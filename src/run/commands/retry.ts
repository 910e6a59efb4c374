import { LadingError } from '../../core/errors.js';
import { overridesOf } from '../../core/overrides.js';
import { listed } from '../../core/wording.js';
import type { History } from '../../history/history.js';
import { isParentRun } from '../../history/parent-runs.js';
import { hasLanded, type RunRecord } from '../../history/record.js';
import { importOf } from '../../history/related-runs.js';
import { stillFailed } from '../../history/still-failed.js';
import type { Mend } from '../../sources/rejects/corrections.js';
import type { Retry, RunContext } from '../context.js';
import type { ImportOptions } from '../options.js';
import type { StoredReading, StoredSetup } from '../prepare/setup.js';
import { type ImportResult, stoppedResult } from '../result.js';
import { runFile } from '../run.js';
import { retryParentRun } from './parent-runs.js';
import { prepareRestart, stoppedWithoutWriting } from './restart.js';
import { destinationOf, inlineTemplateOf, mergeOptions } from './retry-settings.js';
import { storedFileOf } from './stored-file.js';
import { toRefused, withRun } from './with-history.js';

export interface RetryOptions extends Omit<ImportOptions, 'template' | 'table' | 'limit'> {
  /** Only these of the failed lines. */
  lines?: number[];
  /** Corrections to failed rows. Without `lines`, only the mended rows are run. */
  mends?: Mend[];
}

/** A retry of a retry keeps its mends. */
async function mendingOf(
  history: History,
  of: RunRecord,
  origin: RunRecord,
  given: Mend[] = [],
): Promise<Retry['corrections']> {
  const readingOf = (run: RunRecord) => history.requireFolder(run).load<StoredReading>('reading');
  const mends = [...((await readingOf(of))?.mends ?? []), ...given];
  return mends.length > 0 ? { mends, settled: (await readingOf(origin))?.settled ?? {} } : undefined;
}

/** Retries a run's failed rows, or starts again an import that wrote nothing. `parent` is the run that the retry is a part of. */
export async function retryRun(
  id: string,
  { lines, mends, ...options }: RetryOptions,
  circumstances: Pick<RunContext, 'workflows' | 'parent' | 'skipsOnFailure'>,
): Promise<ImportResult> {
  const overrides = overridesOf(options);
  const picked = lines ?? mends?.map(({ line }) => line);
  try {
    if (mends?.length === 0)
      throw new LadingError('The list of mends is empty. Give one, or leave it out to retry every row');
    const unpicked = mends?.find(({ line }) => lines?.includes(line) === false);
    if (unpicked) throw new LadingError(`Line ${unpicked.line} is mended, and is not among the lines to retry. Add it`);
    const run = await withRun(id, options, async (history, asked) => {
      if (isParentRun(asked)) {
        if (picked)
          throw new LadingError(
            `Lines belong to one of the run's imports. Retry that one; "lading show ${asked.run}" lists them`,
          );
        return retryParentRun(history, asked, (part, whole) =>
          retryRun(part.run, options, { workflows: circumstances.workflows, parent: whole }),
        );
      }
      const origin = await importOf(history, asked);
      // A retry that stopped before any row failed has left its import's rows as they were.
      const of = asked.retryOf && stoppedWithoutWriting(asked) && asked.rows.failed === 0 ? origin : asked;
      if (stoppedWithoutWriting(of) && !of.retryOf && !picked && !circumstances.parent) {
        // If every row failed, other runs may have landed them all since.
        const allFailed = of.rows.failed > 0 && of.rows.failed === of.rows.read;
        if (allFailed && (await stillFailed(history, of, overrides.has('duplicates'))).size === 0) return undefined;
        return prepareRestart(history, of, options, circumstances);
      }
      if (of.status === 'running' || of.status === 'queued')
        throw new LadingError(`Run ${of.run} is ${of.status}, so it has no failed rows to retry`);
      if (of.pending && !hasLanded(of))
        throw new LadingError(`Whether run ${of.run} landed is not known yet. See it with: lading show ${of.run}`);
      if (origin.status === 'undone' && !overrides.has('undoneRun'))
        throw new LadingError(
          `Run ${origin.run} was undone. Import its file again, or add --force to retry only its failed rows`,
        );
      const file = await storedFileOf(history, of);
      const failed = await stillFailed(history, of, overrides.has('duplicates'));
      const strays = picked?.filter((line) => !failed.has(line)) ?? [];
      if (strays.length > 0)
        throw new LadingError(
          `No row is still failed on line ${listed(strays.map(String))}. See which are with: lading show ${of.run} --rows`,
        );
      if (failed.size === 0) return undefined;

      const setup = await history.requireFolder(of).load<StoredSetup>('setup');
      const stored = setup?.options ?? {};
      const appends =
        of.manifest?.records.length === 1 && of.manifest.records[0]?.appends && stored.table !== undefined;
      const settings = {
        ...mergeOptions({ ...stored, limit: undefined, append: stored.append ?? (appends || undefined) }, options),
        to: await destinationOf(history, of, options),
      };
      const retryContext = {
        retry: {
          retried: of,
          origin,
          lines: picked ? new Set(picked) : failed,
          corrections: await mendingOf(history, of, origin, mends),
        },
        template: inlineTemplateOf(setup),
        ...circumstances,
      };
      return () => runFile('import', file, settings, retryContext);
    });
    return (
      (typeof run === 'function' ? await run() : run) ?? {
        ...stoppedResult('completed', []),
        run: id,
        warnings: [{ message: 'No row of the run is still failed' }],
      }
    );
  } catch (error) {
    return stoppedResult('error', toRefused(error).errors);
  }
}
