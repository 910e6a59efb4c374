import { LadingError } from '../../core/errors.js';
import { type CallOptions, type Calls, RunnerProcess } from './runner-process.js';

const IDLE_TIMEOUT = 60_000;

/** Keeps idle runner processes for reuse, since each takes time to start. */
export class RunnerPool<C extends Calls> {
  readonly #all = new Set<RunnerProcess<C>>();
  readonly #idle = new Map<RunnerProcess<C>, NodeJS.Timeout>();
  #isClosed = false;

  constructor(
    readonly callsModule: string,
    readonly folder: string,
  ) {}

  async withRunner<T>(work: (runner: RunnerProcess<C>) => Promise<T>): Promise<T> {
    const runner = this.#acquire();
    try {
      return await work(runner);
    } finally {
      if (runner.isUsable) this.#idle.set(runner, setTimeout(runner.kill.bind(runner), IDLE_TIMEOUT));
    }
  }

  call<Name extends keyof C & string>(name: Name, argument: Parameters<C[Name]>[0], options: CallOptions = {}) {
    return this.withRunner((runner) => runner.call(name, argument, options));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const timer of this.#idle.values()) clearTimeout(timer);
    await Promise.all([...this.#all].map((runner) => runner.kill()));
  }

  #acquire(): RunnerProcess<C> {
    if (this.#isClosed) throw new LadingError('server_unavailable', 'The server is stopping. Try again in a moment');
    // Reuse the most recent runner, so that the others can time out.
    for (const [runner, timer] of [...this.#idle].reverse()) {
      clearTimeout(timer);
      this.#idle.delete(runner);
      if (runner.isUsable) return runner;
    }
    const runner = new RunnerProcess<C>(this.callsModule, this.folder);
    this.#all.add(runner);
    void runner.ended.then(() => this.#all.delete(runner));
    return runner;
  }
}
