// Takes one file in. Each step is noted before it is made, so that any watcher can go on from wherever another stopped.
import { createHash } from 'node:crypto';
import { basename } from 'node:path/posix';
import type { History } from '../history/history.js';
import { hasLanded, type RunRecord } from '../history/record.js';
import { erase, pull, push } from '../history/storage.js';
import type { ImportOptions } from '../imports/options.js';
import { type ImportResult, newRunId } from '../imports/result.js';
import { Run } from '../imports/run.js';
import { isRetryable, type Problem, Stop } from '../problems.js';
import { retry } from '../runs/retry.js';
import { Input } from '../sources/input.js';
import { fitsNoTemplate, Held, obstaclesFor, settledRun } from './endings.js';
import type { Step, WatchEvent } from './events.js';
import { recordRefusal } from './faults.js';
import type { Hand, WatchState } from './state.js';
import type { Turn } from './turn.js';
import type { Watch } from './watch.js';

/** A file that is too much for the process must not end every later watcher too. */
const MAX_DEATHS = 10;

export interface Shift {
  watch: Watch;
  history: History;
  state: WatchState;
  turn: Turn;
  signal: AbortSignal;
  emit(event: WatchEvent): void;
}

export function step({ watch, emit }: Shift, made: Step, file: string): void {
  emit({ type: 'step', watch: watch.name, step: made, file });
}

const copiesOf = ({ name }: Watch) => `watch-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`;

/** With nothing in hand, any copy on this machine is of a file that another machine has finished. */
export function sweepCopies({ history, watch }: Shift): Promise<void> {
  return history.folderOf(copiesOf(watch)).erase();
}

/** Stores a file and imports it. Gives its run, or nothing if the file changed under the copy. */
export async function takeIn(shift: Shift, input: Input, file: Pick<Hand, 'name' | 'sha256' | 'version'>) {
  const { history, turn } = shift;
  const hand: Hand = { ...file, copy: `${copiesOf(shift.watch)}/${newRunId()}`, deaths: 0 };
  await turn.hold(hand);
  step(shift, 'claimed', hand.name);
  const copy = history.folderOf(hand.copy);
  try {
    await copy.create();
    await copy.store(input);
    await push(history.workspace, hand.copy);
  } catch (error) {
    await letGo(shift, hand).catch(() => {});
    const hasChanged = await input.refuseChange().then(
      () => false,
      () => true,
    );
    if (hasChanged) return undefined;
    throw error;
  }
  step(shift, 'stored', hand.name);
  return finish(shift, hand);
}

/** Brings the file in hand to an ending, and gives the run that has it. Throws `Held` if that cannot be yet. */
export async function finish(shift: Shift, before: Hand): Promise<string | undefined> {
  const { history, state, turn, watch } = shift;
  const hand = { ...before };
  if (!(await hasEnded(shift, hand))) {
    await pull(history.workspace, hand.copy);
    // With no sound copy, the original is taken anew. Nothing of it has landed, and so it was not deleted.
    if ((await history.folderOf(hand.copy).storedHash()) !== hand.sha256) return letGo(shift, hand);
    if (hand.run && !hand.isQueued) await refuseObstacles(shift, hand);
    // A queue does nothing new for an id that it has, and a run that was made again needs a new one.
    const run = hand.isQueued && hand.run ? hand.run : newRunId();
    hand.isQueued ||= watch.settings.queue !== undefined;
    Object.assign(hand, { run, wasStopped: undefined });
    await turn.hold(hand);
    step(shift, 'starting', hand.name);
    const result = await attempt(shift, hand, run);
    shift.emit({ type: 'run', watch: watch.name, run: { ...result, watch: watch.name, file: hand.name } });
    await refuseUnfinished(shift, hand, result);
    step(shift, 'ended', hand.name);
  }
  await turn.check();
  await state.took(hand.name, { taken: hand.version, sha256: hand.sha256, run: hand.run ?? null });
  step(shift, 'noted', hand.name);
  await letGo(shift, hand);
  return hand.run;
}

async function letGo({ history, turn }: Shift, { copy }: Hand): Promise<undefined> {
  await erase(history.workspace, copy);
  await history.folderOf(copy).erase();
  await turn.hold(undefined);
}

function openCopy({ history }: Shift, { copy, name }: Hand): Promise<Input> {
  return Input.open(history.folderOf(copy).storedFile, undefined, basename(name));
}

