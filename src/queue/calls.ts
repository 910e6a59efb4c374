// What a worker has its runners do.
import { perform, putBack } from './perform.js';
import type { Calls } from './runner.js';

export const calls = { perform, putBack } satisfies Calls;
