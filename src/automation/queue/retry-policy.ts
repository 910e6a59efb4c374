// Decides whether a job that failed waits and is tried again. It keeps its place in the queue meanwhile.

import { type Issue, isExternalFault, isRetryable, LadingError } from '../../core/errors.js';
import { redact } from '../../core/secrets.js';
import { downloadFolder } from '../../history/files/bucket.js';
import type { History } from '../../history/history.js';
import { childRunsOf } from '../../history/parent-runs.js';
import { hasLanded, type RunDetails, type RunRecord } from '../../history/record.js';
import type { RunContext } from '../../run/context.js';
import { templateForTable } from '../../run/prepare/setup.js';
import { findSetupErrors } from '../../run/prepare/setup-errors.js';
import type { Job } from './jobs.js';
import { wroteNothing } from './records.js';
import { openOrder } from './snapshot.js';

/** After this many waits, about four minutes, an outage is no longer a short one, and `onFailure` tells of it. */
const STALLS_BEFORE_ALERT = 7;

/** Why a job has to wait. */
export interface Stall {
  stalledBy: string;
  /** Somebody must fix the cause. */
  isLasting?: boolean;
}

/** A watch's file has nobody to send it again, so it also waits for faults that somebody must fix. */
export const isPatient = ({ work }: Job) => work.kind === 'import' && work.isPatient === true;

const waitsAfter = (job: Job, errors: Issue[]) => (isPatient(job) ? isExternalFault : isRetryable)(errors);

const isLasting = (errors: Issue[]) => errors.length > 0 && !isRetryable(errors);

/** The errors of a run's latest try. */
export async function errorsOf(history: History, { run }: RunRecord): Promise<Issue[]> {
  return (await history.folderOf(run).load<RunDetails>('details'))?.errors ?? [];
}

/** Keeps a run `queued` while its job waits, and starts `onFailure` once for the wait. `previous` are the last try's errors. */
export function waitingOf(job: Job, previous: Issue[]): Pick<RunContext, 'staysQueued' | 'skipsOnFailure'> {
  return {
    staysQueued: (errors) => waitsAfter(job, errors),
    skipsOnFailure: (errors) =>
      waitsAfter(job, errors) && (isRetryable(errors) ? job.stalls !== STALLS_BEFORE_ALERT : isLasting(previous)),
  };
}

/** A step may have sent what must not be sent twice, so a pipeline starts again only if none of its imports had written. */
export async function canRestart(history: History, run: RunRecord): Promise<boolean> {
  return !(await childRunsOf(history, run)).some(
    (part) => hasLanded(part) || part.pending || part.status === 'running',
  );
}

/** Whether a fault stopped a run after some of its rows had landed, so that a retry is to do the rest. */
export const hasRowsLeft = (job: Job, run: RunRecord, errors: Issue[]) =>
  run.manifest !== undefined && hasLanded(run) && !run.parent && !run.purged && waitsAfter(job, errors);

/** What would stop any file of the run's template now. */
export async function obstaclesOf(history: History, job: Job, { run }: RunRecord): Promise<Issue[]> {
  const { workspace } = history;
  try {
    await downloadFolder(workspace, run);
    const order = await openOrder(workspace, history.folderOf(run), isPatient(job));
    if (!order) return [];
    const { options } = order;
    const template = order.template ?? options.template ?? templateForTable(options.table ?? '', workspace);
    return await findSetupErrors(workspace, template, options);
  } catch (error) {
    if (error instanceof LadingError) return error.issues;
    throw error;
  }
}

/** Shows a run that wrote nothing as `queued` again, with the reason. */
async function requeue(history: History, { run: id }: RunRecord, errors: Issue[]): Promise<RunRecord> {
  const folder = history.folderOf(id);
  await folder.create();
  await folder.save('details', { warnings: [], errors });
  return history.store.change(id, (now) => (wroteNothing(now) ? { status: 'queued', ended: undefined } : {}));
}

function stallBy(errors: Issue[]): Stall {
  const cause = errors.find(({ retryable }) => retryable !== undefined) ?? errors[0];
  return { stalledBy: redact(cause?.message ?? ''), isLasting: isLasting(errors) };
}

const canStartAgain = async (history: History, job: Job, run: RunRecord) =>
  job.cancelledBy === undefined && !run.purged && wroteNothing(run) && (await canRestart(history, run));

/** Call it after a try that ended with `errors`. */
export async function stallAfter(
  history: History,
  job: Job,
  run: RunRecord,
  errors: Issue[],
): Promise<Stall | undefined> {
  if (errors.length === 0) return undefined;
  if (hasLanded(run)) return hasRowsLeft(job, run, errors) ? stallBy(errors) : undefined;
  if (!(await canStartAgain(history, job, run))) return undefined;
  const causes = waitsAfter(job, errors) ? errors : isPatient(job) ? await obstaclesOf(history, job, run) : [];
  if (causes.length === 0) return undefined;
  await requeue(history, run, errors);
  return stallBy(causes);
}

/** Call it before a try. Gives the run, ready for the try, or else why a try is of no use yet. */
export async function prepareTry(
  history: History,
  job: Job,
  found: RunRecord,
  previous: Issue[],
): Promise<RunRecord | Stall> {
  if (!(await canStartAgain(history, job, found))) return found;
  // Its worker may have died between the end of a try and the wait.
  const isToWait = found.status === 'error' && (isPatient(job) || isRetryable(previous));
  const run = isToWait ? await requeue(history, found, previous) : found;
  if (!isPatient(job) || previous.length === 0 || isExternalFault(previous)) return run;
  const obstacles = await obstaclesOf(history, job, run);
  return obstacles.length > 0 ? stallBy(obstacles) : run;
}
