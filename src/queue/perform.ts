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

/** A file that kills its worker must not go on killing workers, or hold up its lane for good. */
const MOST_SETBACKS = 6;

const NOT_HERE =
  'The files of the run are not on the machine of the worker that took it. Set "storage" in lading.yaml, so that workers share them, and import it again';

async function importQueued(history: History, { run: id, file, purged }: RunRecord, watch: Watch): Promise<Problem[]> {
  const { workspace } = history;
  const folder = history.folderOf(id);
  const order = await openOrder(workspace, folder);
  if (!order) return [{ message: purged ? 'The run was purged before a worker did it' : NOT_HERE }];
  const input = existsSync(folder.storedFile) ? await Input.open(folder.storedFile, undefined, file) : undefined;
  const options = { ...order.options, workspace: workspace.folder, ...watch };
  const run = new Run('import', input, options, { id, template: order.template });
  return (await run.execute().finally(() => input?.close())).errors;
}

/** A step may have sent what must not be sent twice, so a pipeline starts again only if none of its imports had written. */
async function canRestart(history: History, run: RunRecord): Promise<boolean> {
  return !(await partsOf(history, run)).some((part) => hasLanded(part) || part.pending || part.status === 'running');
}

async function carryOut(history: History, { work }: Job, run: RunRecord, watch: Watch): Promise<Problem[]> {
  const options = { workspace: history.workspace.folder, ...watch };
  if (work.kind === 'pipeline') {
    if (!(await canRestart(history, run))) return [];
    return (await runPipeline(work.pipeline, { ...options, input: work.input, id: run.run })).errors;
  }
  if (keepsPart(run)) return run.isStranded ? [] : (await retry(run.run, options)).errors;
  await pull(history.workspace, run.run);
  return importQueued(history, run, watch);
}

const isOpen = ({ status }: RunRecord) => status === 'queued' || status === 'interrupted';

async function takeTurn(history: History, job: Job, watch: Watch): Promise<RunRecord> {
  let run = await settled(history, await ensureRecord(history, job));
  const isUnknown = () => run.status === 'running' || run.pending !== undefined;
  if (!isUnknown() && isOpen(run) && job.cancelledBy === undefined && job.setbacks <= MOST_SETBACKS) {
    const errors = await carryOut(history, job, run, watch);
    const { owner } = run;
    run = await history.find(job.id);
    // It was stopped before it could take its record over.
    if (errors.length > 0 && isOpen(run) && isSameProcess(run.owner, owner) && !keepsPart(run))
      run = await giveUp(history, job.id, errors);
  }
  if (isUnknown()) throw new Stop('Whether its commit succeeded is not known yet');
  const user = (await new Jobs(history).find(job.id))?.cancelledBy;
  if (user !== undefined) return giveUp(history, job.id, [{ message: cancelledBy(user) }]);
  if (!isOpen(run) || keepsPart(run)) return run;
  throw new Stop('Its process ended before it did, perhaps for want of memory');
}

/** Gives the run once its job is done. If it throws, the job is to have another turn. */
export async function perform(job: Job, watch: Watch): Promise<RunSummary> {
  const history = await History.open(await Workspace.open());
  try {
    return summaryOf(await takeTurn(history, job, watch));
  } catch (error) {
    if (job.setbacks < MOST_SETBACKS) throw error;
    const message = `The run was given up after ${MOST_SETBACKS + 1} tries. ${redact(messageOf(error))}. Mend that, and import it again`;
    return summaryOf(await giveUp(history, job.id, [{ message }]));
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
