// What the unchanged-row filter and the chunked merge have to get right, beyond what the property tests draw.
import { expect } from 'vitest';
import type { Progress } from '../../src/index.js';
import { inSmallChunks, LONG, traced } from '../support/fast-paths.js';
import { ALL, counts, csv, linesOf, on, range, SERVERS, said, type Trial, until } from '../support/trial.js';
import { blocked } from '../support/waiting.js';

const COUNT = 30_000;
const TABLE = 'CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer CHECK (n <> 13), pad varchar(40))';
const rowOf = (i: number, n: number | string = i + 100) => `k${i},${n},${'x'.repeat(40)}`;
const fileOf = (rows: string[]) => `k,n,pad\n${rows.join('\n')}\n`;
const yesterday = range(COUNT, (i) => rowOf(i));
const today = range(COUNT, (i) => rowOf(i, i % 20 === 7 ? -1 : undefined));

async function fill(t: Trial, table = TABLE): Promise<() => Promise<void>> {
  inSmallChunks({ minRows: 2000 });
  await t.sql(table);
  await t.import(fileOf(yesterday));
  const state = () => t.rows('SELECT count(*), sum(n), sum(id) FROM t');
  const before = await state();
  return async () => expect(await state()).toEqual(before);
}

for (const [order, arrange] of Object.entries({
  'the same': (rows: string[]) => rows,
  'the opposite': (rows: string[]) => rows.toReversed(),
})) {
  on(ALL, `rows in ${order} order as their records are spared, and the rest is written and undone`, async (t) => {
    const expectAsBefore = await fill(t);
    const rows = arrange([...today.with(9000, rowOf(9000, 13)).with(9001, rowOf(9001, 'x')), 'new1,0,', 'new2,0,']);
    const { events, result } = await traced(() => t.load(fileOf(rows)));
    expect(result.fastPaths).toEqual(['unchanged_row_filter', 'chunked_merge']);
    expect(events).toEqual([]);
    expect(result.records.t).toEqual(counts(2, 1500, COUNT - 1502));
    const outcomeOf = (row: string) =>
      /,(?:13|x),/.test(row)
        ? 'failed'
        : /^new/.test(row)
          ? 'inserted'
          : /,-1,/.test(row)
            ? 'updated'
            : row.split(',')[0];
    const outcomes = await t.outcomes(result);
    expect(outcomes.map(({ outcome, keys }) => (outcome === 'unchanged' ? keys?.t?.k : outcome))).toEqual(
      rows.map(outcomeOf),
    );
    await t.has("SELECT k FROM t WHERE k LIKE 'new%' ORDER BY id", ...arrange(['new1', 'new2']));
    expect((await t.undo(result)).records.t).toEqual({ deleted: 2, restored: 1500, left: 0 });
    await expectAsBefore();
  });
}

on(ALL, 'of the rows with one key, the last wins, whether or not it is what the record holds', async (t) => {
  await fill(t);
  const { events, result } = await traced(() => t.load(fileOf([...today, rowOf(7), rowOf(8, -2), rowOf(9)])));
  expect(result.fastPaths).toEqual(['unchanged_row_filter']);
  expect(events).toEqual(expect.arrayContaining(['rolled back', 'read again']));
  expect(result.records.t).toEqual(counts(0, 1500, COUNT - 1500));
  expect(result.warnings).toEqual([said(/3 rows/)]);
  await t.has("SELECT n FROM t WHERE k IN ('k7', 'k8', 'k9') ORDER BY k", '107', '-2', '109');
  const outcomes = (await t.outcomes(result)).map(({ outcome }) => outcome);
  expect([outcomes.slice(7, 10), outcomes.slice(COUNT)]).toEqual(Array(2).fill(['unchanged', 'updated', 'unchanged']));
});

