import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, inject } from 'vitest';
import { clientFor, emptyDatabase } from './database.js';
import { ROOT, type Trial, until } from './trial.js';

export const ADMIN = 'the-administrators-token-0123456789';

// biome-ignore lint/suspicious/noExplicitAny: the tests' expectations are what checks its shape
export type Json = any;

export interface Sent {
  body?: RequestInit['body'];
  json?: unknown;
  token?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export function configure(t: Trial, settings: object = {}): void {
  t.file('lading.yaml', JSON.stringify({ connections: { main: t.url }, ...settings }));
}

/** A table `log` with a template of that name that appends, and a table `stock` with one that updates. */
export async function furnish(t: Trial, settings: object = {}): Promise<void> {
  await t.sql('CREATE TABLE log (id $ID, n integer); CREATE TABLE stock (sku varchar(20) PRIMARY KEY, qty integer)');
  t.file('templates/log.yaml', 'records: [{table: log, key: [], fields: {n: n}}]\n');
  t.file('templates/stock.yaml', 'records: [{table: stock, key: [sku]}]\n');
  configure(t, settings);
}

export async function sharedState(t: Trial) {
  const url = await emptyDatabase('postgres', inject('servers').postgres, t.folder);
  const client = await clientFor(url);
  t.later(() => client.close());
  return { url, client };
}

export const onMachine = (name: string) => ({
  TEST_HOSTNAME: name,
  NODE_OPTIONS: `--import=${JSON.stringify(join(ROOT, 'test/support/other-machine.mjs'))}`,
});

/** Runs the built command, and gives its JSON with its exit code. */
export async function lading(t: Trial, line: string, env = {}): Promise<Json> {
  const { stdout, exit } = await t.start([...line.split(' '), '--json'], { env }).done;
  return { ...JSON.parse(stdout), exit };
}

/** Starts a command that keeps running, and lets a test wait for a line of its log. */
export function daemon(t: Trial, line: string, env = {}) {
  const started = t.start(line.split(' '), { env });
  let log = '';
  started.child.stderr.on('data', (text) => {
    log += text;
  });
  return { ...started, log: () => log, logged: (text: string) => until(() => log.includes(text)) };
}

export async function serving(t: Trial, flags = '', env: object = { LADING_TOKEN: ADMIN }) {
  const server = daemon(t, `serve --port 0 --json ${flags}`.trim(), env);
  const [first] = await once(server.child.stdout, 'data');
  const { url, signIn, errors } = JSON.parse(first);
  expect(errors).toBeUndefined();

  /** `line` is a method and a path. */
  function send(line: string, { body, json, token = ADMIN, headers, signal }: Sent = {}): Promise<Response> {
    const [method, path] = line.split(/ (.*)/);
    const type = json !== undefined ? 'application/json' : typeof body === 'string' ? 'text/csv' : undefined;
    return fetch(url + path, {
      method,
      signal,
      body: json === undefined ? body : JSON.stringify(json),
      headers: { authorization: `Bearer ${token}`, ...(type && { 'content-type': type }), ...headers },
      duplex: 'half',
    });
  }
  async function ask(line: string, sent?: Sent): Promise<Json> {
    const response = await send(line, sent);
    return { ...((await response.json()) as object), code: response.status };
  }
  const tokenFor = async (role: string, name = role): Promise<string> =>
    (await ask('POST /api/tokens', { json: { role, name } })).token;
  const ended = async (run: string): Promise<Json> =>
    (await eventsOf(await send(`GET /api/runs/${run}/events`))).at(-1)?.data;
  return { ...server, url: url as string, signIn: signIn as string | undefined, send, ask, tokenFor, ended };
}

export async function eventsOf(response: Response): Promise<{ event: string; data: Json }[]> {
  const found = (await response.text()).matchAll(/^event: (.*)\ndata: (.*)$/gm);
  return [...found].map(([, event = '', data = '']) => ({ event, data: JSON.parse(data) }));
}

/** A web server on loopback that counts its requests. */
export async function site(t: Pick<Trial, 'later'>, listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.later(() => server.close().closeAllConnections());
  const found = { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, requests: 0 };
  server.on('request', () => found.requests++);
  return found;
}
