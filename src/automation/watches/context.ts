// What the steps of taking a file share, while one watcher has the turn.
import { createHash } from 'node:crypto';
import type { History } from '../../history/history.js';
import type { Step, WatchEvent } from './events.js';
import type { WatchState } from './state.js';
import type { Turn } from './turn.js';
import type { Watch } from './watch.js';

export interface WatchContext {
  watch: Watch;
  history: History;
  state: WatchState;
  turn: Turn;
  signal: AbortSignal;
  emit(event: WatchEvent): void;
}

export function emitStep({ watch, emit }: WatchContext, made: Step, file: string): void {
  emit({ type: 'step', watch: watch.name, step: made, file });
}

export function warn({ watch, emit }: WatchContext, message: string): void {
  emit({ type: 'warning', watch: watch.name, problem: { message } });
}

/** The folder, among the runs', for the watch's own copies of files. */
export const copiesFolderOf = ({ name }: Watch) =>
  `watch-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`;
