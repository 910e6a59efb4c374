import { isServiceUrl } from '../config/schemas/service.js';
import { LadingError } from '../core/errors.js';
import { serverKindOf } from './sql/server-url.js';
import type { Session } from './sql/session.js';
import { SqlTarget } from './sql/target.js';
import type { ConnectOptions, Target } from './target.js';

type Driver = () => Promise<{ connect(url: string, options: ConnectOptions): Promise<Session> }>;

// Drivers load on first use, so that a run pays only for its own.
const postgres: Driver = () => import('./sql/dialects/postgres/session.js');
const mysql: Driver = () => import('./sql/dialects/mysql/session.js');
const sqlite: Driver = () => import('./sql/dialects/sqlite/session.js');
const DRIVERS = new Map(Object.entries({ postgres, mysql, sqlite }));

/** One of these may go through another at once, and is then counted only the once. */
function countStatements(session: Session, onCalls: (calls: number) => void): void {
  let isInside = false;
  for (const name of ['run', 'each', 'runUserStatement', 'load', 'dump'] as const) {
    const send = session[name]?.bind(session) as ((...args: unknown[]) => unknown) | undefined;
    if (!send) continue;
    const counted = (...args: unknown[]) => {
      if (isInside) return send(...args);
      onCalls(1);
      isInside = true;
      try {
        return send(...args);
      } finally {
        isInside = false;
      }
    };
    Object.assign(session, { [name]: counted });
  }
}

const driverOf = (url: string) => DRIVERS.get(serverKindOf(url) ?? url.split(':', 1).join().toLowerCase());

/** Whether a connector reads and writes records there. A mail server only takes messages. */
export const storesRecords = (url: string) => isServiceUrl(url) || driverOf(url) !== undefined;

export async function connect(url: string, options: ConnectOptions): Promise<Target> {
  if (isServiceUrl(url)) return (await import('./services/connect.js')).connectService(url, options);
  const driver = driverOf(url);
  if (!driver) throw new LadingError('A connection must start with postgres://, mysql:// or sqlite:');
  const session = await (await driver()).connect(url, options);
  if (options.onCalls) countStatements(session, options.onCalls);
  return new SqlTarget(session);
}
