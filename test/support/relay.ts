import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import type { Trial } from './trial.js';

/** Another address for the test's database server, which drops each new connection while `isDown`. */
export async function relay(t: Trial): Promise<{ url: string; isDown: boolean }> {
  const url = new URL(t.url);
  const port = Number(url.port);
  const state = { url: '', isDown: false };
  const server = createServer((client) => {
    if (state.isDown) return void client.destroy();
    const database = connect(port, '127.0.0.1');
    for (const socket of [client, database])
      socket.on('error', () => {}).on('close', () => (socket === client ? database : client).destroy());
    client.pipe(database).pipe(client);
  }).listen(0, '127.0.0.1');
  t.later(() => server.close());
  await once(server, 'listening');
  url.port = String((server.address() as AddressInfo).port);
  state.url = url.href;
  return state;
}
