// What the scheduler has its runners do.
import type { Calls } from '../processes/runner-process.js';
import { lookForChanges } from './changes.js';

export const calls = { lookForChanges } satisfies Calls;
