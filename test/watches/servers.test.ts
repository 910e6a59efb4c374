import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { Workspace } from '../../src/config/workspace.js';
import { runPipeline } from '../../src/index.js';
import { fetchRemote } from '../../src/remote/index.js';
import {
  MISSING,
  PASSWORD,
  type S3Server,
  SECRET_KEY,
  type SftpServer,
  startS3,
  startSftp,
} from '../support/file-servers.js';
import { freePort } from '../support/servers.js';
import { on, range, said, type Trial } from '../support/trial.js';
import { bucketInbox, type Inbox, numbers, sftpInbox, Watched } from './support.js';

const fileIn = ({ from }: Inbox, name: string) => from.replace('?', `/${name}?`);

async function hashAt(t: Trial, url: string): Promise<string> {
  const input = await fetchRemote(url, await Workspace.open(t.folder));
  return input.sha256().finally(() => input.close());
}

function expectNoSecret(t: Trial, secret: string, said: unknown): void {
  const home = join(t.folder, '.lading');
  const paths = readdirSync(home, { recursive: true, encoding: 'utf8' }).map((name) => join(home, name));
  const all = JSON.stringify(said) + paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path));
  expect([secret, encodeURIComponent(secret)].filter((each) => all.includes(each))).toEqual([]);
}

