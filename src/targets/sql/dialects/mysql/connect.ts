import type { ConnectOptions } from '../../../target.js';
import { withDeadline } from '../../connection/heartbeat.js';
import { CONNECT_TIMEOUT, parseServerUrl } from '../../server-url.js';
import type { Session } from '../../session.js';
import { MysqlClient } from './client.js';
import { setupError } from './errors.js';
import { MysqlSession } from './session.js';

export async function connect(address: string, options: ConnectOptions): Promise<Session> {
  const { folder, lockTimeout } = options;
  const url = parseServerUrl(address);
  let client: MysqlClient | undefined;
  try {
    client = await MysqlClient.connect(url, folder);
    const session = new MysqlSession(client);
    await withDeadline(client.socket, CONNECT_TIMEOUT, () =>
      session.start(lockTimeout, () => connect(address, options)),
    );
    return session;
  } catch (error) {
    client?.socket.destroy();
    throw setupError(url, error);
  }
}
