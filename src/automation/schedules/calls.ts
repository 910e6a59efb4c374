// The functions that the scheduler calls in its runner processes.
import type { Calls } from '../processes/runner-process.js';
import { findChanges } from './changes.js';

export const calls = { findChanges } satisfies Calls;
