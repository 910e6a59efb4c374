// Takes one file in. Each step is noted before it is made, so that any watcher can go on from wherever another stopped.
import { basename } from 'node:path/posix';
import { type Issue, isExternalFault, LadingError } from '../../core/errors.js';
import { downloadFolder, eraseFromBucket, uploadFolder } from '../../history/files/bucket.js';
import { hasLanded, type RunDetails, type RunRecord } from '../../history/record.js';
import type { ImportOptions } from '../../run/options.js';
import { type ImportResult, newRunId } from '../../run/result.js';
import { Input } from '../../sources/input/input.js';
import { executeRun, retry } from '../imports.js';
import { copiesFolderOf, emitStep, type WatchContext } from './context.js';
import { resolveGrowth } from './growth.js';
import { recordFailedStart } from './record-errors.js';
import { fileBlocked, findExternalError, fitsNoTemplate, recoverPreviousRun, setupErrorsFor } from './run-outcome.js';
import type { CurrentFile } from './state.js';

/** A file that is too much for the process must not end every later watcher too. */
const MAX_DEATHS = 10;

/** With nothing in hand, any copy on this machine is of a file that another machine has finished. */
export function deleteStaleCopies({ history, watch }: WatchContext): Promise<void> {
  return history.folderOf(copiesFolderOf(watch)).erase();
}

/** Stores a file and imports it. Gives its run, or nothing if the file changed under the copy. */
export async function importNewFile(
  shift: WatchContext,
  input: Input,
  file: Pick<CurrentFile, 'name' | 'sha256' | 'version' | 'prefixes'>,
) {
  const { history, turn } = shift;
  const hand: CurrentFile = {
    ...file,
    size: input.size,
    copy: `${copiesFolderOf(shift.watch)}/${newRunId()}`,
    deaths: 0,
  };
  await turn.hold(hand);
  emitStep(shift, 'claimed', hand.name);
  const copy = history.folderOf(hand.copy);
  try {
    await copy.create();
    await copy.store(input);
  } catch (error) {
    await letGo(shift, hand).catch(() => {});
    const hasChanged = await input.checkUnchanged().then(
      () => false,
      () => true,
    );
    if (hasChanged) return undefined;
    throw error;
  }
  // If the bucket is down, the copy on this machine stays in hand: the server may not give the file again.
  await uploadFolder(history.workspace, hand.copy);
  emitStep(shift, 'stored', hand.name);
  return finishFile(shift, hand);
}

/** Brings the file in hand to an ending, and gives the run that has it. Throws `Held` if that cannot be yet. */
export async function finishFile(shift: WatchContext, before: CurrentFile): Promise<string | undefined> {
  const { history, state, turn, watch } = shift;
  const hand = { ...before };
  if (!(await hasEnded(shift, hand))) {
    await downloadFolder(history.workspace, hand.copy);
    // With no sound copy, the original is taken anew. Nothing of it has landed, and so it was not deleted.
    if ((await history.folderOf(hand.copy).storedHash()) !== hand.sha256) return letGo(shift, hand);
    if (hand.run && !hand.isQueued) await refuseObstacles(shift, hand);
    if (!hand.run && hand.prefixes?.length) {
      const input = await openCopy(shift, hand);
      Object.assign(hand, await resolveGrowth(shift, hand, input).finally(() => input.close()));
    }
    // A queue does nothing new for an id that it has, and a run that was made again needs a new one.
    const run = hand.isQueued && hand.run ? hand.run : newRunId();
    hand.isQueued ||= watch.settings.queue !== undefined;
    const { wasStopped } = hand;
    Object.assign(hand, { run, wasStopped: undefined });
    await turn.hold(hand);
    emitStep(shift, 'starting', hand.name);
    const result = await attempt(shift, hand, run, wasStopped);
    shift.emit({ type: 'run', watch: watch.name, run: { ...result, watch: watch.name, file: hand.name } });
    await refuseUnfinished(shift, hand, result);
    emitStep(shift, 'ended', hand.name);
  }
  await turn.check();
  const { run = null, size, fromLine, prefixes = [] } = hand;
  const all = size === undefined ? null : JSON.stringify([{ run, size, fromLine }, ...prefixes]);
  await state.markTaken(hand.name, { taken: hand.version, sha256: hand.sha256, run, prefixes: all });
  emitStep(shift, 'noted', hand.name);
  await letGo(shift, hand);
  return hand.run;
}

async function letGo({ history, turn }: WatchContext, { copy }: CurrentFile): Promise<undefined> {
  await eraseFromBucket(history.workspace, copy);
  await history.folderOf(copy).erase();
  await turn.hold(undefined);
}

function openCopy({ history }: WatchContext, { copy, name }: CurrentFile): Promise<Input> {
  return Input.open(history.folderOf(copy).storedFile, undefined, basename(name));
}

