import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { connect } from './connect.js';
import type { Target } from './target.js';

/** An empty database for work that needs none of the user's. A plan opens a missing SQLite file in memory. */
export const connectScratch = (): Promise<Target> =>
  connect(`sqlite:${randomUUID()}.db`, { folder: tmpdir(), intent: 'plan', create: true, lockTimeout: 0 });
