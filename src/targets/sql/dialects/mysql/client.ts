// Opens, watches and ends connections to MySQL.
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import mysql, { type Connection, type ConnectionOptions } from 'mysql2';
import { LadingError, systemCodeOf } from '../../../../core/errors.js';
import { CLOSE_TIMEOUT, disconnect, MAX_IDLE, startHeartbeat, withDeadline } from '../../connection/heartbeat.js';
import { negotiateTls, tlsOf } from '../../connection/tls.js';
import { CONNECT_TIMEOUT, type ConnectFailure, cannotConnect, isNetworkFailure } from '../../server-url.js';
import { optionsOf } from './url.js';

/** Out of connections, memory or threads; shutting down; a user's own limits; a session that was killed. */
const UNAVAILABLE_ERRORS = [1040, 1041, 1053, 1135, 1203, 1226, 1927, 3032];
const TLS_REQUIRED = 3159;
/** MariaDB also answers this when it demands TLS. */
const ACCESS_DENIED = 1045;
const SERVER = "CONCAT(@@hostname, ':', @@port)";

type Options = ReturnType<typeof optionsOf> & Pick<ConnectionOptions, 'ssl'>;

export const errorNumber = (error: unknown) => (error instanceof Error && 'errno' in error ? Number(error.errno) : 0);

function failureOf(error: unknown): ConnectFailure {
  if (isNetworkFailure(error)) return 'network';
  if (UNAVAILABLE_ERRORS.includes(errorNumber(error))) return 'unavailable';
  const isTls = /^HANDSHAKE_(?:NO_SSL|SSL)/.test(systemCodeOf(error)) || errorNumber(error) === TLS_REQUIRED;
  return isTls ? 'tls' : 'login';
}

export const setupError = (url: URL, error: unknown) =>
  error instanceof LadingError ? error : cannotConnect('MySQL', url, error, failureOf(error));

export class MysqlClient {
  private constructor(
    readonly connection: Connection,
    readonly socket: Socket,
    readonly options: Options,
  ) {}

  static connect(url: URL, folder: string): Promise<MysqlClient> {
    const options = optionsOf(url);
    const { mode, files } = tlsOf(url, folder);
    const ssl = { ...files, rejectUnauthorized: true, verifyIdentity: true };
    return negotiateTls(mode, {
      open: (withTls) => MysqlClient.#open({ ...options, ssl: withTls ? ssl : undefined }),
      isTlsMissing: (error) => systemCodeOf(error) === 'HANDSHAKE_NO_SSL_SUPPORT',
      mayNeedTls: (error) => [TLS_REQUIRED, ACCESS_DENIED].includes(errorNumber(error)),
    });
  }

  static #open(options: Options): Promise<MysqlClient> {
    const { host, port, socketPath } = options;
    const keepAlive = { keepAlive: true, keepAliveInitialDelay: CONNECT_TIMEOUT };
    const socket = socketPath ? connect(socketPath) : connect({ host, port, noDelay: true, ...keepAlive });
    // Given a bare address, the driver would hold the certificate to "localhost". Node goes by the socket's `_host`.
    const connection = mysql.createConnection({ ...options, stream: Object.assign(socket, { _host: host }) });
    // A lost connection fails the statement in hand or the next one. Unheard, the event would end the process.
    connection.on('error', () => {});
    return new Promise((done, fail) =>
      connection.connect((error) => {
        if (!error) return done(new MysqlClient(connection, socket, options));
        socket.destroy();
        fail(error);
      }),
    );
  }

  /** The driver has this field, and its types leave it out. */
  get #isBusy(): boolean {
    return Boolean((this.connection as Connection & { _command: unknown })._command);
  }

  /** Sets the session's idle timeouts, and starts the heartbeat. Gives the milliseconds that the session may be silent. */
  async startKeepAlive(): Promise<number> {
    const connection = this.connection.promise();
    const [rows] = await connection.query(`SELECT @@wait_timeout, CONNECTION_ID(), ${SERVER}`);
    const [[waitTimeout, id, server] = []] = rows as unknown[][];
    const seconds = Math.min(Number(waitTimeout), MAX_IDLE / 1000);
    await connection.query(
      `SET wait_timeout = ${seconds}, net_read_timeout = ${seconds}, net_write_timeout = ${MAX_IDLE / 1000}`,
    );
    // Behind a proxy, the id is another than the login announced, and the next connection may reach another server.
    const hasEnded = async () => {
      if (Number(id) !== connection.threadId) return false;
      const sql = `SELECT 1 FROM DUAL WHERE ${SERVER} = ? AND NOT EXISTS (SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = ?)`;
      return ((await this.#queryAside(sql, [server, connection.threadId])) as unknown[]).length > 0;
    };
    const monitored = { socket: this.socket, isBusy: () => this.#isBusy, ping: () => connection.ping(), hasEnded };
    return startHeartbeat(monitored, seconds * 1000);
  }

  /** Stops the statement in hand. The session stays for its clean-up, and is ended if it goes silent. */
  async cancel(): Promise<void> {
    void this.#endWhenSilent();
    await this.#queryAside(`KILL QUERY ${this.connection.threadId}`);
  }

  async #endWhenSilent(): Promise<void> {
    const { threadId } = this.connection;
    // A large rollback takes a while. A load that is still there is only waiting for the network.
    const working = `SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = ${threadId} AND INFO NOT LIKE 'LOAD DATA%'`;
    do {
      await sleep(CLOSE_TIMEOUT, undefined, { ref: false });
      if (this.socket.destroyed) return;
    } while (((await this.#queryAside(working).catch(() => [])) as unknown[]).length > 0);
    disconnect(this.socket, 'the connection was closed to stop the run');
    // If the server is out of reach, its idle timeout ends the session.
    await this.#queryAside(`KILL CONNECTION ${threadId}`).catch(() => {});
  }

  async close(): Promise<void> {
    await withDeadline(this.socket, CLOSE_TIMEOUT, () => this.connection.promise().end()).catch(() => {});
    this.socket.destroySoon();
  }

  /** Runs one statement on a connection of its own, and fails if the server does not answer soon. */
  async #queryAside(sql: string, values: unknown[] = []): Promise<unknown> {
    const other = await MysqlClient.#open({ ...this.options, connectTimeout: CLOSE_TIMEOUT });
    const query = () => other.connection.promise().query(sql, values);
    return (await withDeadline(other.socket, CLOSE_TIMEOUT, query).finally(() => other.close()))[0];
  }
}
