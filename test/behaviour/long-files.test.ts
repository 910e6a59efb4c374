// What the fast paths for long files have to get right, beyond what the property tests draw.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { ImportOptions, ImportResult, Progress } from '../../src/index.js';
import { LONG, traced } from '../support/fast-paths.js';
import { ALL, counts, csv, linesOf, on, range, SERVERS, said, type Trial, until } from '../support/trial.js';
import { blocked } from '../support/waiting.js';

const TABLE = 'CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer)';
const COUNT = 30_000;
const many = range(COUNT, (i) => `k${i},${i},${'x'.repeat(40)}`);
const fileOf = (rows: string[]) => `k,n,pad\n${rows.join('\n')}\n`;

/** Each row's number is its position, so the history and the table can be held to each other. */
async function expectOwnIds(t: Trial, run: ImportResult): Promise<void> {
  const ids = new Map((await t.rows('SELECT n, id FROM t')).map(([n, id]) => [Number(n) + 2, id]));
  const outcomes = await t.outcomes(run);
  const inserted = outcomes.filter(({ outcome }) => outcome === 'inserted');
  expect(inserted.length).toBeGreaterThan(COUNT - 10);
  expect(inserted.filter(({ line, keys }) => ids.has(line) && keys?.t?.id !== ids.get(line))).toEqual([]);
}

on(ALL, 'an empty table gets ids in the order of the file, with no gaps, and bad rows can be retried', async (t) => {
  await t.sql(TABLE);
  const { events, result } = await traced(() => t.load(fileOf(many.with(20_000, 'k20000,bad,'))));
  expect([result.fastPaths, events]).toEqual([['direct_load'], []]);
  expect([linesOf(result), result.records.t]).toEqual([[20_002], counts(COUNT - 1)]);
  await t.has('SELECT count(*) FROM t WHERE id <> CASE WHEN n < 20000 THEN n + 1 ELSE n END', '0');
  await expectOwnIds(t, result);
  expect((await t.retry(result)).rows).toMatchObject({ read: 1, failed: 1 });
  await t.sql("UPDATE t SET n = NULL WHERE k = 'k7'");
  expect((await t.undo(result)).records.t).toEqual({ deleted: COUNT - 2, restored: 0, left: 1 });
  await t.has('SELECT k FROM t', 'k7');
});

on(ALL, 'an undo sees any change to a field that a direct load left to the table', async (t) => {
  const random = { sqlite: '(abs(random()))', postgres: 'random()', mysql: '(rand())' }[t.kind];
  for (const [rest, expected] of [
    ["s varchar(9) DEFAULT 'x'", ['records read back']],
    ['s varchar(9)', []],
    [`s varchar(9), r double precision DEFAULT ${random}`, ['records read back']],
  ]) {
    await t.sql(`DROP TABLE IF EXISTS t; CREATE TABLE t (id $ID, k varchar(9) UNIQUE, ${rest})`);
    const { events, result } = await traced(() => t.import(LONG.file('k,pad', 'a,', 'b,', 'c,')));
    expect([result.fastPaths, events]).toEqual([['direct_load'], expected]);
    await t.sql("UPDATE t SET s = CASE WHEN s IS NULL THEN '' END WHERE k = 'b'");
    expect((await t.undo(result)).records.t).toEqual({ deleted: 2, restored: 0, left: 1 });
  }
});

on('mysql', 'records whose defaults differ are read back', async (t) => {
  await t.sql('CREATE TABLE t (id $ID, k varchar(9) UNIQUE, twice varchar(20) DEFAULT (concat(k, k)))');
  const { events, result } = await traced(() => t.import(LONG.file('k,pad', 'a,', 'b,')));
  expect([result.fastPaths, events]).toEqual([['direct_load'], ['records read back']]);
  expect((await t.undo(result)).records.t).toEqual({ deleted: 2, restored: 0, left: 0 });
});

on('postgres', 'records whose ids go up in steps are read back', async (t) => {
  await t.sql(
    'CREATE TABLE t (id integer GENERATED ALWAYS AS IDENTITY (INCREMENT 2) PRIMARY KEY, k text UNIQUE, n integer)',
  );
  const { events, result } = await traced(() => t.import(fileOf(many)));
  expect([result.fastPaths, events]).toEqual([['direct_load'], ['records read back']]);
  await expectOwnIds(t, result);
});

on('sqlite', 'a URN does not find the record that a direct load gave its old id to', async (t) => {
  await t.sql(TABLE);
  const byUrn = t.template({ records: [{ table: 't', urn: 'u-{k}', key: [] }] });
  await t.import(csv('k,n', 'old,1'), byUrn);
  await t.sql('DELETE FROM t');
  const plain = { table: 't', key: ['k'] };
  expect((await t.import(LONG.file('k,n', 'a,1'), plain)).fastPaths).toContain('direct_load');
  expect((await t.import(csv('k,n', 'old,2'), byUrn)).records.t).toEqual(counts(1));
});

