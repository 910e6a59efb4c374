export { cancelRun } from './cancel.js';
export { enqueue, type Queued } from './enqueue.js';