on('sqlite', 'a repeated key is counted among more unchanged rows than the filter logs in memory', async (t) => {
  const rows = range(70_000, (i) => rowOf(i));
  await t.sql(TABLE);
  await t.import(fileOf(rows));
  const file = fileOf([...rows, rowOf(8, -2)]);
  for (const result of [await t.plan(file), await t.import(file)])
    expect([result.fastPaths, result.records.t]).toEqual([['unchanged_row_filter'], counts(0, 1, 69_999)]);
});

on('mysql', 'a key that only the database can compare brings back the rows that were spared', async (t) => {
  await t.sql(
    "CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer); INSERT INTO t (k, n) VALUES ('a', 1), ('e', 1)",
  );
  const { events, result } = await traced(() => t.load(LONG.file('k,n', 'a,1', 'é,2', 'e,1', 'á,3')));
  expect(events).toContain('read again');
  expect(result.records.t).toEqual(counts(0, 1, 1));
  await t.has('SELECT k, n FROM t ORDER BY id', 'a|3', 'e|1');
});

on(ALL, 'a record that the application changed since the last import is put right', async (t) => {
  await fill(t);
  await t.sql("UPDATE t SET pad = upper(pad) WHERE k = 'k29000'; DELETE FROM t WHERE k = 'k5'");
  const result = await t.load(fileOf(yesterday));
  expect([result.fastPaths.includes('unchanged_row_filter'), result.records.t]).toEqual([
    true,
    counts(1, 1, COUNT - 2),
  ]);
});

on(
  ALL,
  'a blank that has to clear its field is not filtered out, and null is not taken for an empty text',
  async (t) => {
    await t.sql(`CREATE TABLE t (id $ID, k varchar(9) UNIQUE, s varchar(9));
    INSERT INTO t (k, s) VALUES ('a', NULL), ('b', ''), ('c', 'x')`);
    const file = LONG.file('k,s', 'a,', 'b,', 'c,');
    expect((await t.load(file)).records.t).toEqual(counts(0, 0, 3));
    const result = await t.load(file, { blanks: 'clear' });
    expect([result.fastPaths.includes('unchanged_row_filter'), result.records.t]).toEqual([true, counts(0, 2, 1)]);
  },
);

on('sqlite', 'bytes are not taken for the text that spells them, nor that for bytes', async (t) => {
  await t.sql(String.raw`CREATE TABLE t (id $ID, k text UNIQUE, s text, b blob);
    INSERT INTO t (k, s, b) VALUES ('a', '\x41', x'41'), ('b', x'41', x'41'), ('c', '\x41', '\x41')`);
  const result = await t.load(LONG.file('k,s,b', ...['a', 'b', 'c'].map((k) => `${k},\\x41,0x41`)));
  expect([result.fastPaths.includes('unchanged_row_filter'), result.records.t]).toEqual([true, counts(0, 2, 1)]);
});

on(ALL, 'a record that "where" leaves out does not filter out its row', async (t) => {
  await t.sql(`CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer, gone integer);
    INSERT INTO t (k, n, gone) VALUES ('a', 1, 0), ('b', 1, 1)`);
  const options = t.template({ records: [{ table: 't', key: ['k'], where: { gone: 0 } }] });
  const file = LONG.file('k,n', 'a,1', 'b,1');
  const long = await t.load(file, options);
  const short = await t.load(csv('k,n', 'a,1', 'b,1'), options);
  expect([linesOf(long), long.records]).toEqual([[LONG.lineOf(1)], short.records]);
});

on(ALL, 'rows that can clash with each other are spared, and the rest is merged as a whole', async (t) => {
  await t.sql(`CREATE TABLE t (id $ID, k varchar(9) UNIQUE, seat integer UNIQUE);
    INSERT INTO t (k, seat) VALUES ('a', 1), ('b', 2), ('c', 3)`);
  const { events, result } = await traced(() =>
    t.load(LONG.file('k,seat', 'a,1', 'b,3', 'c,4', 'd,1'), { key: ['k'] }),
  );
  expect([
    result.fastPaths.includes('unchanged_row_filter'),
    result.fastPaths.includes('chunked_merge'),
    events.includes('rolled back'),
  ]).toEqual([true, false, true]);
  expect([linesOf(result), result.records.t]).toEqual([[LONG.lineOf(3)], counts(0, 2, 1)]);
  expect((await t.outcomes(result))[0]).toMatchObject({ outcome: 'unchanged', keys: { t: { k: 'a' } } });
});

