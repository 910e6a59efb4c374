import { Workspace } from '../../config/workspace.js';
import { connect } from '../../targets/connect.js';
import type { ConnectOptions, Target } from '../../targets/target.js';
import { toLadingError } from '../prepare/catalog.js';
import { type HistoryOptions, type Refused, toRefused } from './with-history.js';

/** Connects for one piece of work that belongs to no run. It never throws. */
export async function withTarget<T>(
  { workspace, to }: HistoryOptions,
  intent: ConnectOptions['intent'],
  work: (target: Target) => Promise<T>,
): Promise<T | Refused> {
  try {
    const { url, folder, embedded } = (await Workspace.open(workspace)).connection(to, '.');
    const target = await connect(url, { folder, intent, create: embedded, lockTimeout: 60_000 });
    try {
      return await work(target);
    } catch (error) {
      throw toLadingError(error, target);
    } finally {
      await target.close();
    }
  } catch (error) {
    return toRefused(error);
  }
}
