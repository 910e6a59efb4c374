// Calls an engine in this thread or in a worker thread. In a worker, it works while the file is read, as a server does.
import type { LoadBatch } from '../../session.js';
import { type Call, Engine, type OnChunk } from './engine.js';
import { EngineThread } from './engine-thread.js';
import { type PackedBatch, packBatch } from './packed-batches.js';

export interface EngineClient {
  /** Calls run in order. If `onChunk` throws, the call fails. */
  call<Name extends Call>(
    name: Name,
    values: Parameters<Engine[Name]>,
    onChunk?: OnChunk,
  ): Promise<ReturnType<Engine[Name]>>;
  /** Converts a batch to the form that is quickest to send to the engine. */
  prepareBatch(batch: LoadBatch): LoadBatch | PackedBatch;
}

export function inProcessClient(file: string): EngineClient {
  let listener: OnChunk | undefined;
  const engine = new Engine(file, (chunk) => listener?.(chunk as never));
  return {
    async call(name, values, onChunk) {
      listener = onChunk;
      return Reflect.apply(engine[name], engine, values);
    },
    prepareBatch: (batch) => batch,
  };
}

/** A thread whose engine is closed. The next client reuses it, because a pipeline or a worker opens many. */
let idleThread: EngineThread | undefined;

export function threadClient(file: string): EngineClient {
  let thread: EngineThread | undefined = idleThread?.isAlive ? idleThread : new EngineThread();
  idleThread = undefined;
  return {
    async call(name, values, onChunk) {
      const current = thread;
      if (!current) throw new Error('The database connection is not open');
      if (name !== 'close') return current.call([file, name, values], onChunk);
      thread = undefined;
      return current.call([file, name, values]).finally(() => {
        idleThread?.end();
        idleThread = current;
      });
    },
    prepareBatch: packBatch,
  };
}
