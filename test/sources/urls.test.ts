// Files that come over HTTP, or on standard input.
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { completed, loadFrom, refused } from '../support/sources.js';
import { on, type Trial } from '../support/trial.js';

const TABLE = 'CREATE TABLE t (id integer PRIMARY KEY)';

/** Gives the host and the port. */
async function serve(t: Trial, listener: RequestListener): Promise<string> {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.later(() => server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

on('sqlite', "the format comes from the server's name for the file, the URL, or the type", async (t) => {
  await t.sql(TABLE);
  const replies: Record<string, [status: number, headers: Record<string, string>, body?: string | Buffer]> = {
    '/named': [200, { 'content-disposition': 'attachment; filename="a.json"' }, '[{"id":1}]'],
    '/typed': [200, { 'content-type': 'application/xml' }, '<r><i id="2"/></r>'],
    '/latest': [302, { location: '/b.jsonl.gz' }],
    '/b.jsonl.gz': [200, {}, gzipSync('{"id":3}')],
    '/c.csv.gz?v=1': [200, { 'content-encoding': 'gzip' }, gzipSync('id\n4\n')],
  };
  const host = await serve(t, ({ url = '' }, reply) => {
    const [status = 404, headers, body] = replies[url] ?? [];
    reply.writeHead(status, headers).end(body);
  });
  for (const path of ['named', 'typed', 'latest', 'c.csv.gz?v=1'])
    expect(await loadFrom(t, `http://${host}/${path}`), path).toMatchObject(completed);
  await t.has('SELECT id FROM t', '1', '2', '3', '4');
});

on('sqlite', 'a refusal, a cut download, a web page and a size past the limit write nothing', async (t) => {
  await t.sql(TABLE);
  const host = await serve(t, ({ url }, reply) => {
    if (url === '/cut') reply.writeHead(200, { 'content-length': 99 }).write('id\n1\n', () => reply.destroy());
    else if (url === '/huge') reply.writeHead(200, { 'content-length': 2 ** 40 }).write('id\n');
    else if (url === '/login') reply.end('<!DOCTYPE html>\n<html><body>Sign in</body></html>');
    else reply.writeHead(403).end('id\n1\n');
  });
  expect(await loadFrom(t, `http://${host}/denied`)).toMatchObject(refused(/403 Forbidden/, 'error'));
  expect(await loadFrom(t, `http://${host}/cut`)).toMatchObject(refused(/Cannot download/, 'error'));
  expect(await loadFrom(t, `http://${host}/huge`)).toMatchObject(refused(/limit of 20 GiB/, 'error'));
  expect(await loadFrom(t, `http://${host}/login`)).toMatchObject(refused(/HTML/));
  await t.has('SELECT id FROM t');
});

on('sqlite', "a URL's secrets are sent to its own server only, and are never shown", async (t) => {
  await t.sql(TABLE);
  const heard: (string | undefined)[] = [];
  const store = await serve(t, ({ headers }, reply) => {
    heard.push(headers.authorization);
    reply.end();
  });
  const host = await serve(t, ({ headers }, reply) => {
    heard.push(headers.authorization);
    reply.writeHead(302, { location: `http://${store}/?signature=secret3` }).end();
  });
  const result = await loadFrom(t, `http://:secret%401@${host}/share/secret2secret2secret2?token=secret4`);
  expect(result).toMatchObject(refused(/is empty/));
  expect(heard.slice(0, 2)).toEqual([`Basic ${btoa(':secret@1')}`, undefined]);
  expect(JSON.stringify([result, await t.show(result)])).not.toMatch(/secret/);
});

on('sqlite', 'standard input takes any format that is named', async (t) => {
  await t.sql(TABLE);
  const run = (...flags: string[]) =>
    t.start(['import', '-', '--table', 't', '--to', t.url, '--json', ...flags], { input: '[{"id":1}]' }).done;
  expect(JSON.parse((await run()).stdout)).toMatchObject({
    status: 'validation_error',
    errors: [{ code: 'wrong_format', remedy: { setting: 'format', value: 'json' } }],
  });
  expect(JSON.parse((await run('--format', 'json')).stdout)).toMatchObject(completed);
  await t.has('SELECT id FROM t', '1');
});
