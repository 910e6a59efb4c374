import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { clientFor, emptyDatabase } from '../support/database.js';
import { freePort, startMysql, startPostgres } from '../support/servers.js';
import { ALL, counts, csv, linesOf, on, SERVERS, said, type Trial, until } from '../support/trial.js';

const FILE = csv('id,n', '1,1');
const TABLE = 'CREATE TABLE t (id integer PRIMARY KEY, n integer)';

/** Makes a user with only these rights on `t`, and the right to make temporary tables. Gives its URL. */
async function userWith(t: Trial, rights: string): Promise<string> {
  const url = new URL(t.url);
  url.username = `u_${crypto.randomUUID().slice(0, 8)}`;
  url.password = encodeURIComponent('p@ss/#1');
  await t.sql({
    postgres: `CREATE ROLE ${url.username} LOGIN PASSWORD 'p@ss/#1'; GRANT ${rights} ON t TO ${url.username}`,
    mysql: `CREATE USER ${url.username}@'127.0.0.1' IDENTIFIED BY 'p@ss/#1'; GRANT ${rights} ON t TO ${url.username}@'127.0.0.1';
      GRANT CREATE TEMPORARY TABLES ON ${url.pathname.slice(1)}.* TO ${url.username}@'127.0.0.1'`,
  });
  return url.href;
}

on(SERVERS, 'select, insert, update and temporary tables are rights enough', async (t) => {
  await t.sql(`CREATE TABLE closed (id integer PRIMARY KEY); INSERT INTO closed VALUES (1);
    CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer CHECK (n > 0), u integer UNIQUE, p integer, FOREIGN KEY (p) REFERENCES closed (id));
    INSERT INTO t (k, n) VALUES ('a', 1)`);
  const to = await userWith(t, 'SELECT, INSERT, UPDATE');
  const file = csv('k,n,u,p', 'a,2,1,1', 'b,1,,', 'b,3,,', 'c,0,,', 'd,1,1,', 'e,1,,9');
  expect(await t.plan(file, { to, key: ['k'] })).toMatchObject({
    errors: [{ line: 5 }, { line: 6 }],
    warnings: { 1: said(/foreign key on p/) },
  });
  expect(linesOf(await t.import(file, { to, key: ['k'] }))).toEqual([5, 6, 7]);
  await t.has('SELECT k, n FROM t ORDER BY id', 'a|2', 'b|3');
});

on(SERVERS, 'a missing right is one message, not a failure of every row', async (t) => {
  await t.sql(TABLE);
  const result = await t.import(FILE, { to: await userWith(t, 'SELECT') });
  expect(result).toMatchObject({ status: 'error', rows: { failed: 0 }, errors: [said(/denied.*needs the rights/)] });
});

on('postgres', 'row security fails the rows that it bars', async (t) => {
  await t.sql(`${TABLE}; ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON t USING (n < 10)`);
  expect(
    linesOf(await t.import(csv('id,n', '1,1', '2,20'), { to: await userWith(t, 'SELECT, INSERT, UPDATE') })),
  ).toEqual([3]);
});

