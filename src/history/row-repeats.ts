// Keeps a run in rows mode from calling methods for rows that another run has called them for.

import { Stop } from '../problems.js';
import { familyOf } from './family.js';
import type { History } from './history.js';
import { failuresOf } from './outcomes.js';
import { originOf, type RunRecord } from './record.js';
import { NOT_RUN } from './row-settling.js';
import { Tries } from './row-tries.js';
import { stillFailed } from './still-failed.js';

const FORCE = 'add --force to run them all again';

/** A query is the same source whatever rows it gives now. */
const isSameWork = (a: RunRecord, b: RunRecord) =>
  a.template === b.template &&
  a.methods?.join() === b.methods?.join() &&
  (a.sha256 === b.sha256 || (a.querySha256 !== undefined && a.querySha256 === b.querySha256));

/** The parts of one run have other rows, or repeat them on purpose. */
const areSiblings = (a: RunRecord, b: RunRecord) => a.parent !== undefined && a.parent === b.parent;

const isAtWork = ({ status, manifest }: RunRecord) => status === 'running' && manifest !== undefined;

/** What a method did, or may have done, is an obstacle to an undo. */
const hasActed = ({ manifest, isStranded }: RunRecord) => manifest?.obstacle !== undefined || isStranded;

/** The other imports among `runs` that do the same work, each with its `tries`: itself and its retries. */
const twinsOf = (own: RunRecord, runs: RunRecord[]) =>
  runs
    .filter((run) => !run.retryOf && run.run !== own.run && isSameWork(run, own))
    .map((run) => ({
      run,
      get tries() {
        return runs.filter((each) => originOf(each) === run.run);
      },
    }));

/** No lock keeps two retries of one file apart, since a method's rows take none. */
export async function refuseSecondRetry(history: History, run: RunRecord, own: string): Promise<void> {
  const { origin, since } = await familyOf(history, run);
  const other = since.find((each) => each.retryOf === origin.run && each.status === 'running' && each.run !== own);
  if (other) throw new Stop(`Run ${other.run} is retrying the same file. Wait for it to end`);
}

/** Refuses to take up a run, by way of `own`, once a later import may have run the rows that it left. */
export async function refuseOvertaken(history: History, run: RunRecord, own: RunRecord): Promise<void> {
  const { origin, since } = await familyOf(history, run);
  const work = { ...origin, methods: own.methods, querySha256: origin.querySha256 ?? own.querySha256 };
  const later = twinsOf(work, since).find(
    (twin) => !areSiblings(twin.run, origin) && twin.tries.some((each) => isAtWork(each) || hasActed(each)),
  );
  if (later)
    throw new Stop(
      `Run ${later.run.run} has since called the same methods for the same source, so these rows could be run twice. See it with "lading show ${later.run.run} --rows". To run a row all the same: lading retry ${run.run} --lines N --force`,
    );
}

/** Refuses a source whose methods a run has begun to call and not finished, since its first rows would be run twice. */
export async function refuseFreshStart(history: History, own: RunRecord): Promise<void> {
  const runs = await history.store.find({ target: own.target });
  const twins = twinsOf(own, runs).filter(({ run }) => own.queue === undefined || !areSiblings(run, own));
  const busy = runs.find((each) => isAtWork(each) && twins.some(({ run }) => run.run === originOf(each)));
  if (busy)
    throw new Stop(`Run ${busy.run} is at work on the same rows. Wait for it, or add --force to run them twice`);
  // An import that was forced takes the place of those before it.
  const last = twins.find(({ tries }) => tries.some(hasActed))?.run;
  for (const twin of last ? twins.filter(({ run }) => run === last || areSiblings(run, last)) : []) {
    const { run, tries } = twin;
    if (run.status !== 'interrupted' && run.status !== 'error') continue;
    if (!run.purged && !run.isStranded && run.manifest) await refuseLeftovers(history, run);
    if (run.status === 'interrupted' && !tries.some(({ retryOf, manifest }) => retryOf && manifest))
      throw new Stop(
        `Run ${run.run} was interrupted after it had run some or all of the same rows. If they are due, ${FORCE}`,
      );
  }
}

async function refuseLeftovers(history: History, run: RunRecord): Promise<void> {
  const [left, { attempts, unsure }] = [[...(await stillFailed(history, run))], await Tries.of(history, run)];
  const failures = await failuresOf(history.folderOf(run.run));
  if (left.some((line) => failures.get(line)?.error?.message === NOT_RUN && !attempts.has(line)))
    throw new Stop(
      `Run ${run.run} stopped part of the way through the same rows. Finish it with "lading retry ${run.run}", or ${FORCE}`,
    );
  const unknown = left.find((line) => unsure.has(line));
  if (unknown !== undefined)
    throw new Stop(
      `Run ${run.run} ran the same rows, and the effect of line ${unknown} is unknown. Once you have looked, run that row with "lading retry ${run.run} --lines ${unknown} --force", or ${FORCE}`,
    );
}
