// The code that runs inside an `EngineThread`.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { messageOf, systemCodeOf } from '../../../../core/errors.js';
import { Engine } from './engine.js';
import type { Reply, Request } from './engine-thread.js';

const ROWS_PER_MESSAGE = 256;
const MAX_UNCONSUMED_MESSAGES = 64;

const signals = workerData as Int32Array;
const port = parentPort as MessagePort;
const reply = (message: Reply, transfer?: ArrayBuffer[]) => port.postMessage(message, transfer);
const chunks: unknown[] = [];
let [calls, sent] = [0, 0];
let engine: Engine | undefined;

function sendChunks(transfer?: ArrayBuffer[]): void {
  if (chunks.length === 0) return;
  reply({ chunks: chunks.splice(0) }, transfer);
  sent++;
  while (sent - Atomics.load(signals, 0) >= MAX_UNCONSUMED_MESSAGES)
    Atomics.wait(signals, 0, sent - MAX_UNCONSUMED_MESSAGES);
  if (Atomics.load(signals, 1) === calls) throw new Error('The rest of the result is not wanted');
}

function emit(chunk: unknown): void {
  // Copy the bytes, because the engine reuses its buffer.
  const bytes = chunk instanceof Uint8Array ? new Uint8Array(chunk) : undefined;
  if (chunks.push(bytes ?? chunk) === ROWS_PER_MESSAGE || bytes) sendChunks(bytes && [bytes.buffer]);
}

port.on('message', ([file, name, values]: Request) => {
  calls++;
  try {
    // The first call opens the database, so that a failure to open it fails that call.
    engine ??= new Engine(file, emit);
    const result: unknown = Reflect.apply(engine[name], engine, values);
    sendChunks();
    reply({ result });
  } catch (error) {
    chunks.length = 0;
    reply({ error: { message: messageOf(error), code: systemCodeOf(error) } });
  }
  if (name === 'close') engine = undefined;
});
