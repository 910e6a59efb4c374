import { ConfigurationError, type LadingError, messageOf, systemCodeOf, TransientError } from '../../core/errors.js';
import type { Remedy } from '../../core/remedies.js';

export const CONNECT_TIMEOUT = 15_000;

export function parseServerUrl(url: string): URL {
  try {
    const parsed = new URL(url);
    for (const part of [parsed.username, parsed.password, parsed.pathname]) decodeURIComponent(part);
    if (parsed.hash === '' && !parsed.pathname.includes('@')) return parsed;
  } catch {
    // The parser's own message would repeat the URL, and the password in it.
  }
  throw new ConfigurationError(
    'invalid_connection',
    'The connection is not a URL like postgres://user:password@host:5432/database. ' +
      'In a password, write @ as %40, # as %23, / as %2F, ? as %3F and % as %25',
  );
}

/** An error for a lost connection, where the driver reports none with a code. */
export const connectionLost = (message: string) => Object.assign(new Error(message), { code: 'ECONNRESET' });

/** ENOTFOUND counts too, because a container's host name is missing while the container restarts. */
const NETWORK_CODES =
  /^(?:E(?:CONN(?:REFUSED|RESET|ABORTED)|TIMEDOUT|PIPE|(?:HOST|NET)(?:UNREACH|DOWN)|ADDRNOTAVAIL|NOTFOUND|AI_AGAIN|NOENT)|PROTOCOL_CONNECTION_LOST)$/;

export const isNetworkFailure = (error: unknown) => NETWORK_CODES.test(systemCodeOf(error));

/** Why a connection failed. Each dialect derives this from its driver's codes. */
export type ConnectFailure = 'network' | 'unavailable' | 'tls' | 'login';

/** Only an outage is retryable: a wrong password, database or certificate does not fix itself. */
export function cannotConnect(product: string, url: URL, error: unknown, failure: ConnectFailure): LadingError {
  const user = url.username && `${decodeURIComponent(url.username)}@`;
  const advice = {
    network: 'Check the host and the port, and that the server is running',
    unavailable: 'Try again when the server takes connections',
    tls: "Check the URL's sslmode and host, and give the certificate of a private authority as sslrootcert=FILE",
    login: url.password
      ? 'Check the user, the password and the name of the database'
      : 'If it needs a password, give the whole URL in lading.yaml',
  };
  const remedy: Remedy | undefined =
    failure === 'login' && !url.password ? { setting: 'to', purpose: 'To give it for this run only' } : undefined;
  const message = `Cannot connect to ${product} as ${user}${url.host}${url.pathname}: ${messageOf(error)}. ${advice[failure]}`;
  return failure === 'network' || failure === 'unavailable'
    ? new TransientError('connection_failed', message)
    : new ConfigurationError(failure === 'tls' ? 'tls_failed' : 'authentication_failed', message, { remedy });
}
