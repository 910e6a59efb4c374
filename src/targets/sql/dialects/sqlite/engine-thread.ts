import { Worker } from 'node:worker_threads';
import type { Call, OnChunk } from './engine.js';

export type Request = [file: string, name: Call, values: unknown[]];
export type Reply = { chunks: unknown[] } | { result: unknown } | { error: { message: string; code: string } };

interface PendingCall {
  number: number;
  onChunk: OnChunk | undefined;
  failure?: unknown;
  resolve(result: never): void;
  reject(error: unknown): void;
}

function workerFor(workerData: Int32Array): Worker {
  const options = { workerData, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 4 } };
  if (!import.meta.url.endsWith('.ts')) return new Worker(new URL('thread-main.js', import.meta.url), options);
  const path = JSON.stringify(import.meta.url);
  const loader = `require('node:module').createRequire(${path})('tsx/cjs/api').require('./thread-main.ts', ${path})`;
  return new Worker(loader, { ...options, eval: true });
}

/** A worker thread that runs one engine at a time. It keeps the process alive only while a call is pending. */
export class EngineThread {
  /** Shared with the thread: how many messages of chunks were consumed, and the number of the last cancelled call. */
  readonly #signals = new Int32Array(new SharedArrayBuffer(8));
  readonly #worker = workerFor(this.#signals);
  readonly #pending: PendingCall[] = [];
  #calls = 0;
  #exitError: unknown;

  constructor() {
    this.#worker
      .on('message', (reply: Reply) => this.#onReply(reply))
      .on('error', (error) => {
        this.#exitError = error;
      })
      .on('exit', () => {
        this.#exitError ??= new Error("SQLite's thread has ended");
        for (const call of this.#pending.splice(0)) call.reject(this.#exitError);
      });
  }

  get isAlive(): boolean {
    return this.#exitError === undefined;
  }

  call(request: Request, onChunk?: OnChunk): Promise<never> {
    return new Promise((resolve, reject) => {
      if (!this.isAlive) return reject(this.#exitError);
      this.#worker.postMessage(request);
      this.#worker.ref();
      this.#pending.push({ number: ++this.#calls, onChunk, resolve, reject });
    });
  }

  /** Close the engine first: terminating a thread inside the driver can crash the process. */
  end(): void {
    void this.#worker.terminate();
  }

  #onReply(reply: Reply): void {
    const call = this.#pending[0] as PendingCall;
    if ('chunks' in reply) {
      try {
        if (call.failure === undefined) for (const chunk of reply.chunks) call.onChunk?.(chunk as never);
      } catch (error) {
        call.failure = error;
        Atomics.store(this.#signals, 1, call.number);
      }
      Atomics.add(this.#signals, 0, 1);
      Atomics.notify(this.#signals, 0);
      return;
    }
    this.#pending.shift();
    if (this.#pending.length === 0) this.#worker.unref();
    if (call.failure !== undefined) call.reject(call.failure);
    else if ('error' in reply) call.reject(Object.assign(new Error(reply.error.message), { code: reply.error.code }));
    else call.resolve(reply.result as never);
  }
}
