import type { ConnectionOptions } from 'mysql2';
import { ConfigurationError } from '../../../../core/errors.js';
import { suggestion } from '../../../../core/names.js';
import { quoted } from '../../../../core/wording.js';
import { TLS_PARAMETERS } from '../../connection/tls.js';
import { CONNECT_TIMEOUT } from '../../server-url.js';

/** These configure an application's own driver or pool, and do not affect where rows go. */
const IGNORED = [
  ...['charset', 'encoding', 'collation', 'reconnect', 'pool', 'timeout', 'checkout_timeout', 'prepared_statements'],
  ...['connection_limit', 'pool_timeout', 'connect_timeout', 'socket_timeout', 'read_timeout', 'write_timeout'],
  ...['statement_cache_size', 'max_idle_connection_lifetime', 'max_connection_lifetime', 'conn_max_age'],
];
const PARAMETERS = [...TLS_PARAMETERS, 'socket', 'password', 'schema', ...IGNORED];

/** The driver's options for a URL, apart from TLS. */
export function optionsOf(url: URL) {
  const parameters = url.searchParams;
  for (const name of parameters.keys()) {
    if (!PARAMETERS.includes(name))
      throw new ConfigurationError(
        'invalid_connection',
        `A MySQL URL takes no parameter ${quoted(name)}.${suggestion(name, PARAMETERS)}`,
      );
  }
  const database = decodeURIComponent(url.pathname.slice(1));
  if (database === '')
    throw new ConfigurationError(
      'invalid_connection',
      'The connection names no database. End it with one, as in mysql://user@host/shop',
    );
  // Prisma's sample URL has `schema=public`, which Prisma ignores on MySQL.
  const schema = parameters.get('schema');
  if (schema && schema !== 'public' && schema !== database) {
    throw new ConfigurationError(
      'invalid_connection',
      `The URL names the database ${quoted(database)} and the schema ${quoted(schema)}, but in MySQL a schema is a database. End the URL's path with the one that you mean, and remove "schema"`,
    );
  }

  return {
    host: url.hostname.replace(/^\[|\]$/g, '') || 'localhost',
    port: Number(url.port || 3306),
    socketPath: parameters.get('socket') ?? undefined,
    user: decodeURIComponent(url.username),
    password: parameters.get('password') ?? decodeURIComponent(url.password),
    database,
    connectTimeout: CONNECT_TIMEOUT,
    charset: 'utf8mb4_general_ci',
    rowsAsArray: true,
    supportBigNumbers: true,
    bigNumberStrings: true,
    dateStrings: true,
    jsonStrings: true,
  } satisfies ConnectionOptions;
}
