// Opens, monitors and closes connections to MySQL.

import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import mysql, { type Connection, type ConnectionOptions } from 'mysql2';
import { systemCodeOf } from '../../../../core/errors.js';
import { CLOSE_TIMEOUT, disconnect, MAX_IDLE, startHeartbeat, withDeadline } from '../../connection/heartbeat.js';
import { negotiateTls, tlsOf } from '../../connection/tls.js';
import { CONNECT_TIMEOUT } from '../../server-url.js';
import { mayNeedTls } from './errors.js';
import { optionsOf } from './url.js';

const SERVER = "CONCAT(@@hostname, ':', @@port)";

type Options = ReturnType<typeof optionsOf> & Pick<ConnectionOptions, 'ssl'>;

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
      mayNeedTls,
    });
  }

  static #open(options: Options): Promise<MysqlClient> {
    const { host, port, socketPath } = options;
    const keepAlive = { keepAlive: true, keepAliveInitialDelay: CONNECT_TIMEOUT };
    const socket = socketPath ? connect(socketPath) : connect({ host, port, noDelay: true, ...keepAlive });
    // For an IP address, the driver would verify the certificate against "localhost". Node uses the socket's `_host`.
    const connection = mysql.createConnection({ ...options, stream: Object.assign(socket, { _host: host }) });
    // A lost connection fails the current or next statement. Without a listener, the event would crash the process.
    connection.on('error', () => {});
    return new Promise((resolve, reject) =>
      connection.connect((error) => {
        if (!error) return resolve(new MysqlClient(connection, socket, options));
        socket.destroy();
        reject(error);
      }),
    );
  }

  /** The driver's types omit `_command`. */
  get #isBusy(): boolean {
    return Boolean((this.connection as Connection & { _command: unknown })._command);
  }

  /** Sets the idle timeouts and starts the heartbeat. Returns how many milliseconds the session may be idle. */
  async startKeepAlive(): Promise<number> {
    const connection = this.connection.promise();
    const [rows] = await connection.query(`SELECT @@wait_timeout, CONNECTION_ID(), ${SERVER}`);
    const [[waitTimeout, id, server] = []] = rows as unknown[][];
    const seconds = Math.min(Number(waitTimeout), MAX_IDLE / 1000);
    await connection.query(
      `SET wait_timeout = ${seconds}, net_read_timeout = ${seconds}, net_write_timeout = ${MAX_IDLE / 1000}`,
    );
    // Behind a proxy, the id differs from the one given at login, and a new connection may reach another server.
    const hasEnded = async () => {
      if (Number(id) !== connection.threadId) return false;
      const sql = `SELECT 1 FROM DUAL WHERE ${SERVER} = ? AND NOT EXISTS (SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = ?)`;
      return ((await this.#queryOnNewConnection(sql, [server, connection.threadId])) as unknown[]).length > 0;
    };
    const monitored = { socket: this.socket, isBusy: () => this.#isBusy, ping: () => connection.ping(), hasEnded };
    return startHeartbeat(monitored, seconds * 1000);
  }

  /** Cancels the current statement. The session stays open for clean-up, and is closed if it stops responding. */
  async cancel(): Promise<void> {
    void this.#disconnectWhenIdle();
    await this.#queryOnNewConnection(`KILL QUERY ${this.connection.threadId}`);
  }

  async #disconnectWhenIdle(): Promise<void> {
    const { threadId } = this.connection;
    // A large rollback takes time, so wait for it. A LOAD DATA that is still listed is only waiting for the network.
    const isWorkingSql = `SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = ${threadId} AND INFO NOT LIKE 'LOAD DATA%'`;
    do {
      await sleep(CLOSE_TIMEOUT, undefined, { ref: false });
      if (this.socket.destroyed) return;
    } while (((await this.#queryOnNewConnection(isWorkingSql).catch(() => [])) as unknown[]).length > 0);
    disconnect(this.socket, 'the connection was closed to stop the run');
    // If the server is unreachable, its idle timeout ends the session.
    await this.#queryOnNewConnection(`KILL CONNECTION ${threadId}`).catch(() => {});
  }

  async close(): Promise<void> {
    await withDeadline(this.socket, CLOSE_TIMEOUT, () => this.connection.promise().end()).catch(() => {});
    this.socket.destroySoon();
  }

  /** Fails if the server does not respond soon. */
  async #queryOnNewConnection(sql: string, values: unknown[] = []): Promise<unknown> {
    const other = await MysqlClient.#open({ ...this.options, connectTimeout: CLOSE_TIMEOUT });
    const query = () => other.connection.promise().query(sql, values);
    return (await withDeadline(other.socket, CLOSE_TIMEOUT, query).finally(() => other.close()))[0];
  }
}
