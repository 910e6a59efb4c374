// Makes one watch's passes, each when it is due.
import { setTimeout as sleep } from 'node:timers/promises';
import type { History } from '../../history/history.js';
import type { WatchEvent } from './events.js';
import { Pass, type PassSettings } from './pass.js';
import { WatchState } from './state.js';
import type { Watch } from './watch.js';

const MINUTE = 60_000;
/** Each attempt that fails leaves a run, with a copy of the file, so those are spaced further. */
const MAX_PAUSE = { looking: MINUTE, importing: 15 * MINUTE };

/** It sleeps in pieces, so that it keeps to a clock that is set meanwhile, and to a time beyond a timer's reach. */
async function until(time: number, signal: AbortSignal): Promise<void> {
  while (!signal.aborted && Date.now() < time)
    await sleep(Math.min(time - Date.now(), MINUTE), undefined, { signal }).catch(() => {});
}

/** A schedule makes up for a pass that was missed, or left unfinished, while nothing was watching. */
async function firstPass(watch: Watch, history: History): Promise<number> {
  if (!watch.settings.schedule) return 0;
  const row = await new WatchState(history, watch.name).read().catch(() => undefined);
  return row?.hand ? 0 : watch.nextPass(row?.passed ?? Date.now());
}

export async function watchContinuously(
  watch: Watch,
  history: History,
  signal: AbortSignal,
  tell: (event: WatchEvent) => void,
) {
  const resting: PassSettings['resting'] = new Map();
  let told = new Set<string>();
  let failures = 0;
  tell({ type: 'watching', watch: watch.name, from: watch.shown });
  await until(await firstPass(watch, history), signal);
  while (!signal.aborted) {
    const seen: { isImporting: boolean; said: Set<string> } = { isImporting: false, said: new Set() };
    const emit = (event: WatchEvent) => {
      if (event.type === 'run' || (event.type === 'step' && event.step === 'starting')) seen.isImporting = true;
      if (event.type === 'run') for (const { message } of event.run.errors) seen.said.add(message);
      tell(event);
    };
    const started = Date.now();
    const pass = new Pass(watch, history, { signal, emit, resting });
    const faults = await pass.execute();
    for (const problem of faults)
      if (!told.has(problem.message) && !seen.said.has(problem.message))
        tell({ type: 'error', watch: watch.name, problem });
    for (const message of pass.reasons)
      if (!told.has(message)) tell({ type: 'warning', watch: watch.name, problem: { message } });
    told = new Set([...faults.map(({ message }) => message), ...pass.reasons]);
    tell({ type: 'pass', watch: watch.name });

    failures = pass.isCutShort ? failures + 1 : 0;
    const pause = Math.min(1000 * 2 ** (failures - 1), MAX_PAUSE[seen.isImporting ? 'importing' : 'looking']);
    const next = watch.nextPass(watch.settings.schedule ? started : Date.now());
    await until(failures > 0 ? Date.now() + pause : next, signal);
  }
}
