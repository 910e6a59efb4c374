// Opens connections to PostgreSQL, for a target and for the state.
import { Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import pg from 'pg';
import { ConfigurationError, LadingError, systemCodeOf } from '../../../../core/errors.js';
import { quoted } from '../../../../core/wording.js';
import { CLOSE_TIMEOUT, within } from '../../connection/heartbeat.js';
import { negotiateTls, tlsOf } from '../../connection/tls.js';
import { type ConnectFailure, cannotConnect, isNetworkFailure } from '../../server-url.js';
import { configOf } from './url.js';

/** The server is starting, stopping or out of connections. PgBouncer's 08P01 may also be a wrong password. */
const UNAVAILABLE = /^(?:57P0[1-3]|53|08(?!P01))/;
/** A rule of pg_hba.conf, or PgBouncer, refused the login. */
const MAY_NEED_TLS = ['28000', '08P01'];
/** The server's first byte when it has no TLS. */
const NO_TLS = 'N'.charCodeAt(0);

type DriverConfig = ReturnType<typeof configOf> & { stream(): Socket; ssl: false | ConnectionOptions };

/** Calls `open` with the driver's settings, with or without TLS as the URL and the server decide. */
export async function connectWith<T>(url: URL, folder: string, open: (config: DriverConfig) => Promise<T>): Promise<T> {
  const { mode, files } = tlsOf(url, folder, process.env.PGSSLMODE);
  const failures = new Map<unknown, ConnectFailure | 'no tls'>();
  const tryConnect = async (withTls: boolean) => {
    // The driver's own errors have no code, so the socket's state is used to classify them.
    let socket: Socket | undefined;
    let firstByte: number | undefined;
    const stream = () => {
      socket = new Socket().once('data', (bytes: Buffer) => {
        [firstByte] = bytes;
      });
      return socket;
    };
    try {
      return await open({ ...configOf(url), stream, ssl: withTls && { ...files, rejectUnauthorized: true } });
    } catch (error) {
      const code = systemCodeOf(error);
      if (error instanceof pg.DatabaseError) failures.set(error, UNAVAILABLE.test(code) ? 'unavailable' : 'login');
      else if (withTls && firstByte === NO_TLS) failures.set(error, 'no tls');
      else if (code ? isNetworkFailure(error) : socket?.destroyed) failures.set(error, 'network');
      else failures.set(error, withTls && code ? 'tls' : 'login');
      socket?.destroy();
      throw error;
    }
  };
  return negotiateTls(mode, {
    open: tryConnect,
    isTlsMissing: (error) => failures.get(error) === 'no tls',
    mayNeedTls: (error) => MAY_NEED_TLS.includes(systemCodeOf(error)),
  }).catch((error: unknown) => {
    const failure = failures.get(error) ?? 'login';
    throw cannotConnect('PostgreSQL', url, error, failure === 'no tls' ? 'tls' : failure);
  });
}

/** The error for a failure just after the login. At that point, PgBouncer's 08P01 means that its server is down. */
export function setupError(url: URL, error: unknown): LadingError {
  if (error instanceof LadingError) return error;
  if (!(error instanceof pg.DatabaseError)) return cannotConnect('PostgreSQL', url, error, 'network');
  const code = systemCodeOf(error);
  return cannotConnect('PostgreSQL', url, error, UNAVAILABLE.test(code) || code === '08P01' ? 'unavailable' : 'login');
}

export async function openClient(config: pg.ClientConfig): Promise<pg.Client> {
  const client = new pg.Client(config);
  // A lost connection fails the current or next statement. Without a listener, the event would crash the process.
  client.on('error', () => {});
  await client.connect();
  return client;
}

export const socketOf = (client: pg.Client) => client.connection.stream as Socket;

export async function closeClient(client: pg.Client): Promise<void> {
  await within(CLOSE_TIMEOUT, client.end());
  socketOf(client).destroy();
}

/** Returns undefined if the server does not respond soon. */
export async function queryOnNewConnection(config: pg.ClientConfig, sql: string, values: unknown[]) {
  const client = await openClient({ ...config, connectionTimeoutMillis: CLOSE_TIMEOUT });
  return within(CLOSE_TIMEOUT, client.query(sql, values)).finally(() => closeClient(client));
}

export const searchPathSetting = (schemas: string[]) => `search_path = ${schemas.map(pg.escapeIdentifier).join(', ')}`;

/** The server silently skips a schema that is missing or forbidden, so rows would be written to the next one. */
export async function checkSchemas(client: pg.ClientBase, schemas: string[]): Promise<void> {
  const { rows } = await client.query<{ name: string }>(
    `SELECT name FROM unnest($1::text[]) name WHERE name NOT IN ('$user', 'pg_temp')
       AND NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = name AND has_schema_privilege(oid, 'USAGE'))`,
    [schemas],
  );
  if (!rows[0]) return;
  throw new ConfigurationError(
    'invalid_connection',
    `The URL names the schema ${quoted(rows[0].name)}, which does not exist or which this user may not use. Correct the URL, or create the schema and grant USAGE on it`,
  );
}
