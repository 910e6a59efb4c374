// Puts in the history what kept a watch from its files: once when it begins, however many passes and watchers meet it.
import { basename } from 'node:path/posix';
import type { Issue } from '../../core/errors.js';
import type { History } from '../../history/history.js';
import { Recording } from '../../history/recording.js';
import { type ImportResult, stoppedResult } from '../../run/result.js';
import type { Input } from '../../sources/input/input.js';
import type { WatchContext } from './context.js';
import type { WatchEvent } from './events.js';
import type { WatchState } from './state.js';
import type { Watch } from './watch.js';

/** A folder is looked at every second, which is too often to write down. */
const NOTE_EVERY = 30_000;

/** Records a run that never began. The input, if there is one, is stored with it and closed. */
export async function recordFailedStart(
  history: History,
  { run, status, errors }: ImportResult,
  file: string,
  input?: Input,
) {
  try {
    if ((await history.store.find({ id: run })).length > 0) return;
    const recording = await Recording.begin(history, { run }, input, undefined);
    await recording.recordStop({ status, file, ended: new Date().toISOString() }, { errors, warnings: [] });
  } finally {
    await input?.close();
  }
}

/** Records a run that never began, and tells the watch's listener of it. */
export async function reportFailedStart(
  { history, watch, emit }: WatchContext,
  result: ImportResult,
  file: string,
  input?: Input,
) {
  await recordFailedStart(history, result, basename(file), input);
  emit({ type: 'run', watch: watch.name, run: { ...result, watch: watch.name, file } });
}

export async function recordPassErrors(
  watch: Watch,
  history: History,
  state: WatchState,
  { all, shown }: { all: Issue[]; shown: Issue[] },
  emit: (event: WatchEvent) => void,
): Promise<void> {
  const before = await state.readOrCreate();
  const isRecent = !watch.settings.schedule && (await state.now()) - (before.passed ?? 0) < NOTE_EVERY;
  if (isRecent && JSON.stringify(all) === JSON.stringify(before.faults)) return;
  if (!(await state.recordPass(before.faults, all))) return;
  const old = new Set([...before.faults, ...shown].map(({ message }) => message));
  const errors = all.filter(({ message }) => !old.has(message));
  if (errors.length === 0) return;
  const result = stoppedResult('error', errors);
  const file = watch.shown ?? `watch ${watch.name}`;
  await recordFailedStart(history, result, file);
  emit({ type: 'run', watch: watch.name, run: { ...result, watch: watch.name, file } });
}
