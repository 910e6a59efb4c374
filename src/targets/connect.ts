import { isServiceUrl } from '../config/schemas/service.js';
import { LadingError } from '../core/errors.js';
import { DATABASE_SCHEMES, databaseOf } from './registry.js';
import { SqlTarget } from './sql/target.js';
import type { ConnectOptions, Target } from './target.js';

/** Whether the URL is of a database or a service. A mail server's is not: it only takes messages. */
export const storesRecords = (url: string) => isServiceUrl(url) || databaseOf(url) !== undefined;

export async function connect(url: string, options: ConnectOptions): Promise<Target> {
  if (isServiceUrl(url)) return (await import('./services/connect.js')).connectService(url, options);
  const database = databaseOf(url);
  if (!database) {
    const schemes = `${DATABASE_SCHEMES.slice(0, -1).join(', ')} or ${DATABASE_SCHEMES.at(-1)}`;
    throw new LadingError('invalid_connection', `A connection must start with ${schemes}`);
  }
  const session = await (await database.load()).connect(url, options);
  // Set only now, so that the statements that set the connection up are not counted.
  session.onCalls = options.onCalls;
  return new SqlTarget(session);
}
