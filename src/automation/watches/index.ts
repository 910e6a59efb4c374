import { setMaxListeners } from 'node:events';
import { Workspace } from '../../config/workspace.js';
import { type Issue, LadingError } from '../../core/errors.js';
import { History } from '../../history/history.js';
import type { RunSummary } from '../../history/record.js';
import { type Refused, toRefused } from '../../run/commands/with-history.js';
import { watchContinuously } from './continuous.js';
import type { PassResult, WatchEvent } from './events.js';
import { Pass } from './pass.js';
import { WatchState } from './state.js';
import { isHeld } from './turn.js';
import { Watch } from './watch.js';

export type { PassResult, WatchEvent, WatchedRun } from './events.js';

export interface WatchOptions {
  /** The folder with `lading.yaml`. Default: the current one. */
  workspace?: string;
  /** Stops the watching. A file whose import it breaks off is imported by the next pass. */
  signal?: AbortSignal;
  onEvent?(event: WatchEvent): void;
}

export interface WatchSummary {
  name: string;
  description?: string;
  /** With no secret. It is missing if the setting is at fault. */
  from?: string;
  template?: string;
  transfer: 'copy' | 'move';
  schedule?: string;
  queue?: string;
  /** `failing` if the last pass met a fault, which `errors` has. */
  state: 'idle' | 'working' | 'failing';
  /** The file that is on its way in. */
  file?: string;
  /** Instants in ISO form. The last may lag by 30 seconds, and the next supposes that a watcher is running. */
  lastPass?: string;
  nextPass?: string;
  lastRun?: RunSummary;
  errors: Issue[];
}

export const NO_WATCHES = new LadingError('There is nothing to watch. Add a watch under "watches" in lading.yaml');

const LANDED = ['completed', 'queued'];

/** Makes one pass of a watch, or of each. It does not reject, and one watch's fault does not stop the others. */
export async function watchOnce(name?: string, options: WatchOptions = {}): Promise<PassResult> {
  const { signal = new AbortController().signal, onEvent } = options;
  const result: PassResult = { status: 'completed', runs: [], errors: [], warnings: [] };
  const emit = (event: WatchEvent) => {
    if (event.type === 'run') result.runs.push(event.run);
    if (event.type === 'error' || event.type === 'warning')
      result[`${event.type}s`].push({ ...event.problem, watch: event.watch });
    onEvent?.(event);
  };
  let history: History | undefined;
  try {
    const workspace = await Workspace.open(options.workspace);
    const watches = Watch.named(workspace, name);
    if (watches.length === 0) throw NO_WATCHES;
    history = await History.open(workspace);
    for (const watch of watches) {
      if (signal.aborted) break;
      const pass = new Pass(watch, history, { signal, emit });
      for (const problem of await pass.execute()) emit({ type: 'error', watch: watch.name, problem });
      for (const problem of pass.warnings) emit({ type: 'warning', watch: watch.name, problem });
    }
    if (signal.aborted) result.errors.push({ message: 'The pass was interrupted. The next one goes on from there' });
    const hasFailed = result.errors.length > 0 || result.runs.some(({ status }) => !LANDED.includes(status));
    return { ...result, status: hasFailed ? 'partial' : 'completed' };
  } catch (error) {
    return { ...result, ...toRefused(error) };
  } finally {
    await history?.close();
  }
}

/**
 * Watches until the signal aborts, and ends at once if there is no watch. It rejects only if it cannot begin: later
 * faults are events, and are tried again. The settings are read once.
 */
export async function keepWatching(name: string | undefined, options: WatchOptions & { signal: AbortSignal }) {
  const { onEvent = () => {} } = options;
  const workspace = await Workspace.open(options.workspace);
  const watches = Watch.named(workspace, name);
  if (watches.length === 0) return;
  const history = await History.open(workspace);
  const signal = AbortSignal.any([options.signal]);
  setMaxListeners(0, signal);
  await Promise.all(watches.map((watch) => watchContinuously(watch, history, signal, onEvent))).finally(() =>
    history.close(),
  );
}

async function summaryOf(watch: Watch, history: History | undefined): Promise<WatchSummary> {
  const { description, template, transfer = 'copy', schedule, queue } = watch.settings;
  const state = history && new WatchState(history, watch.name);
  const row = await state?.read();
  const isWorking = state && row && isHeld(row, await state.now());
  const errors = row?.faults ?? [];
  const instant = (time?: number | null) => (time && Number.isFinite(time) ? new Date(time).toISOString() : undefined);
  return {
    ...{ name: watch.name, description, from: watch.shown, template, transfer, schedule, queue },
    state: errors.length > 0 ? 'failing' : isWorking ? 'working' : 'idle',
    file: row?.hand?.name,
    lastRun: await state?.lastRun(),
    lastPass: instant(row?.passed),
    nextPass: instant(Math.max(watch.nextPass(row?.passed ?? (schedule ? Date.now() : 0)), Date.now())),
    errors,
  };
}

/** Every watch, and how it stands. It does not reject. */
export async function listWatches(
  options: Pick<WatchOptions, 'workspace'> & { name?: string } = {},
): Promise<{ watches: WatchSummary[] } | Refused> {
  let history: History | undefined;
  try {
    const workspace = await Workspace.open(options.workspace);
    history = await History.openIfAny(workspace);
    return {
      watches: await Promise.all(Watch.named(workspace, options.name).map((watch) => summaryOf(watch, history))),
    };
  } catch (error) {
    return toRefused(error);
  } finally {
    await history?.close();
  }
}
