// The functions that a worker calls in its runner processes.

import type { Calls } from '../processes/runner-process.js';
import { attemptRun, requeueInterrupted } from './attempt.js';

export const calls = { attemptRun, requeueInterrupted } satisfies Calls;
