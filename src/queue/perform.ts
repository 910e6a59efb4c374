// One turn of a job, in a runner. A job can have several turns, so it starts from what the history knows.
import { existsSync } from 'node:fs';
import { History } from '../history/history.js';
import { type RunRecord, type RunSummary, summaryOf } from '../history/record.js';
import { pull } from '../history/storage.js';
import { Run } from '../imports/run.js';
import { runPipeline } from '../pipelines/index.js';
import { messageOf, Stop } from '../problems.js';
import { retry } from '../runs/retry.js';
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

async function importQueued(history: History, { run: id, file }: RunRecord, watch: Watch): Promise<void> {
  const { workspace } = history;
  const folder = history.folderOf(id);
  const order = await openOrder(workspace, folder);
  if (!order) return void (await giveUp(history, id, NOT_HERE));
  const input = existsSync(folder.storedFile) ? await Input.open(folder.storedFile, undefined, file) : undefined;
  const options = { ...order.options, workspace: workspace.folder, ...watch };
  const { status, errors } = await new Run('import', input, options, { id, template: order.template }).execute();
  // It was stopped before it could take the record over.
  if ((await history.find(id)).status === 'queued' && status === 'error')
    await giveUp(history, id, errors.map(({ message }) => message).join('\n'));
}

async function carryOut(history: History, { work }: Job, run: RunRecord, watch: Watch): Promise<void> {
  const options = { workspace: history.workspace.folder, ...watch };
  if (work.kind === 'pipeline') {
    // Its steps may have sent what must not be sent twice, so one that was cut off is left to a person.
    if (run.status === 'queued') await runPipeline(work.pipeline, { ...options, input: work.input, id: run.run });
    return;
  }
  await pull(history.workspace, run.run);
  await (keepsPart(run) ? retry(run.run, options) : importQueued(history, run, watch));
}

const isOpen = ({ status }: RunRecord) => status === 'queued' || status === 'interrupted';

async function takeTurn(history: History, job: Job, watch: Watch): Promise<RunRecord> {
  let run = await settled(history, await ensureRecord(history, job));
  const isUnknown = () => run.status === 'running' || run.pending !== undefined;
  if (!isUnknown() && isOpen(run) && job.cancelledBy === undefined && job.setbacks <= MOST_SETBACKS) {
    await carryOut(history, job, run, watch);
    run = await history.find(job.id);
  }
  if (isUnknown()) throw new Stop('Whether its commit succeeded is not known yet');
  const user = (await new Jobs(history).find(job.id))?.cancelledBy;
  if (user !== undefined) return giveUp(history, job.id, cancelledBy(user));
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
    return summaryOf(await giveUp(history, job.id, message));
  } finally {
    await history.close();
  }
}
