// What a worker has its runners do.
import { perform } from './perform.js';
import type { Calls } from './runner.js';

export const calls = { perform } satisfies Calls;
