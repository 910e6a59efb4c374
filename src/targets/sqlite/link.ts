// The two ways to an engine. In a thread of its own it works while the file is read, as a server does.
import { Worker } from 'node:worker_threads';
import type { LoadBatch } from '../sql/session.js';
import { Engine } from './engine.js';
import { type Parcel, packed } from './parcels.js';

export type Call = Exclude<keyof Engine, 'emit'>;
type OnPiece = (piece: never) => void;

export interface Link {
  /** Calls are answered in order. If `onPiece` throws, so does the call. */
  call<Name extends Call>(
    name: Name,
    values: Parameters<Engine[Name]>,
    onPiece?: OnPiece,
  ): Promise<ReturnType<Engine[Name]>>;
  /** A batch in the form in which it gets there soonest. */
  carried(batch: LoadBatch): LoadBatch | Parcel;
}

export interface ThreadData {
  file: string;
  /** How many messages of pieces have been taken, and the number of the last call whose pieces are not wanted. */
  signals: Int32Array;
}

export type Request = [name: Call, values: unknown[]];
export type Reply = { pieces: unknown[] } | { result: unknown } | { error: { message: string; code: string } };

export function linkHere(file: string): Link {
  let listener: OnPiece | undefined;
  const engine = new Engine(file, (piece) => listener?.(piece as never));
  return {
    async call(name, values, onPiece) {
      listener = onPiece;
      return Reflect.apply(engine[name], engine, values);
    },
    carried: (batch) => batch,
  };
}

function threadFor(workerData: ThreadData): Worker {
  const options = { workerData, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 8 } };
  if (!import.meta.url.endsWith('.ts')) return new Worker(new URL('thread.js', import.meta.url), options);
  const path = JSON.stringify(import.meta.url);
  const loader = `require('node:module').createRequire(${path})('tsx/cjs/api').require('./thread.ts', ${path})`;
  return new Worker(loader, { ...options, eval: true });
}

interface Waiting {
  number: number;
  onPiece: OnPiece | undefined;
  failure?: unknown;
  done(result: never): void;
  fail(error: unknown): void;
}

/** The thread ends by itself once its engine is closed. Ending it by force inside the driver could end the process. */
export function linkToThread(file: string): Link {
  const signals = new Int32Array(new SharedArrayBuffer(8));
  const thread = threadFor({ file, signals });
  const waiting: Waiting[] = [];
  let calls = 0;
  let ending: unknown;

  thread.on('message', (reply: Reply) => {
    const call = waiting[0] as Waiting;
    if ('pieces' in reply) {
      try {
        if (call.failure === undefined) for (const piece of reply.pieces) call.onPiece?.(piece as never);
      } catch (error) {
        call.failure = error;
        Atomics.store(signals, 1, call.number);
      }
      Atomics.add(signals, 0, 1);
      Atomics.notify(signals, 0);
      return;
    }
    waiting.shift();
    if (call.failure !== undefined) call.fail(call.failure);
    else if ('error' in reply) call.fail(Object.assign(new Error(reply.error.message), { code: reply.error.code }));
    else call.done(reply.result as never);
  });
  thread.on('error', (error) => {
    ending = error;
  });
  thread.on('exit', () => {
    ending ??= new Error('The database connection is not open');
    for (const call of waiting.splice(0)) call.fail(ending);
  });

  return {
    call: (name, values, onPiece) =>
      new Promise((done, fail) => {
        if (thread.threadId < 0) return fail(ending);
        thread.postMessage([name, values] satisfies Request);
        waiting.push({ number: ++calls, onPiece, done, fail });
      }),
    carried: packed,
  };
}
