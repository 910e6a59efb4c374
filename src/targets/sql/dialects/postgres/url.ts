import { TLS_PARAMETERS } from '../../connection/tls.js';
import { CONNECT_TIMEOUT } from '../../server-url.js';
import { withoutSearchPath } from './search-path.js';

/** The driver's settings for a URL, apart from TLS and the search path. */
export function configOf(url: URL) {
  const own = new URL(url);
  const { searchParams } = own;
  // PgBouncer refuses `options` at the login, so the search path is set by a statement.
  const options = withoutSearchPath(searchParams.get('options') ?? '') || undefined;
  // The driver would let these override the settings that are given beside the URL.
  for (const name of [...TLS_PARAMETERS, 'uselibpqcompat', 'options']) searchParams.delete(name);
  return {
    connectionString: own.href,
    options,
    connectionTimeoutMillis: CONNECT_TIMEOUT,
    keepAlive: true,
    keepAliveInitialDelayMillis: CONNECT_TIMEOUT,
  };
}
