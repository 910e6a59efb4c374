import { Stop } from '../problems.js';
import { type CallOptions, type Calls, Runner } from './runner.js';

const IDLE = 60_000;

/** Lends out up to `most` runners, first come first served. They are kept a while, since each takes time to start. */
export class Runners<C extends Calls> {
  readonly #all = new Set<Runner<C>>();
  readonly #idle = new Map<Runner<C>, NodeJS.Timeout>();
  readonly #waiting = new Set<() => void>();
  #lent = 0;
  #isClosed = false;

  constructor(
    readonly callsModule: string,
    readonly folder: string,
    readonly most = Infinity,
  ) {}

  async lend<T>(work: (runner: Runner<C>) => Promise<T>, signal?: AbortSignal): Promise<T> {
    await this.#takePlace(signal);
    let runner: Runner<C> | undefined;
    try {
      runner = this.#take();
      return await work(runner);
    } finally {
      if (runner?.isUsable) this.#idle.set(runner, setTimeout(runner.kill.bind(runner), IDLE));
      const [next] = this.#waiting;
      if (next) next();
      else this.#lent--;
    }
  }

  call<Name extends keyof C & string>(name: Name, argument: Parameters<C[Name]>[0], options: CallOptions = {}) {
    return this.lend((runner) => runner.call(name, argument, options), options.signal);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const timer of this.#idle.values()) clearTimeout(timer);
    await Promise.all([...this.#all].map((runner) => runner.kill()));
  }

  async #takePlace(signal: AbortSignal | undefined): Promise<void> {
    signal?.throwIfAborted();
    if (this.#lent < this.most) return void this.#lent++;
    await new Promise<void>((resolve, reject) => {
      const leave = () => {
        this.#waiting.delete(enter);
        reject(signal?.reason);
      };
      const enter = () => {
        this.#waiting.delete(enter);
        signal?.removeEventListener('abort', leave);
        resolve();
      };
      this.#waiting.add(enter);
      signal?.addEventListener('abort', leave, { once: true });
    });
  }

  #take(): Runner<C> {
    if (this.#isClosed) throw new Stop('The server is stopping. Try again in a moment');
    // The last one used is taken, so that the others can fall idle.
    for (const [runner, timer] of [...this.#idle].reverse()) {
      clearTimeout(timer);
      this.#idle.delete(runner);
      if (runner.isUsable) return runner;
    }
    const runner = new Runner<C>(this.callsModule, this.folder);
    this.#all.add(runner);
    void runner.ended.then(() => this.#all.delete(runner));
    return runner;
  }
}
