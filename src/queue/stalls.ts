// A watch's file has nobody to send it again. So its job outlasts a fault that is not the file's, and holds its lane.
import type { History } from '../history/history.js';
import type { RunRecord } from '../history/record.js';
import { pull } from '../history/storage.js';
import { obstaclesTo } from '../imports/obstacles.js';
import { isRetryable, type Problem, Stop } from '../problems.js';
import { redact } from '../workspace/secrets.js';
import type { Job } from './jobs.js';
import { openOrder } from './order.js';
import { wroteNothing } from './records.js';

/** Why a job has to wait. */
export interface Stall {
  stalledBy: string;
}

const canGoAgain = ({ work, cancelledBy }: Job, run: RunRecord) =>
  work.kind === 'import' &&
  work.isPatient === true &&
  cancelledBy === undefined &&
  run.status === 'error' &&
  !run.purged &&
  wroteNothing(run);

/** `errors` are those of a try that has just ended. */
export async function stallOf(
  history: History,
  job: Job,
  run: RunRecord,
  errors: Problem[] = [],
): Promise<Stall | undefined> {
  if (!canGoAgain(job, run)) return undefined;
  const { workspace } = history;
  const obstacles = async () => {
    await pull(workspace, run.run);
    const order = await openOrder(workspace, history.folderOf(run.run), true);
    const template = order?.template ?? order?.options.template;
    return order && template ? obstaclesTo(workspace, template, order.options) : [];
  };
  const [cause] = isRetryable(errors)
    ? errors
    : await obstacles().catch((error: unknown) => (error instanceof Stop ? error.problems : Promise.reject(error)));
  return cause && { stalledBy: redact(cause.message) };
}

/** A run that wrote nothing is safe to make again, under its id. */
export async function reopened(history: History, job: Job, run: RunRecord): Promise<RunRecord> {
  if (!canGoAgain(job, run)) return run;
  return history.store.change(run.run, (now) => (canGoAgain(job, now) ? { status: 'queued', ended: undefined } : {}));
}