on(ALL, 'a late repeat takes the direct load back, and no row or failure is lost or told twice', async (t) => {
  await t.sql(TABLE);
  const rows = many
    .with(5, 'k5,five,')
    .with(20_000, 'k20000,bad,')
    .with(25_000, 'k1,-1,')
    .with(29_000, 'k29000,worse,');
  const { events, result } = await traced(() => t.load(fileOf(rows)));
  expect([result.fastPaths, events]).toEqual([[], ['rolled back', 'read again']]);
  expect([linesOf(result), result.records.t]).toEqual([[7, 20_002, 29_002], counts(COUNT - 4)]);
  await t.has("SELECT n, (SELECT count(*) FROM t) FROM t WHERE k = 'k1'", `-1|${COUNT - 4}`);
});

for (const [what, change, records] of [
  ['has the key of a row', '', counts(COUNT - 1, 1)],
  ['has another key', "DELETE FROM t WHERE k = 'k15000';", counts(COUNT)],
] as const) {
  on(SERVERS, `a record that the application adds during a direct load, and that ${what}`, async (t) => {
    await t.sql(TABLE);
    const app = await t.application();
    await app.run("BEGIN; INSERT INTO t (k, n) VALUES ('k15000', -1), ('theirs', -2)");
    const importing = traced(() => t.import(fileOf(many)));
    await blocked(t);
    await app.run(`${change} COMMIT`);
    const { events, result } = await importing;
    expect(events).toContain('read again');
    expect(result).toMatchObject({ status: 'completed', records: { t: records } });
    await expectOwnIds(t, result);
    expect((await t.undo(result)).status).toBe('undone');
    await t.has('SELECT n FROM t ORDER BY n', '-2', ...(change ? [] : ['-1']));
  });
}

on(ALL, 'whatever stops a long load, nothing is written', async (t) => {
  await t.sql(TABLE);
  const once = (act: () => void) => {
    let isDone = false;
    return ({ rows }: Progress) => {
      if (rows > 20_000 && !isDone) act();
      isDone ||= rows > 20_000;
    };
  };
  const controller = new AbortController();
  const stopped = [
    await t.import(fileOf(many), { signal: controller.signal, onProgress: once(() => controller.abort()) }),
    await t.import(fileOf(many), { onProgress: once(() => appendFileSync(join(t.folder, 'in.csv'), 'z,1,\n')) }),
    await t.import(Buffer.concat([Buffer.from(fileOf(many)), Buffer.from([0xff, 10])])),
    await t.import(fileOf([...many, 'z,bad,']), t.template({ records: [{ table: 't' }], thresholds: { failure: 1 } })),
  ];
  expect(stopped.map(({ errors }) => errors)).toEqual(
    [/interrupted/, /changed while/, /not utf-8/, /threshold/].map((cause) =>
      expect.arrayContaining([expect.objectContaining(said(cause))]),
    ),
  );
  await t.has('SELECT count(*) FROM t', '0');
});

on(ALL, 'a file is not appended twice by way of a direct load', async (t) => {
  await t.sql('CREATE TABLE t (id $ID, k varchar(9), n integer)');
  expect((await t.import(fileOf(many), { append: true })).fastPaths).toContain('direct_load');
  await t.sql('DELETE FROM t');
  const again = await t.import(fileOf(many), { append: true });
  expect(again).toMatchObject({ rows: { read: COUNT }, errors: [said(/already appended/)] });
});

on('postgres', 'an import that waits its turn holds nothing that the one ahead may need', async (t) => {
  await t.sql(`${TABLE}; INSERT INTO t (k) VALUES ('old')`);
  const ahead = await t.application();
  await ahead.run(`BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('lading "public"."t"', 0))`);
  let isWaiting = false;
  const importing = t.import(fileOf(many), { onProgress: ({ phase }) => (isWaiting ||= phase === 'waiting') });
  await until(() => isWaiting);
  await ahead.run('LOCK TABLE t NOWAIT; TRUNCATE t; COMMIT');
  const result = await importing;
  expect(result.records.t).toEqual(counts(COUNT));
  await expectOwnIds(t, result);
});

on('postgres', 'ids that do not rise are not taken to be in order', async (t) => {
  await t.sql(
    'CREATE TABLE t (id integer GENERATED ALWAYS AS IDENTITY (INCREMENT -1) PRIMARY KEY, k text UNIQUE, n integer)',
  );
  const { events, result } = await traced(() => t.import(fileOf(many)));
  expect([result.fastPaths, events]).toEqual([['direct_load'], ['records read back']]);
  await expectOwnIds(t, result);
});