/** A way to a port that breaks each connection once the server has sent so many bytes on it. */
async function breakingProxy(t: Trial, port: number, bytes: number): Promise<number> {
  const proxy = createServer((client) => {
    const server = connect(port, '127.0.0.1');
    client.on('error', () => {}).pipe(server);
    server.on('error', () => {}).pipe(client);
    server.on('data', () => server.bytesRead > bytes && [client.destroy(), server.destroy()]);
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  t.later(() => proxy.close());
  return (proxy.address() as AddressInfo).port;
}

/** What holds on either kind of server. */
function common(inboxOf: () => Inbox | Promise<Inbox>): void {
  const portIn = ({ from }: Inbox) => Number(/127\.0\.0\.1:(\d+)/.exec(from)?.[1]);
  const atPort = (inbox: Inbox, port: number) => inbox.from.replace(`:${portIn(inbox)}`, `:${port}`);

  on('sqlite', 'each content is taken once, in order, over several pages', async (t) => {
    const inbox = await inboxOf();
    const w = await Watched.on(t, inbox, { pattern: '*.csv' });
    for (let n = 1; n <= 11; n++) await inbox.put(`day ${n} + é%.CSV`, numbers(n));
    for (const name of ['a.csv.filepart', 'sub/b.csv']) await inbox.put(name, numbers(99));
    expect(await w.takes()).toHaveLength(11);
    await inbox.put('day 1 + é%.CSV', numbers(1));
    await inbox.put('day 10 + é%.CSV', numbers(12));
    expect(await w.takes()).toEqual(['day 10 + é%.CSV']);
    w.configure({ inbound: { from: inbox.from, pattern: '**/b.csv' } });
    expect(await w.takes()).toEqual(['sub/b.csv']);
    expect(await w.logged()).toEqual([...range(12, (n) => n + 1), 99]);
  });

  on('sqlite', 'a move survives kills, and waits for a file to settle', async (t) => {
    const inbox = await inboxOf();
    const w = await Watched.on(t, inbox, { transfer: 'move' });
    const steps = ['committing', 'noted', inbox.from.startsWith('s3') ? 'deleted' : 'set aside'] as const;
    for (const [n, step] of steps.entries()) {
      await inbox.put('a.csv', numbers(n));
      await w.killedAt(step);
      await w.takes();
      expect(await inbox.names()).toEqual([]);
    }
    w.configure({ inbound: { from: inbox.from, settle: '1h' } });
    await inbox.put('a.csv', numbers(9));
    await w.takes();
    expect(await w.logged()).toEqual([0, 1, 2]);
  });

  on('sqlite', 'a server that is down, or breaks off a file, loses nothing and keeps the order', async (t) => {
    const inbox = await inboxOf();
    const w = await Watched.on(t, { from: atPort(inbox, await freePort()) }, { transfer: 'move' });
    await inbox.put('a.csv', numbers(`1${' '.repeat(400_000)}`), 20);
    await inbox.put('b.csv', numbers(2), 10);
    const down = await w.pass();
    expect(down).toMatchObject({ status: 'partial', runs: [{ status: 'error' }], errors: [said(/ECONNREFUSED/)] });
    w.configure({ inbound: { from: atPort(inbox, await breakingProxy(t, portIn(inbox), 200_000)), transfer: 'move' } });
    const broken = await w.pass();
    expect(broken).toMatchObject({ errors: [said(/Cannot read .*a.csv/)] });
    expect([await w.logged(), await inbox.names()]).toEqual([[], ['a.csv', 'b.csv']]);
    w.configure({ inbound: { from: inbox.from, transfer: 'move' } });
    expect(await w.takes()).toEqual(['a.csv', 'b.csv']);
    expectNoSecret(t, SECRET_KEY, [down, broken]);
  });

  on('sqlite', 'a pipeline reads a URL that is written in it, and none that a trigger gives', async (t) => {
    const inbox = await inboxOf();
    const w = await Watched.on(t, inbox);
    for (const n of [1, 2]) await inbox.put(`${n}.csv`, numbers(n));
    const steps = [
      { fetch: { as: 'first', from: fileIn(inbox, '1.csv') } },
      { import: { from: 'first', template: 'feed' } },
      { import: { from: fileIn(inbox, '2.csv'), template: 'feed' } },
      { fetch: { as: 'third', from: { from: 'trigger.url' } } },
    ];
    t.file('pipelines/p.yaml', JSON.stringify({ steps }));
    const result = await runPipeline('p', { workspace: t.folder, input: { url: fileIn(inbox, '1.csv') } });
    expect(result.errors).toMatchObject([said(/cannot come from a record or a trigger/)]);
    expect(await w.logged()).toEqual([1, 2]);
    expectNoSecret(t, SECRET_KEY, result);
  });

  on('sqlite', 'one file can be fetched, byte for byte', async (t) => {
    const inbox = await inboxOf();
    const content = randomBytes(1_500_001).toString('hex');
    await inbox.put('big one.csv', content);
    expect(await hashAt(t, fileIn(inbox, 'big%20one.csv'))).toBe(createHash('sha256').update(content).digest('hex'));
    await expect(hashAt(t, fileIn(inbox, 'none.csv'))).rejects.toThrow(/There is no file .*none.csv\. Check/);
    await expect(hashAt(t, `${fileIn(inbox, 'a')}&pasword=x`)).rejects.toThrow(/a setting that is not one of/);
  });
}

describe.skipIf(MISSING.sftp)(`SFTP${MISSING.sftp ? ` [needs ${MISSING.sftp}]` : ''}`, () => {
  let server: SftpServer;
  beforeAll(async () => {
    server = await startSftp();
  });
  afterAll(() => server.stop());
  common(() => sftpInbox(server));

  const url = (settings: string, user = 'sender') => `sftp://${user}@127.0.0.1:${server.port}/~/plain.pub?${settings}`;
  const HASH = /^[\da-f]{64}$/;

  on('sqlite', 'a password or a key gets in, and neither is ever repeated', async (t) => {
    t.file('.env', `SECRET='${PASSWORD}'`);
    const pin = `hostKey=${server.fingerprint('ed25519')}`;
    const locked = `${pin}&key=${server.folder}/locked`;
    expect(await hashAt(t, url(`${pin}&password=\${SECRET}`))).toMatch(HASH);
    expect(await hashAt(t, url(pin, `sender:${encodeURIComponent(PASSWORD)}`))).toMatch(HASH);
    expect(await hashAt(t, url(`${locked}&passphrase=\${SECRET}`))).toMatch(HASH);
    await expect(hashAt(t, url(locked))).rejects.toThrow(/"passphrase"/);
    await expect(hashAt(t, url(pin))).rejects.toThrow(/a password or a key/);
    const w = await Watched.on(t, { from: 'inbox' });
    w.configure({
      a: { from: url(`${pin}&password=\${SECRET}`, 'stranger') },
      b: { from: url(pin, `sender:\${SECRET}`) },
    });
    const result = await w.pass();
    expect(result.errors).toMatchObject([said(/refused the login/), said(/malformed/)]);
    expectNoSecret(t, PASSWORD, result);
  });

  on('sqlite', 'the host key is verified before any login', async (t) => {
    const key = `key=${server.folder}/plain`;
    const host = `[127.0.0.1]:${server.port}`;
    const knowing = (...lines: string[]) => url(`${key}&knownHosts=${t.file('hosts', lines.join(''))}`);
    const logins = () => server.log().match(/Accepted|Failed/g)?.length;
    const before = logins();
    await expect(hashAt(t, knowing())).rejects.toThrow(`add hostKey=${server.fingerprint('ed25519')}`);
    await expect(hashAt(t, knowing(`127.0.0.1 ${server.publicKey('ed25519')}`))).rejects.toThrow(/is not known/);
    await expect(hashAt(t, knowing(`${host} ${server.publicKey('plain')}`))).rejects.toThrow(/not the one expected/);
    await expect(hashAt(t, url(`${key}&hostKey=${server.fingerprint('plain')}`))).rejects.toThrow(
      /not the one expected/,
    );
    const revoked = [`${host} `, '@revoked * '].map((start) => start + server.publicKey('ed25519'));
    await expect(hashAt(t, knowing(...revoked))).rejects.toThrow(/revoked/);
    expect(logins()).toBe(before);

    expect(await hashAt(t, url(`${key}&hostKey=${server.fingerprint('ecdsa')}`))).toMatch(HASH);
    const known = knowing(`${host} ${server.publicKey('ecdsa')}`);
    expect(await hashAt(t, known)).toMatch(HASH);
    execFileSync('ssh-keygen', ['-H', '-f', join(t.folder, 'hosts')], { stdio: 'ignore' });
    expect(await hashAt(t, known)).toMatch(HASH);
  });

  on('sqlite', 'a file that cannot be read or deleted is reported, and stops no other', async (t) => {
    const inbox = sftpInbox(server);
    const w = await Watched.on(t, inbox, { transfer: 'move' });
    await inbox.put('a.csv', numbers(1), 20);
    await inbox.put('b.csv', numbers(2), 10);
    chmodSync(join(inbox.folder, 'a.csv'), 0);
    chmodSync(inbox.folder, 0o555);
    expect((await w.pass()).errors).toMatchObject([said(/Cannot read .*a.csv/), said(/Cannot delete .*b.csv/)]);
    chmodSync(join(inbox.folder, 'a.csv'), 0o644);
    chmodSync(inbox.folder, 0o777);
    expect(await w.takes()).toEqual(['a.csv']);
    expect([await w.logged(), await inbox.names()]).toEqual([[2, 1], []]);
  });

  on('sqlite', 'a subfolder that cannot be listed is reported, and stops no file', async (t) => {
    const inbox = sftpInbox(server);
    const w = await Watched.on(t, inbox, { pattern: '**/*.csv' });
    await inbox.put('open/a.csv', numbers(1));
    mkdirSync(join(inbox.folder, 'closed'), 0);
    expect((await w.pass()).errors).toMatchObject([said(/Cannot list .*closed/)]);
    chmodSync(join(inbox.folder, 'closed'), 0o700);
    expect(await w.logged()).toEqual([1]);
  });

  on('sqlite', 'a file that is written again with the same size and time is noticed', async (t) => {
    const inbox = sftpInbox(server);
    const w = await Watched.on(t, inbox);
    for (const n of [1, 2]) {
      await inbox.put('a.csv', numbers(n));
      utimesSync(join(inbox.folder, 'a.csv'), 1e9, 1e9);
      await w.takes();
    }
    expect(await w.logged()).toEqual([1, 2]);
  });
});

describe.skipIf(MISSING.s3)(`S3${MISSING.s3 ? ` [needs ${MISSING.s3}]` : ''}`, () => {
  let server: S3Server;
  beforeAll(async () => {
    server = await startS3();
  });
  afterAll(() => server.stop());
  common(() => bucketInbox(server));

  on('sqlite', "AWS's variables serve as well as the URL's settings, and a key is only a name", async (t) => {
    const inbox = await bucketInbox(server);
    const w = await Watched.on(t, { from: `s3://${inbox.bucket}/in/` }, { transfer: 'move' });
    await inbox.put('a\\..\\b $(c).csv', numbers(1));
    const env = {
      AWS_ENDPOINT_URL_S3: server.endpoint,
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: SECRET_KEY,
      AWS_PROFILE: undefined,
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: undefined,
    };
    expect(await t.start(['watch', '--once'], { env }).done).toMatchObject({ exit: 0, stderr: '' });
    expect([await w.logged(), await inbox.names()]).toEqual([[1], []]);
    w.configure({ inbound: { from: `s3://no-such-bucket?${server.settings}` } });
    expect((await w.pass()).errors).toMatchObject([said(/404 NoSuchBucket. Check the bucket/)]);
  });

  on('sqlite', 'a certificate that no authority vouches for is refused', async (t) => {
    const [cert, key] = [join(t.folder, 'cert'), join(t.folder, 'key')];
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1'.split(' ');
    execFileSync('openssl', [...request, '-out', cert, '-keyout', key], { stdio: 'ignore' });
    const impostor = createTlsServer({ cert: readFileSync(cert), key: readFileSync(key) }).listen(0, '127.0.0.1');
    await once(impostor, 'listening');
    t.later(() => impostor.close());
    const settings = server.settings.replace(
      server.endpoint,
      `https://127.0.0.1:${(impostor.address() as AddressInfo).port}`,
    );
    await expect(hashAt(t, `s3://bucket/a.csv?${settings}`)).rejects.toThrow(/self.signed certificate/);
  });
});
