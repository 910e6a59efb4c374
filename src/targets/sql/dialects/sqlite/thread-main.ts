// The far end of an `EngineThread`.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { messageOf, systemCodeOf } from '../../../../core/errors.js';
import { Engine } from './engine.js';
import type { Reply, Request } from './engine-thread.js';

const ROWS_AT_ONCE = 256;
const MOST_UNTAKEN = 64;

const signals = workerData as Int32Array;
const port = parentPort as MessagePort;
const reply = (message: Reply, moved?: ArrayBuffer[]) => port.postMessage(message, moved);
const pieces: unknown[] = [];
let [calls, sent] = [0, 0];
let engine: Engine | undefined;

function sendPieces(moved?: ArrayBuffer[]): void {
  if (pieces.length === 0) return;
  reply({ pieces: pieces.splice(0) }, moved);
  sent++;
  while (sent - Atomics.load(signals, 0) >= MOST_UNTAKEN) Atomics.wait(signals, 0, sent - MOST_UNTAKEN);
  if (Atomics.load(signals, 1) === calls) throw new Error('The rest of the result is not wanted');
}

function emit(piece: unknown): void {
  // The engine goes on using its buffer.
  const bytes = piece instanceof Uint8Array ? new Uint8Array(piece) : undefined;
  if (pieces.push(bytes ?? piece) === ROWS_AT_ONCE || bytes) sendPieces(bytes && [bytes.buffer]);
}

port.on('message', ([file, name, values]: Request) => {
  calls++;
  try {
    // Opened by the first call, so that a failure to open is that call's.
    engine ??= new Engine(file, emit);
    const result: unknown = Reflect.apply(engine[name], engine, values);
    sendPieces();
    reply({ result });
  } catch (error) {
    pieces.length = 0;
    reply({ error: { message: messageOf(error), code: systemCodeOf(error) } });
  }
  if (name === 'close') engine = undefined;
});