on('mysql', 'bits do not go in directly, nor instants where the server has another zone than UTC', async (t) => {
  for (const [type, value, stored] of [
    ['bit(8)', '5', '5'],
    ['timestamp NULL', '2025-03-09 14:05:00', '20250309140500'],
  ]) {
    await t.sql(`DROP TABLE IF EXISTS t; CREATE TABLE t (id $ID, k varchar(9) UNIQUE, v ${type})`);
    expect((await t.import(LONG.file('k,v', `a,${value}`))).fastPaths).not.toContain('direct_load');
    await t.has('SELECT v + 0 FROM t', String(stored));
  }
});

on('sqlite', 'each kind of value gets to the thread of the database as it is, staged or not', async (t) => {
  await t.sql('CREATE TABLE t (id $ID, n bigint, x real, b blob, s text, yes boolean)');
  const rows = ['9007199254740993,0.1,0x00ff,😀é,yes', '-5,,,"a\0b",no', ',1e300,,007,'];
  const file = LONG.file('n,x,b,s,yes', ...range(30, (i) => rows[i % 3] ?? ''));
  const append = async () => (await t.import(file, { append: true, force: true })).fastPaths;
  expect(await append()).toEqual(['direct_load']);
  await t.sql('CREATE TRIGGER noted AFTER INSERT ON t BEGIN SELECT 1; END');
  expect(await append()).toEqual([]);
  await t.has(
    'SELECT (id - 1) % 3, count(*), quote(n), x, quote(b), hex(s), quote(yes) FROM t GROUP BY 1, 3, 4, 5, 6, 7',
    "0|20|9007199254740993|0.1|X'00FF'|F09F9880C3A9|1",
    '1|20|-5|∅|NULL|610062|0',
    '2|20|NULL|1e+300|NULL|303037|NULL',
  );
});

on('sqlite', 'errors from the database thread are reported as for a short file', async (t) => {
  await t.sql(TABLE);
  const files = [csv('k,n', 'a,1'), LONG.file('k,n', 'a,1')];
  const errorsOf = async (options: ImportOptions) => {
    const errors = [];
    for (const file of files) errors.push((await t.import(file, options)).errors);
    return errors;
  };
  for (const to of [`sqlite:${t.file('notes.db', 'no database at all')}`, `sqlite:${t.folder}`]) {
    const [short, long] = await errorsOf({ to });
    expect([short, long]).toEqual([[said(/Cannot open .* as an SQLite database/)], short]);
  }
  await (await t.application()).run('BEGIN IMMEDIATE');
  const [short, long] = await errorsOf({ lockTimeout: '1s' });
  expect([short, long]).toMatchObject([[{ code: 'lock_timeout', remedy: { setting: 'lockTimeout' } }], short]);
});

const CASELESS = {
  sqlite: 'CREATE TABLE t (id $ID, k varchar(9) COLLATE NOCASE UNIQUE, n integer CHECK (n < 9))',
  postgres: 'CREATE EXTENSION citext; CREATE TABLE t (id $ID, k citext UNIQUE, n integer CHECK (n < 9))',
  mysql: 'CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer CHECK (n < 9))',
};

on(ALL, 'a later long file that changes nothing still overtakes a retry, however it spells the keys', async (t) => {
  await t.sql(CASELESS);
  await t.sql("INSERT INTO t (k, n) VALUES ('a', 1), ('b', 1), ('c', 1), ('d', 1), ('e', 1)");
  const first = await t.import(
    csv('k,n', 'a,x', 'b,x', 'c,x', 'd,x', 'e,x', 'f,1'),
    t.template({ records: [{ table: 't' }] }),
  );
  const result = await t.load(LONG.file('k,n', 'a,1', 'B,1', 'C,1', 'C,', 'd,9'));
  expect(result.fastPaths).toEqual(['unchanged_row_filter']);
  expect(result.records.t).toEqual(counts(0, 0, 3));
  const outcomes = await t.outcomes(result);
  expect(outcomes.map(({ keys }) => keys?.t)).toEqual([{ k: 'a' }, { id: '2' }, { id: '3' }, { id: '3' }, undefined]);

  t.template({ records: [{ table: 't', key: ['k'], fields: { k: 'k', n: { value: 2 } } }] });
  expect((await t.retry(first)).rows).toMatchObject({ skipped: 3, imported: 2 });
  await t.has('SELECT k, n FROM t ORDER BY id', 'a|1', 'b|1', 'c|1', 'd|2', 'e|2', 'f|1');
});
