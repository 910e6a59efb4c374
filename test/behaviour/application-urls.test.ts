// URLs as Prisma, Rails, Django and Heroku write them.

import { expect } from 'vitest';
import { type ImportResult, listRuns } from '../../src/index.js';
import { refusedBy } from '../support/guards.js';
import { freePort } from '../support/servers.js';
import { counts, csv, on, SERVERS, said } from '../support/trial.js';

const FILE = csv('id', '1');
const TABLES = `CREATE SCHEMA shop; CREATE TABLE shop.t (id integer PRIMARY KEY CONSTRAINT small CHECK (id < 9));
  CREATE TABLE public.t (id integer PRIMARY KEY)`;
const COUNTS = 'SELECT (SELECT count(*) FROM shop.t), (SELECT count(*) FROM public.t)';
const OWN_SCHEMAS = "SELECT DISTINCT schemaname FROM pg_tables WHERE tablename LIKE 'lading%'";

on('postgres', 'each way to name a schema is followed, in both modes', async (t) => {
  await t.sql(TABLES);
  for (const query of [
    'schema=shop&connection_limit=5&pgbouncer=true',
    'currentSchema=SHOP',
    'schema_search_path=shop,public',
    'search_path=%22$user%22,shop',
    'options=-c%20search_path%3Dshop',
    'options=-c+statement_timeout=50000+--search_path=shop,%5C+public',
  ]) {
    for (const mode of ['bulk', 'rows']) {
      const options = { ...t.template({ mode, records: [{ table: 't' }] }), to: `${t.url}?${query}` };
      expect((await t.import(FILE, options)).records, query).toEqual({ t: counts(1) });
      await t.has(COUNTS, '1|0');
      await t.sql('DELETE FROM shop.t');
    }
  }
});

on('postgres', "new tables, Lading's own and the history are made in the schema", async (t) => {
  await t.sql('CREATE SCHEMA "My Shop"');
  const to = `${t.url}?schema=My%20Shop`;
  t.file('lading.yaml', JSON.stringify({ state: to }));
  await t.load(csv('id,name', '1,Ada'), { to, create: true, key: ['id'] });
  await t.load(csv('id,name', '2,Bo'), { ...t.template({ records: [{ table: 't', urn: 'n-{id}' }] }), to });
  await t.has('SELECT name FROM "My Shop".t ORDER BY id', 'Ada', 'Bo');
  await t.has(OWN_SCHEMAS, 'My Shop');
});

on('postgres', 'a history in the default schema stays in use', async (t) => {
  await t.sql(TABLES);
  t.file('lading.yaml', JSON.stringify({ state: t.url }));
  const { run } = await t.import(FILE);
  t.file('lading.yaml', JSON.stringify({ state: `${t.url}?schema=shop` }));
  expect(JSON.stringify(await listRuns({ workspace: t.folder }))).toContain(run);
});

on('postgres', 'a missing schema is an error, and so are two', async (t) => {
  await t.sql(TABLES);
  for (const [query, message] of [
    ['schema=Shop', /schema "Shop", which does not exist/],
    ['options=-csearch_path%3Dshpo,public', /schema "shpo"/],
    ['schema=shop&currentSchema=public', /two schemas/],
  ] as const) {
    expect((await t.import(FILE, { to: `${t.url}?${query}`, create: true })).errors).toMatchObject([said(message)]);
  }
  await t.has(COUNTS, '0|0');
});

on('postgres', 'retry and undo go back to the schema of their run', async (t) => {
  await t.sql(TABLES);
  t.file('lading.yaml', JSON.stringify({ connections: { main: t.url, shop: `${t.url}?schema=shop` } }));
  const run = await t.import(csv('id', '1', '9'), { to: `${t.url}?currentSchema=shop` });
  await t.sql('ALTER TABLE shop.t DROP CONSTRAINT small');
  expect((await t.retry(run)).errors).toMatchObject([
    refusedBy('otherTarget', 'other_target', /used the schema shop, and the given connection uses public/),
  ]);
  const retried = await t.retry(run, { to: undefined });
  await t.has(COUNTS, '2|0');
  await t.undo(retried, { to: undefined });
  await t.has(COUNTS, '1|0');
});

on('postgres', 'a file is appended once to each table, however its schema is named', async (t) => {
  await t.sql('CREATE SCHEMA shop; CREATE TABLE shop.t (id integer); CREATE TABLE public.t (id integer)');
  await t.import(FILE, { append: true });
  await t.import(FILE, { append: true, to: `${t.url}?schema=shop` });
  expect((await t.import(FILE, { append: true, table: 'shop.t' })).status).toBe('error');
  await t.has(COUNTS, '1|1');
});

on(SERVERS, "the frameworks' schemes and pool settings are accepted", async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY)');
  const schemes = t.kind === 'postgres' ? ['postgis', 'postgresql+psycopg'] : ['mysql2', 'trilogy'];
  const query = 'pool=5&encoding=utf8&reconnect=true&connection_limit=5&schema=public';
  for (const scheme of schemes) {
    const run = await t.import(FILE, { to: `${t.url.replace(/^\w+/, scheme)}?${query}` });
    expect((await t.undo(run)).records).toMatchObject({ t: { deleted: 1 } });
  }
});

on(SERVERS, 'a server with no TLS is used only if the URL does not require it', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY)');
  for (const query of ['sslmode=prefer', 'sslmode=allow', 'ssl-mode=PREFERRED'])
    expect((await t.import(FILE, { to: `${t.url}?${query}` })).errors).toEqual([]);
  expect((await t.import(FILE, { to: `${t.url}?sslmode=require` })).errors).toMatchObject([
    { ...said(/sslmode/), retryable: false },
  ]);
});

on(SERVERS, 'only an outage is retryable', async (t) => {
  const to = (change: object) => ({ to: Object.assign(new URL(t.url), change).href });
  const isRetryable = ({ errors }: ImportResult) => errors.map(({ retryable }) => retryable);
  expect(isRetryable(await t.import(FILE, to({ port: await freePort() })))).toEqual([true]);
  for (const change of [{ password: 'wrong' }, { pathname: '/none' }, { search: 'sslrootcert=missing.pem' }])
    expect(isRetryable(await t.import(FILE, to(change))), JSON.stringify(change)).toEqual([false]);
});