on(
  ALL,
  'a file that starts as it was and goes on with more new rows than memory should hold is written whole',
  async (t) => {
    const wide = range(100, (i) => `c${i}`);
    await t.sql(`CREATE TABLE t (id $ID, k integer UNIQUE, ${wide.map((name) => `${name} integer`)})`);
    const fileWith = (count: number) => `k,${wide}\n${range(count, (i) => `${i}${',1'.repeat(100)}`).join('\n')}\n`;
    await t.import(fileWith(3000));
    const result = await t.import(fileWith(90_000));
    expect([result.fastPaths.includes('chunked_merge'), result.records.t]).toEqual([true, counts(87_000, 0, 3000)]);
    await t.has('SELECT count(*) FROM t a JOIN t b ON b.k = a.k + 1 WHERE b.id > a.id', '89999');
  },
);

on(ALL, 'a table that is far larger than the file is not read', async (t) => {
  await fill(t);
  const result = await t.load(LONG.file('k,n,pad', rowOf(0), rowOf(1, -1)));
  expect([result.fastPaths.includes('unchanged_row_filter'), result.records.t]).toEqual([false, counts(0, 1, 1)]);
});

on(ALL, 'whatever stops a daily file late, its chunks are rolled back', async (t) => {
  const expectAsBefore = await fill(t);
  const controller = new AbortController();
  const onProgress = ({ rows }: Progress) => rows > 28_000 && controller.abort();
  const strict = t.template({ records: [{ table: 't' }], thresholds: { failure: 1 } });
  const stopped = [
    await t.import(fileOf(today), { signal: controller.signal, onProgress }),
    await t.import(Buffer.concat([Buffer.from(fileOf(today)), Buffer.from([0xff, 10])])),
    await t.import(fileOf([...today, 'z,13,']), strict),
  ];
  expect(stopped.map(({ errors }) => errors)).toEqual(
    [/interrupted/, /not utf-8/, /threshold/].map((cause) =>
      expect.arrayContaining([expect.objectContaining(said(cause))]),
    ),
  );
  await expectAsBefore();
});

on(SERVERS, 'a record that the application deletes during a chunk is inserted again', async (t) => {
  await fill(t);
  const app = await t.application();
  await app.run("BEGIN; DELETE FROM t WHERE k = 'k20007'");
  const importing = traced(() => t.import(fileOf(today.with(3, rowOf(3, 13)))));
  await blocked(t);
  await app.run('COMMIT');
  const { events, result } = await importing;
  expect(events).toContain('rolled back');
  expect([linesOf(result), result.records.t]).toEqual([[5], counts(1, 1499, COUNT - 1501)]);
  expect((await t.undo(result)).records.t).toEqual({ deleted: 1, restored: 1499, left: 0 });
});

on(
  'postgres',
  'an import that has to wait its turn spares nothing, since the one ahead may change any record',
  async (t) => {
    await fill(t);
    const ahead = await t.application();
    await ahead.run(`BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('lading "public"."t"', 0))`);
    let isWaiting = false;
    const importing = t.import(fileOf(yesterday), { onProgress: ({ phase }) => (isWaiting ||= phase === 'waiting') });
    await until(() => isWaiting);
    await ahead.run("LOCK TABLE t NOWAIT; UPDATE t SET n = 0 WHERE k = 'k1'; COMMIT");
    expect((await importing).records.t).toEqual(counts(0, 1, COUNT - 1));
  },
);
