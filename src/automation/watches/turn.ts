// Only one watcher at a time takes a watch's files, on however many machines it is watched.
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { LadingError } from '../../core/errors.js';
import { isAlive, type Owner, thisProcess } from '../../history/owner.js';
import type { CurrentFile, WatchState } from './state.js';

const HEARTBEAT = 5000;
/** A watcher commits only this soon after a heartbeat, and one on another machine is given up on well after that. */
const SURE_FOR = 30_000;
const DEAD_AFTER = 45_000;
/** A process that is seen to be alive may be in one long SQLite statement, which lets no timer run. */
const STUCK_AFTER = 600_000;

/** The turns of this process that are over, though the database could not be told. */
const unreleased = new Set<string>();

export function isHeld({ holder, renewed }: { holder: string | null; renewed: number | null }, now: number): boolean {
  if (holder === null || unreleased.has(holder)) return false;
  const owner: Owner = JSON.parse(holder);
  const silence = now - (renewed ?? 0);
  return owner.host === hostname() ? isAlive(owner) && silence < STUCK_AFTER : silence < DEAD_AFTER;
}

export class Turn {
  readonly #lost = new AbortController();
  readonly #timer = setInterval(() => this.#renew().catch(() => this.confirm()), HEARTBEAT).unref();

  private constructor(
    private readonly state: WatchState,
    private readonly holder: string,
    private renewed: number,
  ) {}

  /** Gives nothing if it is another's. */
  static async take(state: WatchState): Promise<Turn | undefined> {
    const before = await state.readOrCreate();
    if (isHeld(before, await state.now())) return undefined;
    const holder = JSON.stringify({ ...thisProcess(), turn: randomUUID() });
    const asked = Date.now();
    return (await state.seize(before, holder)) ? new Turn(state, holder, asked) : undefined;
  }

  /** Aborts when the turn is lost. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  /**
   * Call it once a run has noted that it will commit. Either the turn is still safe, and whoever comes next finds
   * that note, or the run is stopped.
   */
  confirm(): void {
    if (Date.now() - this.renewed > SURE_FOR) this.#lose();
  }

  hold(hand: CurrentFile | undefined): Promise<void> {
    return this.#renew({ hand: hand ? JSON.stringify(hand) : null });
  }

  /** Throws if the turn is another's by now. */
  check(): Promise<void> {
    return this.#renew();
  }

  async release(): Promise<void> {
    clearInterval(this.#timer);
    await this.state.asHolder(this.holder, { holder: null }).catch(() => unreleased.add(this.holder));
  }

  async #renew(change?: { hand: string | null }): Promise<void> {
    const asked = Date.now();
    if (await this.state.asHolder(this.holder, change)) this.renewed = asked;
    else this.#lose();
    this.signal.throwIfAborted();
  }

  #lose(): void {
    this.#lost.abort(
      new LadingError('This watcher was out of touch with the history for too long. The next pass goes on'),
    );
  }
}