async function attempt(shift: Shift, hand: Hand, id: string): Promise<ImportResult> {
  const { watch, turn, signal } = shift;
  const input = await openCopy(shift, hand);
  if (hand.isQueued) {
    const { enqueue } = await import('../queue/enqueue.js');
    const result = await enqueue(input, watch.importOptions, {
      id,
      queue: watch.settings.queue,
      lane: `watch ${watch.name}`,
      isPatient: true,
    }).finally(() => input.close());
    // A queue keeps no record of a file that it has no template for.
    if (fitsNoTemplate(result))
      await recordRefusal(shift.history, result, basename(hand.name), await openCopy(shift, hand));
    return result;
  }
  const onProgress: ImportOptions['onProgress'] = ({ phase }) => {
    if (phase !== 'committing') return;
    step(shift, 'committing', hand.name);
    turn.confirm();
  };
  return new Run('import', input, { ...watch.importOptions, signal, onProgress }, { id })
    .execute()
    .finally(() => input.close());
}

/** Looks at the attempt that an earlier turn made, if it made one. */
async function hasEnded(shift: Shift, hand: Hand): Promise<boolean> {
  const { history, state, watch } = shift;
  if (!hand.run) return false;
  if ((await state.known([hand.name])).get(hand.name)?.run === hand.run) return true;
  const run = hand.isQueued ? undefined : await settledRun(history, hand.run);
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
  if (hasDied || (hand.wasStopped && run.status !== 'undone')) await sendRest(shift, hand, run);
  return true;
}

/** Where there is no transaction, a run that was cut off keeps what it wrote. A retry does only the rest. */
async function sendRest(shift: Shift, hand: Hand, { run: id, owner, isStranded }: RunRecord): Promise<void> {
  const { watch, turn, signal, emit } = shift;
  if (isStranded) {
    const message = `Run ${id} was cut off on ${owner.host} with a part of ${hand.name} saved, and only that machine knows which. Finish it there with: lading retry ${id}`;
    return emit({ type: 'error', watch: watch.name, problem: { message } });
  }
  await turn.hold(hand);
  const result = await retry(id, { workspace: watch.workspace.folder, signal });
  emit({ type: 'run', watch: watch.name, run: { ...result, watch: watch.name, file: hand.name } });
  if (signal.aborted || (result.status === 'error' && isRetryable(result.errors))) {
    await turn.hold({ ...hand, deaths: Math.max(hand.deaths - 1, 0) });
    throw held(hand, result.errors.slice(0, 1));
  }
}

async function keepCopyWith(shift: Shift, hand: Hand, run: string): Promise<void> {
  const { history } = shift;
  await pull(history.workspace, hand.copy);
  if ((await history.folderOf(hand.copy).storedHash()) !== hand.sha256) return;
  const input = await openCopy(shift, hand);
  await history.folderOf(run).create();
  await history
    .folderOf(run)
    .store(input)
    .finally(() => input.close());
  await push(history.workspace, run);
}

function held({ name }: Hand, causes: Problem[]): Held {
  return new Held([...causes, { message: `${name} is tried again at the next pass, and later files wait for it` }]);
}

async function refuseObstacles(shift: Shift, hand: Hand): Promise<void> {
  const input = await openCopy(shift, hand);
  const obstacles = await obstaclesFor(shift.watch, input).finally(() => input.close());
  if (obstacles.length > 0) throw held(hand, obstacles);
}

/** A run that failed through no fault of its file leaves the file in hand. */
async function refuseUnfinished(shift: Shift, hand: Hand, { run, status, errors }: ImportResult) {
  // A signal makes a run into a service fail the rows that it has not sent.
  if (status !== 'error' && !(status === 'partial' && shift.signal.aborted)) return;
  const [record] = await shift.history.store.find({ id: run });
  if (!record) throw new Stop(errors);
  if (shift.signal.aborted) await shift.turn.hold({ ...hand, wasStopped: true });
  if (shift.signal.aborted || record.status === 'running') throw held(hand, errors.slice(0, 1));
  if (hasLanded(record)) return;
  if (hand.isQueued && fitsNoTemplate({ status, errors })) return;
  if (hand.isQueued || record.pending || isRetryable(errors)) throw held(hand, errors.slice(0, 1));
  await refuseObstacles(shift, hand);
}
