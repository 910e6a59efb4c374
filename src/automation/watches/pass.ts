// One look at a watch's place, and the taking of all that is ready there.
import { setTimeout as sleep } from 'node:timers/promises';
import { milliseconds } from '../../config/duration.js';
import { type Issue, LadingError } from '../../core/errors.js';
import { counted, listed } from '../../core/wording.js';
import type { History } from '../../history/history.js';
import { FileAccessError, type FileStore } from '../../remote/file-store.js';
import { type FileSnapshot, readSnapshot } from '../../remote/snapshot.js';
import { toRefused } from '../../run/commands/with-history.js';
import { MAX_LISTED } from '../../run/result.js';
import { endsMidLine } from '../../sources/tables/truncation.js';
import { type WatchContext, warn } from './context.js';
import type { WatchEvent } from './events.js';
import { prefixesOf } from './growth.js';
import { deleteStaleCopies, finishFile, importNewFile } from './import-file.js';
import { deleteOriginal, ensureStoredCopy, isNeededByOtherWatch, noticeOfRepeat } from './move.js';
import { parseDeletionName } from './names.js';
import { recordPassErrors } from './record-errors.js';
import { FileBlockedError } from './run-outcome.js';
import { type Candidate, scan } from './scan.js';
import { WatchState } from './state.js';
import { Turn } from './turn.js';
import { forgetUnterminated, postponeUnterminated, reportVanished } from './unterminated.js';
import type { Watch } from './watch.js';

const TURN_POLL = 200;
/** A pass waits once for files to settle, and once more for those that then turn out to end in the middle of a line. */
const MAX_WAITS = 2;
/** How long a lasting watcher leaves alone a file that it could not read or delete. */
const REST = 60_000;

export interface PassSettings {
  signal: AbortSignal;
  emit(event: WatchEvent): void;
  /** A lasting watcher's memory of troublesome files, by name and version. A single pass has none, and waits for its turn. */
  resting?: Map<string, { until: number; faults: Issue[] }>;
}

const keyOf = ({ entry }: Candidate) => `${entry.version} ${entry.name}`;

export class Pass {
  /** It could not go through all that was ready. */
  isCutShort = false;
  /** The files that have not settled, and those behind them. */
  #waiting: Candidate[] = [];
  readonly #state: WatchState;
  readonly #faults: Issue[] = [];
  /** Those of the faults that a run already shows. */
  #shown: Issue[] = [];
  readonly #done = new Set<string>();
  #place: FileStore | undefined;

  constructor(
    readonly watch: Watch,
    readonly history: History,
    readonly settings: PassSettings,
  ) {
    this.#state = new WatchState(history, watch.name);
  }

