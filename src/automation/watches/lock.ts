// Only one watcher at a time imports a watch's files, however many machines run the watch.
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { isAlive, type Owner, thisProcess } from '../../history/owner.js';
import { Lease } from '../processes/lease.js';
import type { CurrentFile, LockState, WatchState } from './state.js';

const TIMING = { interval: 5000, timeout: 30_000 };
const REMOTE_EXPIRY = 45_000;
/** A process that is known to be alive may be in one long SQLite statement, during which no timer runs. */
const LOCAL_EXPIRY = 600_000;

/** Locks that this process has released while the database could not be reached. */
const releasedLocally = new Set<string>();

export function isLocked({ holder, renewed }: LockState, now: number): boolean {
  if (holder === null || releasedLocally.has(holder)) return false;
  const owner: Owner = JSON.parse(holder);
  const age = now - (renewed ?? 0);
  return owner.host === hostname() ? isAlive(owner) && age < LOCAL_EXPIRY : age < REMOTE_EXPIRY;
}

export class WatchLock {
  private constructor(
    private readonly state: WatchState,
    private readonly holder: string,
    readonly lease: Lease,
  ) {}

  /** Gives nothing if another watcher has the lock. */
  static async tryAcquire(state: WatchState): Promise<WatchLock | undefined> {
    const before = await state.readOrCreate();
    if (isLocked(before, await state.now())) return undefined;
    const holder = JSON.stringify({ ...thisProcess(), token: randomUUID() });
    const started = Date.now();
    if (!(await state.acquireLock(before, holder))) return undefined;
    return new WatchLock(state, holder, new Lease(() => state.renewLock(holder), TIMING, started));
  }

  /** Throws if another watcher has the lock by now. */
  saveCurrentFile(file: CurrentFile | undefined): Promise<void> {
    return this.lease.renew(() => this.state.renewLock(this.holder, { hand: file ? JSON.stringify(file) : null }));
  }

  async release(): Promise<void> {
    this.lease.stop();
    await this.state.renewLock(this.holder, { holder: null }).catch(() => releasedLocally.add(this.holder));
  }
}
