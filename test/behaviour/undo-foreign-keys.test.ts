import { expect, vi } from 'vitest';
import { undo } from '../../src/index.js';
import { SqlTarget } from '../../src/targets/sql/target.js';
import type { Kind } from '../support/database.js';
import { ALL, csv, on, range, said, type Trial } from '../support/trial.js';

/** Makes a user who may make temporary tables, and has the rights that `grants` gives to `$USER`. Gives its URL. */
async function userWith(t: Trial, grants: string): Promise<string> {
  const url = new URL(t.url);
  url.username = `u_${crypto.randomUUID().slice(0, 8)}`;
  url.password = 'secret';
  const user = t.kind === 'mysql' ? `${url.username}@'127.0.0.1'` : url.username;
  await t.sql({
    postgres: `CREATE ROLE ${user} LOGIN PASSWORD 'secret'`,
    mysql: `CREATE USER ${user} IDENTIFIED BY 'secret'; GRANT CREATE TEMPORARY TABLES ON * TO ${user}`,
  });
  await t.sql(grants.replaceAll('$USER', user));
  return url.href;
}

const CASELESS = "CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);";
const COMPARISONS: [kind: Kind, parent: string, child: string, key: string, pointer: string][] = [
  ['sqlite', 'text', '', '7', '7'],
  ['sqlite', 'text', 'integer', '7', '7'],
  ['sqlite', 'integer', 'text', '7', "'07'"],
  ['sqlite', 'text COLLATE NOCASE', 'text', 'a', "'A'"],
  ['postgres', 'text COLLATE ci', 'text COLLATE "C"', 'a', "'A'"],
  ['postgres', 'text COLLATE "POSIX"', 'text COLLATE "C"', 'a', "'a'"],
  ['postgres', 'char(3)', 'text', 'a', "'a '"],
  ['postgres', 'numeric', 'integer', '7', '7'],
];

for (const [kind, parent, child, key, pointer] of COMPARISONS) {
  on(kind, `a child of type "${child}" keeps its parent of type "${parent}"`, async (t) => {
    await t.sql({ postgres: CASELESS });
    await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, code ${parent} UNIQUE);
      CREATE TABLE kids (code ${child} REFERENCES t (code) ON DELETE CASCADE)`);
    const run = await t.import(csv('id,code', `1,${key}`, '2,8'));
    await t.sql(`INSERT INTO kids VALUES (${pointer})`);
    expect((await t.undo(run)).errors).toMatchObject([{ line: 2, ...said(/records of kids point at it/) }]);
    await t.has('SELECT id, (SELECT count(*) FROM kids) FROM t', '1|1');
  });
}

for (const [rule, status, code] of [
  ['CASCADE', 'undone', 'old'],
  ['SET NULL', 'partial', 'new'],
] as const) {
  on(ALL, `a restored key cascades to a child, whose own child has ON UPDATE ${rule}`, async (t) => {
    await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, code varchar(9) UNIQUE); INSERT INTO t VALUES (1, 'old');
      CREATE TABLE kids (code varchar(9) UNIQUE, FOREIGN KEY (code) REFERENCES t (code) ON UPDATE CASCADE);
      CREATE TABLE toys (code varchar(9), FOREIGN KEY (code) REFERENCES kids (code) ON UPDATE ${rule})`);
    const run = await t.import(csv('id,code', '1,new'));
    await t.sql("INSERT INTO kids VALUES ('new'); INSERT INTO toys VALUES ('new')");
    expect((await t.undo(run)).status).toBe(status);
    await t.has('SELECT code FROM toys', code);
  });
}

on(ALL, 'a long chain of records with ON DELETE CASCADE is undone', async (t) => {
  await t.sql(
    'CREATE TABLE t (id integer PRIMARY KEY, boss integer, FOREIGN KEY (boss) REFERENCES t (id) ON DELETE CASCADE)',
  );
  const run = await t.import(csv('id,boss', ...range(1500, (i) => `${i + 1},${i || 1}`).reverse()));
  expect((await t.undo(run)).records.t).toEqual({ deleted: 1500, restored: 0, left: 0 });
  await t.has('SELECT count(*) FROM t', '0');
});

const FAMILY = `CREATE TABLE t (id integer PRIMARY KEY, code varchar(9) UNIQUE, n integer); INSERT INTO t VALUES (1, 'old', 1);
  CREATE TABLE kids (a integer, code varchar(9), FOREIGN KEY (a) REFERENCES t (id) ON DELETE CASCADE,
    FOREIGN KEY (code) REFERENCES t (code) ON UPDATE SET NULL)`;
