// Keeps a run in rows mode from calling methods for rows that another run has called them for.

import { LadingError } from '../../core/errors.js';
import { haveSameSchemas } from '../address.js';
import type { History } from '../history.js';
import { failuresOf } from '../outcomes.js';
import type { RunRecord } from '../record.js';

import { importOf, retryChainOf } from '../related-runs.js';
import { RowAttempts } from '../row-mode/attempts.js';
import { stillFailed } from '../still-failed.js';

const FORCE = 'add --force to run them all again';

/** A query is the same source whatever rows it gives now. */
const isSameWork = (a: RunRecord, b: RunRecord) =>
  a.template === b.template &&
  haveSameSchemas(a, b) &&
  a.methods?.join() === b.methods?.join() &&
  (a.sha256 === b.sha256 || (a.querySha256 !== undefined && a.querySha256 === b.querySha256));

/** The parts of one run have other rows, or repeat them on purpose. */
const areSiblings = (a: RunRecord, b: RunRecord) => a.parent !== undefined && a.parent === b.parent;

const isWriting = ({ status, manifest }: RunRecord) => status === 'running' && manifest !== undefined;

/** What a method did, or may have done, is an obstacle to an undo. */
const hasCalledMethods = ({ manifest, isStranded }: RunRecord) => manifest?.obstacle !== undefined || isStranded;

const isOtherImportOfSameWork = (run: RunRecord, own: RunRecord) =>
  !run.retryOf && run.run !== own.run && isSameWork(run, own);

/** The other imports that do the same work as `own`, newest first. With `since`, only those after that import. */
async function* sameWorkImports(history: History, own: RunRecord, since?: string): AsyncGenerator<RunRecord> {
  const { target, sha256, querySha256 } = own;
  const sources = [...(querySha256 ? [{ querySha256 }] : []), ...(sha256 ? [{ sha256 }] : [])];
  for (const source of sources) {
    for await (const run of history.store.each({ ...source, target, since })) {
      const isRepeat = 'sha256' in source && querySha256 !== undefined && run.querySha256 === querySha256;
      if (isOtherImportOfSameWork(run, own) && !isRepeat) yield run;
    }
  }
}

/** No lock keeps two retries of one file apart, since a method's rows take none. */
export async function refuseSecondRetry(history: History, run: RunRecord, own: string): Promise<void> {
  const { tries } = await retryChainOf(history, run);
  const other = tries.find((each) => each.retryOf && each.status === 'running' && each.run !== own);
  if (other) throw new LadingError(`Run ${other.run} is retrying the same file. Wait for it to end`);
}

/** Refuses to take up a run, by way of `own`, once a later import may have run the rows that it left. */
export async function refuseSupersededRun(history: History, run: RunRecord, own: RunRecord): Promise<void> {
  const origin = await importOf(history, run);
  const work = { ...origin, methods: own.methods, querySha256: origin.querySha256 ?? own.querySha256 };
  for await (const later of sameWorkImports(history, work, origin.run)) {
    if (areSiblings(later, origin)) continue;
    const { tries } = await retryChainOf(history, later);
    if (tries.some((each) => isWriting(each) || hasCalledMethods(each)))
      throw new LadingError(
        `Run ${later.run} has since called the same methods for the same source, so these rows could be run twice. See it with "lading show ${later.run} --rows". To run a row all the same: lading retry ${run.run} --lines N --force`,
      );
  }
}

/** Refuses a source whose methods a run has begun to call and not finished, since its first rows would be run twice. */
export async function refuseRepeatedCalls(history: History, own: RunRecord): Promise<void> {
  const isRival = (run: RunRecord) =>
    isOtherImportOfSameWork(run, own) && (own.queue === undefined || !areSiblings(run, own));
  for (const busy of await history.store.find({ unsettled: true })) {
    if (busy.target === own.target && isWriting(busy) && isRival(await importOf(history, busy)))
      throw new LadingError(
        `Run ${busy.run} is at work on the same rows. Wait for it, or add --force to run them twice`,
      );
  }
  // An import that was forced takes the place of those before it.
  let last: RunRecord[] = [];
  for await (const run of sameWorkImports(history, own)) {
    if (!isRival(run) || !(await retryChainOf(history, run)).tries.some(hasCalledMethods)) continue;
    last = run.parent === undefined ? [run] : await history.store.find({ parent: run.parent });
    break;
  }
  for (const run of last.filter((each) => each.target === own.target && isRival(each))) {
    if (run.status !== 'interrupted' && run.status !== 'error') continue;
    const { tries } = await retryChainOf(history, run);
    if (!run.purged && !run.isStranded && run.manifest) await refuseUnfinishedRows(history, run);
    if (run.status === 'interrupted' && !tries.some(({ retryOf, manifest }) => retryOf && manifest))
      throw new LadingError(
        `Run ${run.run} was interrupted after it had run some or all of the same rows. If they are due, ${FORCE}`,
      );
  }
}

async function refuseUnfinishedRows(history: History, run: RunRecord): Promise<void> {
  const [left, { attempts, unsure }] = [[...(await stillFailed(history, run))], await RowAttempts.of(history, run)];
  const failures = await failuresOf(history.folderOf(run.run));
  if (left.some((line) => failures.get(line)?.error?.code === 'row_not_run' && !attempts.has(line)))
    throw new LadingError(
      `Run ${run.run} stopped part of the way through the same rows. Finish it with "lading retry ${run.run}", or ${FORCE}`,
    );
  const unknown = left.find((line) => unsure.has(line));
  if (unknown !== undefined)
    throw new LadingError(
      `Run ${run.run} ran the same rows, and the effect of line ${unknown} is unknown. Once you have looked, run that row with "lading retry ${run.run} --lines ${unknown} --force", or ${FORCE}`,
    );
}
