import { Worker } from 'node:worker_threads';
import type { Call, OnPiece } from './engine.js';

export type Request = [file: string, name: Call, values: unknown[]];
export type Reply = { pieces: unknown[] } | { result: unknown } | { error: { message: string; code: string } };

interface PendingCall {
  number: number;
  onPiece: OnPiece | undefined;
  failure?: unknown;
  done(result: never): void;
  fail(error: unknown): void;
}

function workerFor(workerData: Int32Array): Worker {
  const options = { workerData, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 8 } };
  if (!import.meta.url.endsWith('.ts')) return new Worker(new URL('thread-main.js', import.meta.url), options);
  const path = JSON.stringify(import.meta.url);
  const loader = `require('node:module').createRequire(${path})('tsx/cjs/api').require('./thread-main.ts', ${path})`;
  return new Worker(loader, { ...options, eval: true });
}

/** A thread that has one engine at a time. It keeps the process alive only while it owes an answer. */
export class EngineThread {
  /** How many messages of pieces have been taken, and the number of the last call whose pieces are not wanted. */
  readonly #signals = new Int32Array(new SharedArrayBuffer(8));
  readonly #worker = workerFor(this.#signals);
  readonly #waiting: PendingCall[] = [];
  #calls = 0;
  #ending: unknown;

  constructor() {
    this.#worker
      .on('message', (reply: Reply) => this.#hear(reply))
      .on('error', (error) => {
        this.#ending = error;
      })
      .on('exit', () => {
        this.#ending ??= new Error("SQLite's thread has ended");
        for (const call of this.#waiting.splice(0)) call.fail(this.#ending);
      });
  }

  get isAlive(): boolean {
    return this.#ending === undefined;
  }

  call(request: Request, onPiece?: OnPiece): Promise<never> {
    return new Promise((done, fail) => {
      if (!this.isAlive) return fail(this.#ending);
      this.#worker.postMessage(request);
      this.#worker.ref();
      this.#waiting.push({ number: ++this.#calls, onPiece, done, fail });
    });
  }

  /** Call it only once its engine is closed. Ending a thread inside the driver can end the process. */
  end(): void {
    void this.#worker.terminate();
  }

  #hear(reply: Reply): void {
    const call = this.#waiting[0] as PendingCall;
    if ('pieces' in reply) {
      try {
        if (call.failure === undefined) for (const piece of reply.pieces) call.onPiece?.(piece as never);
      } catch (error) {
        call.failure = error;
        Atomics.store(this.#signals, 1, call.number);
      }
      Atomics.add(this.#signals, 0, 1);
      Atomics.notify(this.#signals, 0);
      return;
    }
    this.#waiting.shift();
    if (this.#waiting.length === 0) this.#worker.unref();
    if (call.failure !== undefined) call.fail(call.failure);
    else if ('error' in reply) call.fail(Object.assign(new Error(reply.error.message), { code: reply.error.code }));
    else call.done(reply.result as never);
  }
}
