// The network goes silent with no reset, as when a firewall drops the connection.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { connect as connectTarget } from '../../src/targets/connect.js';
import { select } from '../../src/targets/sql/session.js';
import type { SqlTarget } from '../../src/targets/sql/target.js';
import { clientFor, emptyDatabase } from '../support/database.js';
import { startMysql } from '../support/servers.js';
import { counts, csv, on, range, SERVERS, said, type Trial } from '../support/trial.js';

const TABLE = "CREATE TABLE t (k varchar(9) PRIMARY KEY, n integer); INSERT INTO t VALUES ('a', 0)";
const FILE = csv('k,n', 'a,1');

/** A relay that silences the first connection that commits a write. With `delivers`, that COMMIT still arrives. */
async function silencedAtCommit(t: Trial, database: string, delivers = false) {
  const url = new URL(database);
  const address = { host: url.hostname, port: Number(url.port) };
  const sockets: Socket[] = [];
  const cut = new AbortController();
  const relay = createServer({ allowHalfOpen: true }, (client) => {
    const server = connect(address);
    for (const socket of [client, server]) sockets.push(socket.on('error', () => {}));
    let [hasWritten, isSilent] = [false, false];
    client.on('data', (bytes) => {
      if (isSilent) return;
      const text = bytes.toString('latin1');
      hasWritten ||= /UPDATE |DELETE /.test(text);
      isSilent = hasWritten && !cut.signal.aborted && /COMMIT\0?$/.test(text);
      if (!isSilent || delivers) server.write(bytes);
      if (isSilent) cut.abort();
    });
    server.on('data', (bytes) => isSilent || client.write(bytes));
    client.on('end', () => isSilent || server.end());
    server.on('close', () => isSilent || client.end());
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  t.later(() => {
    for (const socket of sockets) socket.destroy();
    relay.close();
  });
  url.port = String((relay.address() as AddressInfo).port);
  return { to: url.href, signal: cut.signal };
}

/** A database whose administrator ends a session that is idle for two seconds. */
async function impatient(t: Trial): Promise<string> {
  if (t.kind === 'postgres') {
    await t.sql(
      `${TABLE}; ALTER DATABASE ${new URL(t.url).pathname.slice(1)} SET idle_in_transaction_session_timeout = '2s'`,
    );
    return t.url;
  }
  const server = await startMysql({ flags: ['--wait-timeout=2'] });
  t.later(() => server?.stop());
  const url = await emptyDatabase('mysql', server?.url, t.folder);
  const client = await clientFor(url);
  await client.run(TABLE).finally(() => client.close());
  return url;
}

on(SERVERS, "an administrator's idle timeout ends a cut session, and spares a slow one", async (t) => {
  const url = await impatient(t);
  const { to } = await silencedAtCommit(t, url);
  expect((await t.import(FILE, { to })).errors).toMatchObject([{ ...said(/did not succeed/), retryable: true }]);
  expect((await t.import(FILE, { to: url, lockTimeout: '1s' })).records).toEqual({ t: counts(0, 1) });

  const target = await connectTarget(url, { folder: t.folder, intent: 'import', create: false, lockTimeout: 1000 });
  t.later(() => target.close());
  const { session } = target as SqlTarget;
  await session.run('CREATE TEMPORARY TABLE slow (n integer)');
  async function* slowly() {
    const batch = { count: 200_000, columns: [range(200_000, (i) => i)] };
    yield batch;
    await sleep(3000);
    yield batch;
  }
  await session.load('slow', [{ name: 'n', like: 'integer' }], slowly());
  await sleep(3000);
  expect(await select(session, 'SELECT count(*) FROM slow')).toEqual([['400000']]);
});

on(SERVERS, 'a signal ends an import whose commit was lost, and frees its records', async (t) => {
  await t.sql(TABLE);
  const result = await t.import(FILE, await silencedAtCommit(t, t.url));
  expect(await t.show(result)).toMatchObject({ status: 'error' });
  await t.has('SELECT n FROM t FOR UPDATE NOWAIT', '0');
});

on(SERVERS, "a signal ends an import whose commit's answer was lost, and the history has it", async (t) => {
  await t.sql(TABLE);
  const result = await t.import(FILE, await silencedAtCommit(t, t.url, true));
  expect([result.status, (await t.show(result)).status]).toEqual(['completed', 'completed']);
  await t.has('SELECT n FROM t', '1');
});