async function attempt(shift: WatchContext, hand: CurrentFile, id: string, wasStopped = false): Promise<ImportResult> {
  const { watch, turn, signal } = shift;
  const input = await openCopy(shift, hand);
  const options = { ...watch.importOptions, fromLine: hand.fromLine };
  if (hand.isQueued) {
    const { enqueue } = await import('../queue/enqueue.js');
    const result = await enqueue(input, options, {
      id,
      queue: watch.settings.queue,
      lane: `watch ${watch.name}`,
      isPatient: true,
    }).finally(() => input.close());
    // A queue keeps no record of a file that it has no template for.
    if (fitsNoTemplate(result))
      await recordFailedStart(shift.history, result, basename(hand.name), await openCopy(shift, hand));
    return result;
  }
  const onProgress: ImportOptions['onProgress'] = ({ phase }) => {
    if (phase !== 'committing') return;
    emitStep(shift, 'committing', hand.name);
    turn.confirm();
  };
  // `onFailure` has already told of the outage that stopped the last attempt.
  const skipsOnFailure = (errors: Issue[]) => wasStopped && isExternalFault(errors);
  return executeRun('import', input, { ...options, signal, onProgress }, { id, skipsOnFailure }).finally(() =>
    input.close(),
  );
}

/** Looks at the attempt that an earlier turn made, if it made one. */
async function hasEnded(shift: WatchContext, hand: CurrentFile): Promise<boolean> {
  const { history, state, watch } = shift;
  if (!hand.run) return false;
  if ((await state.files([hand.name])).get(hand.name)?.run === hand.run) return true;
  const run = hand.isQueued ? undefined : await recoverPreviousRun(history, hand.run);
  if (!run) return false;
  const hasDied = run.status === 'interrupted';
  if (hasDied && ++hand.deaths >= MAX_DEATHS) {
    await keepCopyWith(shift, hand, run.run);
    const message = `The process ended ${MAX_DEATHS} times while it imported ${hand.name}, so the file is passed over. Get it with: lading show ${run.run} --file OUT`;
    shift.emit({ type: 'error', watch: watch.name, problem: { message } });
    return true;
  }
  // Why a run ended as an error may be lost with its process. If it wrote nothing, it is safe to make again.
  if (!hasLanded(run)) return !hasDied && run.status !== 'error';
  const details = await history.folderOf(run.run).load<RunDetails>('details');
  // The details tell of an outage even if the watcher died before it could note that.
  if (hasDied || hand.wasStopped || (details && findExternalError({ ...details, mode: run.mode })))
    await sendRest(shift, hand, run);
  return true;
}

/** Where there is no transaction, a run that was cut off keeps what it wrote. A retry does only the rest. */
async function sendRest(
  shift: WatchContext,
  hand: CurrentFile,
  { run: id, owner, isStranded }: RunRecord,
): Promise<void> {
  const { watch, turn, signal, emit } = shift;
  if (isStranded) {
    const message = `Run ${id} was cut off on ${owner.host} with a part of ${hand.name} saved, and only that machine knows which. Finish it there with: lading retry ${id}`;
    return emit({ type: 'error', watch: watch.name, problem: { message } });
  }
  await turn.hold(hand);
  const result = await retry(id, { workspace: watch.workspace.folder, signal });
  emit({ type: 'run', watch: watch.name, run: { ...result, watch: watch.name, file: hand.name } });
  const outage = findExternalError(result);
  if (signal.aborted || outage) {
    await turn.hold({ ...hand, deaths: Math.max(hand.deaths - 1, 0) });
    throw fileBlocked(hand, outage ? [outage] : result.errors.slice(0, 1));
  }
}

async function keepCopyWith(shift: WatchContext, hand: CurrentFile, run: string): Promise<void> {
  const { history } = shift;
  await downloadFolder(history.workspace, hand.copy);
  if ((await history.folderOf(hand.copy).storedHash()) !== hand.sha256) return;
  const input = await openCopy(shift, hand);
  await history.folderOf(run).create();
  await history
    .folderOf(run)
    .store(input)
    .finally(() => input.close());
  await uploadFolder(history.workspace, run);
}

async function refuseObstacles(shift: WatchContext, hand: CurrentFile): Promise<void> {
  const input = await openCopy(shift, hand);
  const obstacles = await setupErrorsFor(shift.watch, input).finally(() => input.close());
  if (obstacles.length > 0) throw fileBlocked(hand, obstacles);
}

/** A run that failed through no fault of its file leaves the file in hand. */
async function refuseUnfinished(shift: WatchContext, hand: CurrentFile, result: ImportResult) {
  const { run, status, errors } = result;
  const outage = findExternalError(result);
  // A signal or an outage makes a run into a service fail the rows that it has not sent.
  const wasStopped = shift.signal.aborted || outage !== undefined;
  if (status !== 'error' && !(status === 'partial' && wasStopped)) return;
  const [record] = await shift.history.store.find({ id: run });
  if (!record) throw new LadingError(errors);
  if (wasStopped) await shift.turn.hold({ ...hand, wasStopped });
  if (wasStopped || record.status === 'running') throw fileBlocked(hand, outage ? [outage] : errors.slice(0, 1));
  if (hasLanded(record)) return;
  if (hand.isQueued && fitsNoTemplate({ status, errors })) return;
  if (hand.isQueued || record.pending) throw fileBlocked(hand, errors.slice(0, 1));
  await refuseObstacles(shift, hand);
}
