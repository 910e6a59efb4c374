// One turn of a job, in a runner. A job can have several turns, so it starts from what the history knows.
import { existsSync } from 'node:fs';
import { History } from '../history/history.js';
import { isSameProcess } from '../history/owner.js';
import { partsOf } from '../history/parts.js';
import { hasLanded, type RunRecord, type RunSummary, summaryOf } from '../history/record.js';
import { pull } from '../history/storage.js';
import { Run } from '../imports/run.js';
import { runPipeline } from '../pipelines/index.js';
import { messageOf, type Problem, Stop } from '../problems.js';
import { retry } from '../runs/retry.js';
import { withRun } from '../runs/session.js';
import { Input } from '../sources/input.js';
import { redact } from '../workspace/secrets.js';
import { Workspace } from '../workspace/workspace.js';
import { type Job, Jobs } from './jobs.js';
import { openOrder } from './order.js';
import { cancelledBy, ensureRecord, giveUp, keepsPart, settled } from './records.js';
import type { Watch } from './runner.js';
import { divide, gather, queueShares } from './shares.js';
import { reopened, type Stall, stallOf } from './stalls.js';

/** A file that kills its worker must not go on killing workers, or hold up its lane for good. */
const MOST_SETBACKS = 6;

const NOT_HERE =
  'The files of the run are not on the machine of the worker that took it. Set "storage" in lading.yaml, so that workers share them, and import it again';

async function importQueued(
  history: History,
  { work, stalls }: Job,
  { run: id, file, purged }: RunRecord,
  watch: Watch,
): Promise<Problem[]> {
  const { workspace } = history;
  const share = work.kind === 'import' ? work.share : undefined;
  await pull(workspace, share?.whole ?? id);
  const folder = history.folderOf(share?.whole ?? id);
  const order = await openOrder(workspace, folder, stalls > 0);
  if (!order) return [{ message: purged ? 'The run was purged before a worker did it' : NOT_HERE }];
  const options = { ...order.options, workspace: workspace.folder, ...watch };
  const input = existsSync(folder.storedFile) ? await Input.open(folder.storedFile, undefined, file) : undefined;
  try {
    const { template } = order;
    if (!share && template && (template.value.spread ?? 1) > 1)
      return await divide(history, id, input, options, template);
    const part = share && { parent: share.whole, lines: { has: (line: number) => line % share.of === share.index } };
    return (await new Run('import', input, options, { id, template, ...part }).execute()).errors;
  } finally {
    await input?.close();
  }
}

/** A step may have sent what must not be sent twice, so a pipeline starts again only if none of its imports had written. */
async function canRestart(history: History, run: RunRecord): Promise<boolean> {
  return !(await partsOf(history, run)).some((part) => hasLanded(part) || part.pending || part.status === 'running');
}

async function carryOut(history: History, job: Job, run: RunRecord, watch: Watch): Promise<Problem[]> {
  const { work } = job;
  const options = { workspace: history.workspace.folder, ...watch };
  if (work.kind === 'pipeline') {
    if (!(await canRestart(history, run))) return [];
    return (await runPipeline(work.pipeline, { ...options, input: work.input, id: run.run })).errors;
  }
  if (run.isStranded) return [];
  // A run in rows mode goes on under its own id, from its log. A service's has only a retry.
  if (keepsPart(run) && run.mode !== 'rows') return (await retry(run.run, options)).errors;
  if (keepsPart(run)) await pull(history.workspace, run.run);
  return importQueued(history, job, run, watch);
}

const isOpen = ({ status }: RunRecord) => status === 'queued' || status === 'interrupted';

async function takeTurn(history: History, job: Job, watch: Watch): Promise<RunRecord | Stall | undefined> {
  let run = await settled(history, await ensureRecord(history, job));
  const lasting = await stallOf(history, job, run);
  if (lasting) return lasting;
  run = await reopened(history, job, run);
  const isUnknown = () => run.status === 'running' || run.pending !== undefined;
  if (!run.shares && !isUnknown() && isOpen(run) && job.cancelledBy === undefined && job.setbacks <= MOST_SETBACKS) {
    const errors = await carryOut(history, job, run, watch);
    const { owner } = run;
    run = await history.find(job.id);
    // It was stopped before it could take its record over.
    if (errors.length > 0 && isOpen(run) && isSameProcess(run.owner, owner) && !keepsPart(run))
      run = await giveUp(history, job.id, errors);
    const stall = watch.signal?.aborted ? undefined : await stallOf(history, job, run, errors);
    if (stall) return stall;
  }
  if (isUnknown()) throw new Stop('Whether its commit succeeded is not known yet');
  const user = (await new Jobs(history).find(job.id))?.cancelledBy;
  const causes = user === undefined ? [] : [{ message: cancelledBy(user) }];
  if (run.shares && isOpen(run))
    return user === undefined && (await queueShares(history, job, run)) ? undefined : gather(history, run, causes);
  if (user !== undefined) return giveUp(history, job.id, causes);
  if (!isOpen(run) || keepsPart(run)) return run;
  throw new Stop('Its process ended before it did, perhaps for want of memory');
}

/** Gives the run once its job is done, and nothing if it waits for its shares. If it throws, the job is to have another turn. */
export async function perform(job: Job, watch: Watch): Promise<RunSummary | Stall | undefined> {
  const history = await History.open(await Workspace.open());
  try {
    const run = await takeTurn(history, job, watch);
    return !run || 'stalledBy' in run ? run : summaryOf(run);
  } catch (error) {
    if (job.setbacks < MOST_SETBACKS) throw error;
    const message = `The run was given up after ${MOST_SETBACKS + 1} tries. ${redact(messageOf(error))}. Mend that, and import it again`;
    const run = await history.find(job.id);
    return summaryOf(await (run.shares ? gather(history, run, [{ message }]) : giveUp(history, job.id, [{ message }])));
  } finally {
    await history.close();
  }
}

/** For a job whose runner was killed: settles its run on the machine that has its journal, and shows it as waiting again. */
export function putBack(id: string): Promise<void> {
  return withRun(id, {}, async (history) => {
    await history.store.change(id, (run) =>
      run.status === 'interrupted' && !run.pending && !keepsPart(run) ? { status: 'queued' } : {},
    );
  });
}
