import { resolve } from 'node:path';
import { CONNECT_TIMEOUT, serverUrl } from '../sql/server-url.js';

/** Any request for TLS is a request to verify the server. */
function verifying(url: URL, folder: string): string {
  const { searchParams } = url;
  const mode = searchParams.get('sslmode') ?? searchParams.get('ssl') ?? process.env.PGSSLMODE;
  searchParams.delete('uselibpqcompat');
  searchParams.delete('ssl');
  if (mode) searchParams.set('sslmode', ['disable', 'false', '0'].includes(mode) ? 'disable' : 'verify-full');
  for (const name of ['sslrootcert', 'sslcert', 'sslkey']) {
    const path = searchParams.get(name);
    if (path) searchParams.set(name, resolve(folder, path));
  }
  return url.href;
}

export function configOf(url: string, folder: string) {
  return {
    connectionString: verifying(serverUrl(url), folder),
    connectionTimeoutMillis: CONNECT_TIMEOUT,
    keepAlive: true,
  };
}
