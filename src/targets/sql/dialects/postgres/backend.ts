// Opens a target's connection, applies its settings, and ends its transactions.
import type pg from 'pg';
import { systemCodeOf } from '../../../../core/errors.js';
import { at } from '../../../../core/lists.js';
import { disconnect, MAX_IDLE, startHeartbeat, withDeadline } from '../../connection/heartbeat.js';
import { CONNECT_TIMEOUT, parseServerUrl } from '../../server-url.js';
import { quoteString } from '../../syntax/standard.js';
import {
  checkSchemas,
  closeClient,
  connectWith,
  openClient,
  queryOnNewConnection,
  searchPathSetting,
  setupError,
  socketOf,
} from './client.js';
import { searchPathOf } from './search-path.js';

export const BEGIN = 'BEGIN ISOLATION LEVEL READ COMMITTED';

/** With these, the server notices within a minute that a client is gone in the middle of a statement, such as COPY. */
const KEEPALIVES = [
  'tcp_keepalives_idle = 30',
  'tcp_keepalives_interval = 10',
  'tcp_keepalives_count = 3',
  `tcp_user_timeout = ${MAX_IDLE}`,
];
const IN_FAILED_TRANSACTION = '25P02';
const SERVER_START = 'extract(epoch FROM pg_postmaster_start_time())::text';
const SESSION_INFO = `SELECT pg_backend_pid() AS pid, ${SERVER_START} AS started, (SELECT min(setting::int) FROM pg_settings
  WHERE name IN ('idle_in_transaction_session_timeout', 'idle_session_timeout') AND setting <> '0') AS idle`;

/** The driver's types omit these fields. */
type Client = pg.Client & { processID: number; readyForQuery: boolean };

/** The server's process for a session, and the client that talks to it. */
export interface Backend {
  client: pg.Client;
  /** The settings of the first transaction, each as `name = value`. */
  settings: string[];
  /** A pooler such as PgBouncer is in between, and may give the process to another client when a transaction ends. */
  isPooled: boolean;
  /** Returns false if the transaction had failed, and was rolled back. */
  commit(): Promise<boolean>;
  rollback(): Promise<void>;
  terminate(): Promise<void>;
}

type TransactionEnds = Pick<Backend, 'commit' | 'rollback'>;

const plainEnds = (client: pg.Client): TransactionEnds => ({
  commit: async () => (await client.query('COMMIT')).command === 'COMMIT',
  rollback: async () => void (await client.query('ROLLBACK')),
});

/**
 * A pooler reassigns the server's process when no transaction is open, so each end begins the next transaction. The
 * client disconnects with one open, so the pooler closes that process, with its locks, settings and temporary tables.
 */
function chainedEnds(client: pg.Client, terminate: () => Promise<void>): TransactionEnds {
  const rollback = async () => {
    try {
      await client.query('ROLLBACK AND CHAIN');
    } catch (error) {
      // No transaction was open, so the process is back in the pool with this session's locks.
      await terminate().catch(() => {});
      throw error;
    }
  };
  const commit = async () => {
    try {
      // A COMMIT that fails begins no transaction, so deferred constraints are checked before it.
      await client.query('SET CONSTRAINTS ALL IMMEDIATE; COMMIT AND CHAIN');
      return true;
    } catch (error) {
      await rollback().catch(() => {});
      if (systemCodeOf(error) === IN_FAILED_TRANSACTION) return false;
      throw error;
    }
  };
  return { commit, rollback };
}

/** Connects, and begins a transaction. All settings apply to that transaction only. */
export async function openBackend(address: string, folder: string, extraSettings: string[]): Promise<Backend> {
  const url = parseServerUrl(address);
  const schemas = searchPathOf(url);
  const name = `lading ${crypto.randomUUID().slice(0, 8)}`;
  const { client, config } = await connectWith(url, folder, async (config) => ({
    client: (await openClient({ ...config, application_name: name })) as Client,
    config,
  }));
  const socket = socketOf(client);

  const setUp = async (): Promise<Backend> => {
    const results = [
      await client.query<{ pid: number; started: string; idle: number | null }>(`${BEGIN}; ${SESSION_INFO}`),
    ];
    const { pid, started, idle } = at(at(results.flat(), 1).rows, 0);
    const idleTimeout = Math.min(idle ?? MAX_IDLE, MAX_IDLE);
    const settings = [
      `application_name = ${quoteString(name)}`,
      ...extraSettings,
      ...(schemas ? [searchPathSetting(schemas)] : []),
      `idle_in_transaction_session_timeout = ${idleTimeout}`,
      `idle_session_timeout = ${idleTimeout}`,
      ...KEEPALIVES,
    ];
    await client.query(`${settings.map((setting) => `SET LOCAL ${setting};`).join(' ')}
      DO 'BEGIN SET LOCAL temp_buffers = ''256MB''; EXCEPTION WHEN OTHERS THEN END';
      DO 'BEGIN SET LOCAL client_connection_check_interval = 1000; EXCEPTION WHEN OTHERS THEN END'`);
    if (schemas) await checkSchemas(client, schemas);

    const hasEnded = async () => {
      // The address may lead to several servers, and only the one that began the session knows of it.
      const sql = `SELECT WHERE ${SERVER_START} = $2 AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $1)`;
      return (await queryOnNewConnection(config, sql, [pid, started]))?.rowCount === 1;
    };
    startHeartbeat(
      { socket, isBusy: () => !client.readyForQuery, ping: () => client.query(';'), hasEnded },
      idleTimeout,
    );

    const terminate = async () => {
      // Disconnect first, because a pooler may have no second connection until this one is closed.
      disconnect(socket, 'the connection was closed to stop the run');
      // The pid is checked against this run's name, since a pooler may have given it to someone else by now.
      const sql = 'SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = $1 AND application_name = $2';
      await queryOnNewConnection(config, sql, [pid, name]);
    };
    // A pooler reports a fake process id at the login.
    const isPooled = client.processID !== pid;
    const ends = isPooled ? chainedEnds(client, terminate) : plainEnds(client);
    return { client, settings, isPooled, ...ends, terminate };
  };
  return withDeadline(socket, CONNECT_TIMEOUT, setUp).catch(async (error: unknown) => {
    await closeClient(client);
    throw setupError(url, error);
  });
}
