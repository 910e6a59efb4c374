// The two ways to an engine. In a thread of its own it works while the file is read, as a server does.
import type { LoadBatch } from '../../session.js';
import { type Call, Engine, type OnPiece } from './engine.js';
import { EngineThread } from './engine-thread.js';
import { type PackedBatch, packBatch } from './packed-batches.js';

export interface EngineClient {
  /** Calls are answered in order. If `onPiece` throws, so does the call. */
  call<Name extends Call>(
    name: Name,
    values: Parameters<Engine[Name]>,
    onPiece?: OnPiece,
  ): Promise<ReturnType<Engine[Name]>>;
  /** A batch in the form in which it gets there soonest. */
  prepareBatch(batch: LoadBatch): LoadBatch | PackedBatch;
}

export function inProcessClient(file: string): EngineClient {
  let listener: OnPiece | undefined;
  const engine = new Engine(file, (piece) => listener?.(piece as never));
  return {
    async call(name, values, onPiece) {
      listener = onPiece;
      return Reflect.apply(engine[name], engine, values);
    },
    prepareBatch: (batch) => batch,
  };
}

/** A thread whose engine has been closed. It serves the next link, since a pipeline or a worker makes many. */
let spare: EngineThread | undefined;

export function threadClient(file: string): EngineClient {
  let thread: EngineThread | undefined = spare?.isAlive ? spare : new EngineThread();
  spare = undefined;
  return {
    async call(name, values, onPiece) {
      const own = thread;
      if (!own) throw new Error('The database connection is not open');
      if (name !== 'close') return own.call([file, name, values], onPiece);
      thread = undefined;
      return own.call([file, name, values]).finally(() => {
        spare?.end();
        spare = own;
      });
    },
    prepareBatch: packBatch,
  };
}
