// What a worker has its runners do.

import type { Calls } from '../processes/worker-process.js';
import { perform, putBack } from './perform.js';

export const calls = { perform, putBack } satisfies Calls;