const OWN_TABLE = 'GRANT SELECT, INSERT, UPDATE, DELETE ON t TO $USER';

on('mysql', 'a user who may not see every table is refused an undo that could cascade', async (t) => {
  await t.sql(FAMILY);
  const to = await userWith(t, OWN_TABLE);
  const inserted = await t.import(csv('id', '2', '3'), { to });
  const rekeyed = await t.import(csv('id,code', '1,new'), { to });
  const counted = await t.import(csv('id,n', '1,2'), { to });
  await t.sql("INSERT INTO kids VALUES (2, 'new')");
  expect((await t.undo(counted, { to })).status).toBe('undone');
  for (const run of [rekeyed, inserted])
    expect(await t.undo(run, { to })).toMatchObject({ status: 'error', errors: [said(/may not see every table/)] });

  const reader = await userWith(t, `${OWN_TABLE}; GRANT SELECT ON * TO $USER`);
  for (const run of [rekeyed, inserted])
    expect((await t.undo(run, { to: reader })).errors).toMatchObject([{ line: 2, ...said(/records of kids point/) }]);
  await t.has('SELECT a, code, (SELECT count(*) FROM t) FROM kids', '2|new|2');
});

on('postgres', 'children that row security hides are neither deleted nor blanked', async (t) => {
  await t.sql(`${FAMILY}; ALTER TABLE kids ENABLE ROW LEVEL SECURITY`);
  const to = await userWith(t, `${OWN_TABLE}; GRANT SELECT ON kids TO $USER`);
  const run = await t.import(csv('id,code', '1,new', '2,b'), { to });
  await t.sql("INSERT INTO kids VALUES (2, 'new')");
  expect((await t.undo(run, { to })).records.t).toEqual({ deleted: 0, restored: 0, left: 2 });
  await t.has('SELECT * FROM kids', '2|new');
});

const MANY = csv('id', ...range(1000, (i) => String(i + 1)));
const UNINDEXED = `CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (0);
  CREATE TABLE kids (a integer REFERENCES t (id));
  WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000) INSERT INTO kids SELECT 0 FROM n`;
const indexesOf = (t: Trial) =>
  t.rows(
    t.kind === 'sqlite'
      ? "SELECT name FROM sqlite_schema WHERE type = 'index' AND tbl_name LIKE 'kids%'"
      : "SELECT indexname FROM pg_indexes WHERE tablename LIKE 'kids%'",
  );

/** Undoes the run, and gives for each index that it tried to make whether it did. */
async function indexesMadeBy(t: Trial, run: { run: string }): Promise<boolean[]> {
  const made: boolean[] = [];
  const spy = vi.spyOn(SqlTarget.prototype, 'undo').mockImplementationOnce(function (this: SqlTarget, job) {
    spy.mockRestore();
    const tryIndex = this.session.tryCreateIndex?.bind(this.session);
    this.session.tryCreateIndex = async (name, index) => {
      made.push((await tryIndex?.(name, index)) === true);
      return made.at(-1) === true;
    };
    return this.undo(job);
  });
  expect((await undo(run.run, { workspace: t.folder, to: t.url })).status).toBe('undone');
  return made;
}

on(
  ['sqlite', 'postgres'],
  'an unindexed foreign key gets an index for a large undo only, and none is left',
  async (t) => {
    await t.sql(UNINDEXED);
    expect(await indexesMadeBy(t, await t.import(csv('id', '1')))).toEqual([]);
    expect(await indexesMadeBy(t, await t.import(MANY))).toEqual([true]);
    expect(await indexesOf(t)).toEqual([]);
    await t.sql('CREATE INDEX own ON kids (a)');
    expect(await indexesMadeBy(t, await t.import(MANY))).toEqual([]);
  },
);

on('postgres', "a partition's own index outlasts those that an undo makes", async (t) => {
  await t.sql(
    UNINDEXED.replace(
      'REFERENCES t (id));',
      `REFERENCES t (id)) PARTITION BY LIST (a); CREATE TABLE kids0 PARTITION OF kids FOR VALUES IN (0);
       CREATE TABLE kids1 PARTITION OF kids DEFAULT; CREATE INDEX own ON kids1 (a);`,
    ),
  );
  expect(await indexesMadeBy(t, await t.import(MANY))).toEqual([true]);
  expect(await indexesOf(t)).toEqual([['own']]);
});

on('postgres', 'an undo does without the index while the application uses the table', async (t) => {
  await t.sql(UNINDEXED);
  const run = await t.import(MANY);
  await (await t.application()).run('BEGIN; SELECT count(*) FROM kids');
  expect(await indexesMadeBy(t, run)).toEqual([false]);
});
