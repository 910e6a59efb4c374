// What a worker has its runners do.

import type { Calls } from '../processes/runner-process.js';
import { perform, putBack } from './attempt.js';

export const calls = { perform, putBack } satisfies Calls;
