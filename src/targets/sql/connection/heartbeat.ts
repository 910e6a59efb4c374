// A network can go silent without closing a connection. The server then ends the session and releases its locks after
// an idle timeout. A heartbeat keeps a healthy session from looking idle, and detects a session that has ended.
import type { Socket } from 'node:net';
import { connectionLost } from '../server-url.js';

/** The longest idle timeout of a session, in milliseconds. An administrator's shorter one is kept. */
export const MAX_IDLE = 60_000;
/** Milliseconds that a cancel or a close waits for a server that may be unreachable. */
export const CLOSE_TIMEOUT = 3000;
/** The longest time between pings. A pooler or a firewall may have a shorter idle timeout than the server. */
const MAX_INTERVAL = 5000;

/** Returns undefined if `work` takes longer than `timeout` milliseconds. */
export function within<T>(timeout: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), timeout);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Fails the current statement and all later ones, without waiting for the network. */
export const disconnect = (socket: Socket, reason: string) => void socket.destroy(connectionLost(reason));

/** Runs `work`, and ends the connection if it takes longer than `timeout` milliseconds. */
export function withDeadline<T>(socket: Socket, timeout: number, work: () => Promise<T>): Promise<T> {
  const timer = setTimeout(() => disconnect(socket, 'the server did not answer in time'), timeout);
  return work().finally(() => clearTimeout(timer));
}

export interface MonitoredConnection {
  socket: Socket;
  /** Whether a statement is waiting for its response. */
  isBusy(): boolean;
  ping(): Promise<unknown>;
  /** Checks on another connection. True only if the server confirms that the session has ended. */
  hasEnded(): Promise<boolean>;
}

/** Runs until the socket closes. Returns the milliseconds between pings. */
export function startHeartbeat(connection: MonitoredConnection, idleTimeout: number): number {
  const { socket } = connection;
  const interval = Math.min(idleTimeout / 4, MAX_INTERVAL);
  let [traffic, silence] = [0, 0];
  const beat = async () => {
    const before = traffic;
    traffic = socket.bytesRead + socket.bytesWritten;
    silence = traffic === before ? silence + interval : 0;
    if (!connection.isBusy()) await connection.ping();
    else if (silence >= idleTimeout) {
      silence = 0;
      if (await connection.hasEnded()) disconnect(socket, 'the network went silent, and the server ended the session');
    }
  };
  // If a ping fails, the next statement fails too and reports the error.
  const timer = setInterval(() => beat().catch(() => {}), interval).unref();
  socket.once('close', () => clearInterval(timer));
  return interval;
}