on(SERVERS, 'a server that cannot be used is named, and the password is not', async (t) => {
  await t.sql(TABLE);
  const good = new URL(await userWith(t, 'SELECT'));
  const changed = (part: Partial<URL>) => Object.assign(new URL(good), { password: 'hunter2' }, part).href;
  const cases: [url: string, message: RegExp][] = [
    [changed({}), /Cannot connect.* as u_.*Check the user, the password/],
    [changed({ port: String(await freePort()) }), /ECONNREFUSED.*server is running/],
    [changed({}).replace('hunter2', 'hunter2/#x'), /not a URL.*%23/],
    ['host=localhost password=hunter2', /must be a URL/],
    [changed({}).replace(/^\w+/, 'oracle'), /must start with/],
    [changed({}).replace(/^\w+:\/\//, ''), /must start with/],
  ];
  for (const [to, message] of cases) {
    const result = await t.import(FILE, { to });
    expect(result).toMatchObject({ status: 'error', errors: [said(message)] });
    expect(JSON.stringify(result)).not.toContain('hunter2');
  }
});

on(SERVERS, 'TLS certificates are verified', async (t) => {
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost'];
  execFileSync(
    'openssl',
    ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', 'key', '-out', 'cert', ...subject],
    { cwd: t.folder, stdio: 'pipe' },
  );
  const [cert, key] = ['cert', 'key'].map((name) => readFileSync(join(t.folder, name), 'utf8')) as [string, string];
  const server = await (t.kind === 'postgres' ? startPostgres : startMysql)({ tls: { cert, key } });
  t.later(() => server?.stop());
  const url = await emptyDatabase(t.kind, server?.url, t.folder);
  const trusted = `sslmode=require&sslrootcert=${join(t.folder, 'cert')}`;
  for (const to of [
    `${url.replace('127.0.0.1', 'localhost')}?sslmode=require`,
    `${url}?sslmode=no-verify`,
    `${url}?sslmode=prefer`,
    `${url}?${trusted}`,
  ]) {
    expect((await t.import(FILE, { to, create: true })).errors, to).toMatchObject([said(/certificate/)]);
  }
  expect(
    (await t.import(FILE, { to: `${url.replace('127.0.0.1', 'localhost')}?${trusted}`, create: true })).status,
  ).toBe('completed');

  const admin = await clientFor(url);
  t.later(() => admin.close());
  const demand =
    t.kind === 'mysql'
      ? 'SET GLOBAL require_secure_transport = ON'
      : "DO $$ BEGIN EXECUTE format('COPY (SELECT %L) TO %L', 'hostssl all all all password', current_setting('hba_file')); END $$; SELECT pg_reload_conf()";
  await admin.run(demand);
  const named = url.replace('127.0.0.1', 'localhost');
  await until(async () =>
    (await t.plan(FILE, { to: `${named}?sslmode=disable` })).errors.some(({ retryable }) => retryable === false),
  );
  expect((await t.plan(FILE, { to: named })).errors).toMatchObject([{ ...said(/certificate/), retryable: false }]);
  for (const query of ['sslmode=allow&sslrootcert', 'sslmode=prefer&sslrootcert', 'sslaccept=strict&sslcert'])
    expect(
      (await t.plan(FILE, { to: `${named}?${query}=${join(t.folder, 'cert')}`, append: true, force: true })).errors,
      query,
    ).toEqual([]);
});

on('mysql', 'a server that takes no local files, and has lax modes', async (t) => {
  const server = await startMysql({ flags: ['--local-infile=0', '--sql-mode=NO_BACKSLASH_ESCAPES,ANSI'] });
  t.later(() => server?.stop());
  const to = await emptyDatabase('mysql', server?.url, t.folder);
  const client = await clientFor(to);
  t.later(() => client.close());
  await client.run('CREATE TABLE t (id integer PRIMARY KEY, v text, b blob)');
  const result = await t.load(csv('id,v,b', "1,it's \\ ?,0x00ff", '2,,', '2,\\N,'), { to });
  expect(result.records).toEqual({ t: counts(2) });
  expect(await client.rows('SELECT v, hex(b) FROM t ORDER BY id')).toEqual([
    ["it's \\ ?", '00FF'],
    ['\\N', null],
  ]);
});

on('mysql', 'a table that cannot roll back is refused', async (t) => {
  await t.sql(`${TABLE} ENGINE = MyISAM`);
  expect((await t.load(FILE)).errors).toMatchObject([said(/MyISAM.*InnoDB/)]);
});

on(ALL, 'a view or a misspelt table is named', async (t) => {
  await t.sql('CREATE TABLE orders (id integer PRIMARY KEY); CREATE VIEW t AS SELECT * FROM orders');
  expect((await t.load(FILE)).errors).toMatchObject([said(/is a view/)]);
  expect((await t.load(FILE, { table: 'order' })).errors).toMatchObject([said(/Did you mean "orders"/)]);
  expect((await t.load(FILE, { table: 'ORDERS' })).status).toBe('completed');
});

on('sqlite', 'a file that is missing or is no database', async (t) => {
  expect((await t.load(FILE, { to: `sqlite:${join(t.folder, 'none.db')}` })).errors).toMatchObject([
    { ...said(/no database/), code: 'invalid_connection', remedy: { setting: 'create' } },
  ]);
  const to = `sqlite:${t.file('notes.db', 'plain words, and enough of them')}`;
  expect((await t.load(FILE, { to })).errors).toMatchObject([said(/not a database/)]);
});

on('sqlite', 'lading.yaml names connections, with values from the environment or .env', async (t) => {
  await t.sql(TABLE);
  const variable = (name: string) => `\${${name}}`;
  t.file(
    'lading.yaml',
    `connections:\n  main: sqlite:${variable('LADING_TEST_FILE')}\n  other: ${variable('LADING_UNSET')}\n`,
  );
  t.file('.env', 'LADING_TEST_FILE="test.db"\n');
  expect((await t.load(FILE, { to: undefined })).status).toBe('completed');
  expect((await t.load(FILE, { to: 'other' })).errors).toMatchObject([
    { file: 'lading.yaml', line: 3, ...said(/LADING_UNSET is not set/) },
  ]);
  expect((await t.load(FILE, { to: 'mian' })).errors).toMatchObject([said(/Did you mean "main"/)]);
  t.file('lading.yaml', 'conections:\n  main: postgres://me:hunter2@localhost/db\n');
  expect((await t.load(FILE)).errors).toEqual([
    {
      file: 'lading.yaml',
      line: 1,
      code: 'invalid_setting',
      message: '"conections" is not a setting here. Did you mean "connections"?',
    },
  ]);
});
