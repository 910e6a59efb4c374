// One turn of a job, in a runner. A job can have several turns, so it starts from what the history knows.
import { existsSync } from 'node:fs';
import { Workspace } from '../../config/workspace.js';
import { type Issue, isRetryable, LadingError, messageOf } from '../../core/errors.js';
import { redact } from '../../core/secrets.js';
import { downloadFolder } from '../../history/files/bucket.js';
import { History } from '../../history/history.js';
import { isSameProcess } from '../../history/owner.js';
import { type RunRecord, type RunSummary, summaryOf } from '../../history/record.js';
import { withRun } from '../../run/commands/with-history.js';
import { Input } from '../../sources/input/input.js';
import { executeRetry, executeRun } from '../imports.js';
import { runPipeline } from '../pipelines/index.js';
import type { CallContext } from '../processes/runner-process.js';
import { type Job, JobStore } from './jobs.js';
import { cancelledBy, ensureRecord, failRun, keepsPartialWrites, recoverRun } from './records.js';
import {
  canRestart,
  errorsOf,
  hasRowsLeft,
  isPatient,
  obstaclesOf,
  prepareTry,
  type Stall,
  stallAfter,
  waitingOf,
} from './retry-policy.js';
import { combineShares, queueShares, splitIntoShares } from './shares.js';
import { openOrder } from './snapshot.js';

/** A file that kills its worker must not go on killing workers, or hold up its lane for good. */
const MOST_SETBACKS = 6;

const NOT_HERE =
  'The files of the run are not on the machine of the worker that took it. Set "storage" in lading.yaml, so that workers share them, and import it again';

async function importQueued(
  history: History,
  job: Job,
  { run: id, file, purged }: RunRecord,
  watch: CallContext,
  previous: Issue[],
): Promise<Issue[]> {
  const { workspace } = history;
  const { work } = job;
  const share = work.kind === 'import' ? work.share : undefined;
  await downloadFolder(workspace, share?.whole ?? id);
  const folder = history.folderOf(share?.whole ?? id);
  const order = await openOrder(workspace, folder, isPatient(job) && job.stalls > 0);
  if (!order) return [{ message: purged ? 'The run was purged before a worker did it' : NOT_HERE }];
  const options = { ...order.options, workspace: workspace.folder, ...watch };
  const input = existsSync(folder.storedFile) ? await Input.open(folder.storedFile, undefined, file) : undefined;
  try {
    const { template } = order;
    if (!share && template && (template.value.spread ?? 1) > 1)
      return await splitIntoShares(history, id, input, options, template);
    const part = share && { parent: share.whole, lines: { has: (line: number) => line % share.of === share.index } };
    return (await executeRun('import', input, options, { id, template, ...part, ...waitingOf(job, previous) })).errors;
  } finally {
    await input?.close();
  }
}

async function carryOut(
  history: History,
  job: Job,
  run: RunRecord,
  watch: CallContext,
  previous: Issue[],
): Promise<Issue[]> {
  const { work } = job;
  const options = { workspace: history.workspace.folder, ...watch };
  if (work.kind === 'pipeline') {
    if (!(await canRestart(history, run))) return [];
    return (await runPipeline(work.pipeline, { ...options, input: work.input, id: run.run })).errors;
  }
  if (run.isStranded) return [];
  // A run in rows mode goes on under its own id, from its log. A service's has only a retry.
  if (keepsPartialWrites(run) ? run.mode !== 'rows' : hasRowsLeft(job, run, previous)) {
    const { skipsOnFailure } = waitingOf(job, previous);
    return (await executeRetry(run.run, options, { skipsOnFailure })).errors;
  }
  if (keepsPartialWrites(run)) await downloadFolder(history.workspace, run.run);
  return importQueued(history, job, run, watch, previous);
}

const isOpen = ({ status }: RunRecord) => status === 'queued' || status === 'interrupted';

async function takeTurn(history: History, job: Job, watch: CallContext): Promise<RunRecord | Stall | undefined> {
  const found = await recoverRun(history, await ensureRecord(history, job));
  const previous = await errorsOf(history, found);
  const prepared = await prepareTry(history, job, found, previous);
  if ('stalledBy' in prepared) return prepared;
  let run = prepared;
  const isUnknown = () => run.status === 'running' || run.pending !== undefined;
  const hasWork = !run.shares && !isUnknown() && (isOpen(run) || hasRowsLeft(job, run, previous));
  if (hasWork && job.cancelledBy === undefined && job.setbacks <= MOST_SETBACKS) {
    const errors = await carryOut(history, job, run, watch, previous);
    const { owner } = run;
    run = await history.find(job.id);
    const stall = watch.signal?.aborted ? undefined : await stallAfter(history, job, run, errors);
    if (stall) return stall;
    // It was stopped before it could take its record over.
    if (errors.length > 0 && isOpen(run) && isSameProcess(run.owner, owner) && !keepsPartialWrites(run))
      run = await failRun(history, job.id, errors);
  }
  if (isUnknown()) {
    // Later runs must not pass one that may have to start again, so it waits for as long as its target is down.
    const outage = run.pending ? await obstaclesOf(history, job, run) : [];
    throw new LadingError(isRetryable(outage) ? outage : 'Whether its commit succeeded is not known yet');
  }
  const user = (await new JobStore(history).find(job.id))?.cancelledBy;
  const causes = user === undefined ? [] : [{ message: cancelledBy(user) }];
  if (run.shares && isOpen(run))
    return user === undefined && (await queueShares(history, job, run))
      ? undefined
      : combineShares(history, run, causes);
  if (user !== undefined) return failRun(history, job.id, causes);
  if (!isOpen(run) || keepsPartialWrites(run)) return run;
  throw new LadingError('Its process ended before it did, perhaps for want of memory');
}

/** Gives the run once its job is done, and nothing if it waits for its shares. If it throws, the job is to have another turn. */
export async function perform(job: Job, watch: CallContext): Promise<RunSummary | Stall | undefined> {
  const history = await History.open(await Workspace.open());
  try {
    const run = await takeTurn(history, job, watch);
    return !run || 'stalledBy' in run ? run : summaryOf(run);
  } catch (error) {
    if (job.setbacks < MOST_SETBACKS || (error instanceof LadingError && isRetryable(error.issues))) throw error;
    const message = `The run was given up after ${MOST_SETBACKS + 1} tries. ${redact(messageOf(error))}. Fix that, and run: lading retry ${job.id}`;
    const run = await history.find(job.id);
    return summaryOf(
      await (run.shares ? combineShares(history, run, [{ message }]) : failRun(history, job.id, [{ message }])),
    );
  } finally {
    await history.close();
  }
}

/** For a job whose runner was killed: settles its run on the machine that has its journal, and shows it as waiting again. */
export function putBack(id: string): Promise<void> {
  return withRun(id, {}, async (history) => {
    await history.store.change(id, (run) =>
      run.status === 'interrupted' && !run.pending && !keepsPartialWrites(run) ? { status: 'queued' } : {},
    );
  });
}
