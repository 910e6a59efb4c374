import { ConfigurationError, type LadingError, messageOf, systemCodeOf, TransientError } from '../../core/errors.js';

export const CONNECT_TIMEOUT = 15_000;

/** Rails, Django and SQLAlchemy name their driver in the scheme, as in `mysql2:` and `postgresql+psycopg:`. */
export function serverKindOf(url: string): 'postgres' | 'mysql' | undefined {
  if (/^(?:postgres|postgresql|postgis|pgsql)(?:\+\w+)?:/i.test(url)) return 'postgres';
  return /^(?:mysql|mysql2|mysqlgis|mysql-connector|trilogy|mariadb)(?:\+\w+)?:/i.test(url) ? 'mysql' : undefined;
}

export function parseServerUrl(url: string): URL {
  try {
    const parsed = new URL(url);
    for (const part of [parsed.username, parsed.password, parsed.pathname]) decodeURIComponent(part);
    if (parsed.hash === '' && !parsed.pathname.includes('@')) return parsed;
  } catch {
    // The parser's own message would repeat the URL, and the password in it.
  }
  throw new ConfigurationError(
    'The connection is not a URL like postgres://user:password@host:5432/database. ' +
      'In a password, write @ as %40, # as %23, / as %2F, ? as %3F and % as %25',
  );
}

/** The error for a connection that ended with no code from the driver. */
export const connectionLost = (message: string) => Object.assign(new Error(message), { code: 'ECONNRESET' });

/** A name that is not found counts too: a container's name is gone while the container restarts. */
const NETWORK_CODES =
  /^(?:E(?:CONN(?:REFUSED|RESET|ABORTED)|TIMEDOUT|PIPE|(?:HOST|NET)(?:UNREACH|DOWN)|ADDRNOTAVAIL|NOTFOUND|AI_AGAIN|NOENT)|PROTOCOL_CONNECTION_LOST)$/;

export const isNetworkFailure = (error: unknown) => NETWORK_CODES.test(systemCodeOf(error));

/** Why a connection could not be made. Each driver tells this from its own codes. */
export type ConnectFailure = 'network' | 'unavailable' | 'tls' | 'login';

/** Only an outage is retryable. A wrong password, database or certificate stays wrong. */
export function cannotConnect(product: string, url: URL, error: unknown, failure: ConnectFailure): LadingError {
  const user = url.username && `${decodeURIComponent(url.username)}@`;
  const remedies = {
    network: 'Check the host and the port, and that the server is running',
    unavailable: 'Try again when the server takes connections',
    tls: "Check the URL's sslmode and host, and give the certificate of a private authority as sslrootcert=FILE",
    login: url.password
      ? 'Check the user, the password and the name of the database'
      : 'If it needs a password, give the whole URL in lading.yaml or with --to',
  };
  const message = `Cannot connect to ${product} as ${user}${url.host}${url.pathname}: ${messageOf(error)}. ${remedies[failure]}`;
  return failure === 'network' || failure === 'unavailable'
    ? new TransientError(message)
    : new ConfigurationError(message);
}
