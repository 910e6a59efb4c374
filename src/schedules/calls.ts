// What the scheduler has its runners do.
import type { Calls } from '../queue/runner.js';
import { lookForChanges } from './changes.js';

export const calls = { lookForChanges } satisfies Calls;
