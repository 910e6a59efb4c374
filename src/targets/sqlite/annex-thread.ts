// The thread that fills an annex. It says when it has opened the file, and ends once it has committed.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import Database from 'better-sqlite3';
import type { AnnexJob } from './annex.js';
import { Inserter } from './inserter.js';
import { type Parcel, unpacked } from './parcels.js';

const { file, table, columns, done } = workerData as AnnexJob;
const port = parentPort as MessagePort;
const db = new Database(file, { fileMustExist: true });
db.exec('PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA cache_size = -2000; BEGIN');
const inserter = new Inserter(db, table, columns);

port.postMessage('opened');
port.on('message', (parcel: Parcel | null) => {
  if (parcel) {
    inserter.add(unpacked(parcel));
    Atomics.add(done, 0, 1);
  } else {
    inserter.end();
    db.exec('COMMIT').close();
    port.close();
  }
});