  /** Never throws: it gives what went wrong. */
  async execute(): Promise<Issue[]> {
    const { signal, emit } = this.settings;
    try {
      if ((await this.#state.readOrCreate()).hand && !(await this.#inTurn(async () => {}))) return [];
      this.#place = await this.watch.open(signal);
      let unseen = await this.#round(this.#place);
      // Otherwise a file that came long ago would wait for the next pass, which may be tomorrow's.
      for (let waits = 0; unseen > 0 && waits < MAX_WAITS; waits++) {
        await sleep(unseen + 10, undefined, { signal });
        unseen = await this.#round(this.#place);
      }
    } catch (error) {
      this.isCutShort = true;
      if (signal.aborted) return this.#faults;
      const { errors } = toRefused(error);
      this.#note(errors);
      if (error instanceof FileBlockedError) this.#shown = errors;
    } finally {
      this.#place?.close();
    }
    await recordPassErrors(
      this.watch,
      this.history,
      this.#state,
      { all: this.#faults, shown: this.#shown },
      emit,
    ).catch((error: unknown) => this.#faults.length === 0 && this.#faults.push(...toRefused(error).errors));
    return this.#faults;
  }

  /** Why files wait for more than `settle`. */
  get reasons(): string[] {
    return this.#waiting.flatMap(({ reason }) => reason ?? []).slice(0, MAX_LISTED);
  }

  get warnings(): Issue[] {
    const names = this.#waiting.map(({ entry }) => entry.name);
    if (names.length === 0) return [];
    const summary = `Left for a later pass, to settle: ${counted(names.length, 'file')} (${listed(names, 5)})`;
    return [summary, ...this.reasons].map((message) => ({ message }));
  }

  #note(faults: Issue[]): void {
    for (const fault of faults)
      if (this.#faults.length < MAX_LISTED && !this.#faults.some(({ message }) => message === fault.message))
        this.#faults.push(fault);
  }

  /** Takes what is ready, and gives how long to wait for the files that only look so. */
  async #round(place: FileStore): Promise<number> {
    this.#waiting = [];
    let { queue, vanished } = await this.#survey(place);
    // The first look takes no turn, so that an idle watch writes nothing. What it saw may be stale once the turn comes.
    if (queue[0]?.wait === 0 || vanished.length > 0) {
      const hadTurn = await this.#inTurn(async (shift) => {
        ({ queue, vanished } = await this.#survey(place));
        for (const name of vanished) await reportVanished(shift, name);
        // A file that is not ready holds back the newer ones.
        for (let next = queue[0]; next?.wait === 0 && (await this.#tend(shift, place, next)); next = queue[0])
          queue.shift();
      });
      if (!hadTurn) return 0;
    }
    this.#waiting = queue;
    const young = queue.findIndex(({ wait, looksSettled }) => wait > 0 && !looksSettled);
    return queue.slice(0, young < 0 ? undefined : young).reduce((most, { wait }) => Math.max(most, wait), 0);
  }

  /** `vanished` are the files that a server no longer lists, although they were downloaded and left to wait. */
  async #survey(place: FileStore): Promise<{ queue: Candidate[]; vanished: string[] }> {
    const { resting } = this.settings;
    for (const [key, { until }] of resting ?? []) if (until < Date.now()) resting?.delete(key);
    const unended = place.mayHideAfterRead ? await this.#state.unterminatedNames() : [];
    const { candidates, names } = await scan(this.watch, place, this.#state, ({ issues: problems }) =>
      this.#note(problems),
    );
    const queue = candidates.filter((candidate) => {
      const key = keyOf(candidate);
      if (this.#done.has(key)) return false;
      const rest = resting?.get(key);
      if (!rest) return true;
      this.#done.add(key);
      this.#note(rest.faults);
      return false;
    });
    return { queue, vanished: unended.filter((name) => !names.has(name)) };
  }

  /** Finishes what an earlier turn left in hand, and then works. Gives false if another watcher is at it. */
  async #inTurn(work: (shift: WatchContext) => Promise<void>): Promise<boolean> {
    const { watch, history } = this;
    const { signal, emit, resting } = this.settings;
    const state = this.#state;
    const patience = history.workspace.settings.value.lockTimeout ?? '10m';
    const deadline = Date.now() + milliseconds(patience);
    let turn = await Turn.take(state);
    for (; !turn; turn = await Turn.take(state)) {
      if (resting) return false;
      if (Date.now() > deadline)
        throw new LadingError(
          `Another watcher has been at work for ${patience}. Try again later, or raise "lockTimeout"`,
        );
      await sleep(TURN_POLL, undefined, { signal });
    }
    // A signal made by AbortSignal.any would stay tied to a lasting watcher's own for good.
    const either = new AbortController();
    const abort = () => either.abort(turn.signal.reason);
    for (const each of [signal, turn.signal]) each.addEventListener('abort', abort);
    try {
      signal.throwIfAborted();
      const shift: WatchContext = { watch, history, state, turn, emit, signal: either.signal };
      const { hand } = await state.readOrCreate();
      if (hand) await finishFile(shift, hand);
      await deleteStaleCopies(shift);
      await work(shift);
      return true;
    } finally {
      signal.removeEventListener('abort', abort);
      await turn.release();
    }
  }

  /** Gives false if the newer files must wait: this one has changed since it was listed, or has not settled after all. */
  async #tend(shift: WatchContext, place: FileStore, candidate: Candidate): Promise<boolean> {
    shift.signal.throwIfAborted();
    try {
      if (!(await this.#take(shift, place, candidate)))
        return candidate.wait === 0 && (await place.find(candidate.entry.name)) === undefined;
    } catch (error) {
      if (!(error instanceof FileAccessError)) throw error;
      this.#note(error.issues);
      this.settings.resting?.set(keyOf(candidate), { until: Date.now() + REST, faults: error.issues });
    }
    this.#done.add(keyOf(candidate));
    return true;
  }

  async #take(shift: WatchContext, place: FileStore, candidate: Candidate): Promise<boolean> {
    const { entry, sureFrom } = candidate;
    const { watch, state } = shift;
    const version = Date.now() >= sureFrom ? entry.version : null;
    const reading = await readSnapshot(place, entry);
    if (!reading) return false;
    try {
      const { input, sha256 } = reading;
      const aside = parseDeletionName(entry.name);
      const name = aside?.name ?? entry.name;
      // It was set aside only once its copy was verified.
      if (!(aside && sha256.startsWith(aside.hash))) {
        const known = await state.files([name, entry.name]);
        const last = known.get(name);
        const isKnown = last?.sha256 === sha256;
        if (!isKnown && (await this.#postpones(shift, place, candidate, reading))) return false;
        const run = isKnown
          ? last.run
          : await importNewFile(shift, input, { name, sha256, version, prefixes: await prefixesOf(input, last) });
        if (!run) return false;
        if (known.get(entry.name)?.unended) await forgetUnterminated(shift, entry.name);
        if (isKnown && version && version !== last.taken)
          await state.markTaken(name, { taken: version, sha256, run, prefixes: last.prefixes });
        if (!watch.moves) {
          if (reading.isGone) await state.markGone(name);
          return true;
        }
        if (!(await this.#canDelete(shift, candidate, { name, run, reading }))) return true;
        const message = isKnown && (await noticeOfRepeat(shift, name, run));
        if (message) warn(shift, message);
      }
      await deleteOriginal(shift, place, candidate, sha256);
      return true;
    } finally {
      await reading.input.close();
    }
  }

  /** Whether a file must wait longer since it ends in the middle of a line. One that a server has hidden cannot grow. */
  async #postpones(
    shift: WatchContext,
    place: FileStore,
    candidate: Candidate,
    { input, isGone }: FileSnapshot,
  ): Promise<boolean> {
    const { entry, ifUnended } = candidate;
    if (!ifUnended || isGone || !(await endsMidLine(input))) return false;
    if (ifUnended.wait === 0) {
      warn(shift, `${entry.name} is taken although its last line has no line end. Check that it is complete`);
      return false;
    }
    await postponeUnterminated(shift, place, entry, input);
    Object.assign(candidate, ifUnended);
    return true;
  }

  async #canDelete(
    shift: WatchContext,
    candidate: Candidate,
    taken: { name: string; run: string; reading: FileSnapshot },
  ) {
    const { name, run, reading } = taken;
    const { resting } = this.settings;
    if (!reading.isGone && (await isNeededByOtherWatch(shift, name, reading.sha256))) {
      resting?.set(keyOf(candidate), { until: Date.now() + REST, faults: [] });
      return false;
    }
    if ((await ensureStoredCopy(shift, run, reading)) || reading.isGone) return true;
    warn(shift, `${name} is not deleted: run ${run} took it, and that run's copy has been erased. Delete it yourself`);
    resting?.set(keyOf(candidate), { until: Infinity, faults: [] });
    return false;
  }
}
