import { readFileSync } from 'node:fs';
import { connect, isIP } from 'node:net';
import { resolve } from 'node:path';
import type { ConnectionOptions } from 'mysql2';
import { suggestion } from '../../names.js';
import { Stop } from '../../problems.js';
import { quoted } from '../../wording.js';
import { CONNECT_TIMEOUT } from '../sql/server-url.js';

const TLS_SWITCHES = ['ssl', 'sslmode', 'ssl-mode'];
const PARAMETERS = [...TLS_SWITCHES, 'sslrootcert', 'sslcert', 'sslkey', 'socket', 'password', 'charset'];

/** The driver's options for a URL. Any request for TLS is a request to verify the server. */
export function optionsOf(url: URL, folder: string): ConnectionOptions {
  const parameters = url.searchParams;
  for (const name of parameters.keys()) {
    if (!PARAMETERS.includes(name))
      throw new Stop(`A MySQL URL takes no parameter ${quoted(name)}.${suggestion(name, PARAMETERS)}`);
  }
  const database = decodeURIComponent(url.pathname.slice(1));
  if (database === '')
    throw new Stop('The connection names no database. End it with one, as in mysql://user@host/shop');

  const file = (name: string) =>
    parameters.has(name) ? readFileSync(resolve(folder, parameters.get(name) ?? '')) : undefined;
  const mode = TLS_SWITCHES.map((name) => parameters.get(name)).find((value) => value !== null);
  const wantsTls =
    mode === undefined
      ? parameters.has('sslrootcert') || parameters.has('sslcert')
      : !/^(?:disabled?|false|0)$/i.test(mode);
  const tls = () => ({
    ca: file('sslrootcert'),
    cert: file('sslcert'),
    key: file('sslkey'),
    rejectUnauthorized: true,
    verifyIdentity: true,
  });
  const host = url.hostname.replace(/^\[|\]$/g, '') || 'localhost';
  const port = Number(url.port || 3306);
  // Given a bare address, the driver would hold the certificate to "localhost". Node goes by the socket's `_host`.
  const named = () => Object.assign(connect({ host, port, noDelay: true, keepAlive: true }), { _host: host });
  return {
    host,
    port,
    stream: wantsTls && isIP(host) ? named : undefined,
    socketPath: parameters.get('socket') ?? undefined,
    user: decodeURIComponent(url.username),
    password: parameters.get('password') ?? decodeURIComponent(url.password),
    database,
    ssl: wantsTls ? tls() : undefined,
    connectTimeout: CONNECT_TIMEOUT,
    charset: 'utf8mb4_general_ci',
    rowsAsArray: true,
    supportBigNumbers: true,
    bigNumberStrings: true,
    dateStrings: true,
    jsonStrings: true,
  };
}
