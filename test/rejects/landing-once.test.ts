// A failed row lands once, through whichever rejects files and retries it goes.

import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { importFile, purge, retry } from '../../src/index.js';
import { pageOfFailures } from '../../src/run/commands/failures.js';
import { calling, plugin } from '../rows/support.js';
import { onEach, SERVICES } from '../services/support.js';
import { refusedBy } from '../support/guards.js';
import { completed, refused, rejectsOf, warned } from '../support/sources.js';
import { ALL, csv, on, ROOT, SERVERS, said, type Trial } from '../support/trial.js';

const PAY = 'CREATE TABLE t (id $ID, who varchar(9), n integer)';
const KEYED = 'CREATE TABLE t (who varchar(9) PRIMARY KEY, n integer)';
const FILE = csv('who,n', 'Ada,1', 'Bo,two', 'Cy,three');
const ROWS = 'SELECT who, n FROM t ORDER BY who, n';
const EVERYONE = ['Ada|1', 'Bo|2', 'Cy|3'];
const APPEND = { append: true };
const AS_NULLS = { source: { nulls: ['two', 'three'] } };

const bo = (text: string) => text.replace('Bo,two', 'Bo,2');
const cy = (text: string) => text.replace('Cy,three', 'Cy,3');
const withoutTags = (text: string) => text.replace(/ \[run \w+ line \d+]/g, '');

async function stillFailed(t: Trial, { run }: { run: string }): Promise<number[]> {
  const home = process.cwd();
  process.chdir(t.folder);
  const { rows } = await pageOfFailures({ run }).finally(() => process.chdir(home));
  return rows.map(({ line }) => line);
}

for (const mode of ['bulk', 'rows'] as const) {
  on(ALL, `rejects that are fixed in two rounds land once, in ${mode} mode`, async (t) => {
    await t.sql(PAY);
    const options = { ...APPEND, mode };
    const first = await t.import(FILE, options);
    const half = bo(await rejectsOf(t, first));
    const second = await t.load(half, options);
    expect(await stillFailed(t, first)).toEqual([4]);
    expect(await t.show(first)).toMatchObject(warned(new RegExp(`${second.run}. Still failed: 1 row`)));
    expect(await t.load(cy(half), options)).toMatchObject({
      ...completed,
      rows: { imported: 1, skipped: 1 },
      warnings: [{ line: 2, ...said(new RegExp(`run ${second.run} has already imported`)) }],
    });
    for (const run of [first, second]) expect((await t.retry(run, AS_NULLS)).rows.read).toBe(0);
    await t.undo(second);
    expect(await stillFailed(t, first)).toEqual([3]);
    await t.retry(first, AS_NULLS);
    await t.has(ROWS, 'Ada|1', 'Bo|∅', 'Cy|3');
  });
}

on('sqlite', 'a row that a retry has landed is left out of its rejects file', async (t) => {
  await t.sql(PAY);
  const first = await t.import(FILE, APPEND);
  const rejects = await rejectsOf(t, first);
  await t.retry(first, { source: { nulls: ['two'] } });
  expect((await t.load(cy(bo(rejects)), APPEND)).rows).toMatchObject({ imported: 1, skipped: 1 });
  await t.has(ROWS, 'Ada|1', 'Bo|∅', 'Cy|3');
});

on('sqlite', 'a file that wrote nothing is not appended afresh once its rejects have landed', async (t) => {
  await t.sql(PAY);
  const file = csv('who,n', 'Bo,two', 'Cy,three');
  const first = await t.import(file, APPEND);
  await t.import(bo(await rejectsOf(t, first)), APPEND);
  expect(await t.load(file, { ...APPEND, ...AS_NULLS })).toMatchObject(
    refused(/rejects were already appended/, 'error'),
  );
  await t.retry(first, AS_NULLS);
  await t.has(ROWS, 'Bo|2', 'Cy|∅');
});

on('sqlite', 'rejects of rejects, and their retries, count for every run before them', async (t) => {
  await t.sql(PAY);
  const first = await t.import(`${FILE}Di,four\n`, APPEND);
  const rejects = await rejectsOf(t, first);
  const second = await t.import(bo(rejects), APPEND);
  const third = await t.import(cy(await rejectsOf(t, second)), APPEND);
  expect([await stillFailed(t, first), await stillFailed(t, second)]).toEqual([[5], [4]]);
  await t.retry(third, { source: { nulls: ['four'] } });
  expect([await stillFailed(t, first), await stillFailed(t, second)]).toEqual([[], []]);
  expect((await t.load(cy(bo(rejects)).replace('Di,four', 'Di,4'), APPEND)).rows.imported).toBe(0);
  await t.has(ROWS, ...EVERYONE, 'Di|∅');
});

on('sqlite', 'rows may be sorted, deleted, copied and added, and columns added', async (t) => {
  await t.sql(PAY);
  const first = await t.import(`${FILE}Di,four\n`, APPEND);
  const [header = '', two = '', three = ''] = (await rejectsOf(t, first)).split('\r\n');
  const rows = [header, three, bo(two), two.replace('Bo,two', 'Ed,5'), 'Flo,6,,'];
  const edited = csv(...rows.map((row, i) => `${row},${i === 0 ? 'checked' : 'yes'}`));
  expect(await t.load(edited, APPEND)).toMatchObject({
    errors: [{ line: 2 }, { line: 4, ...said(/^Line 3 is the same/) }],
  });
  expect((await t.load(cy(edited).replace(/Ed,5.*/, 'Ed,5,,,'), APPEND)).rows).toMatchObject({
    imported: 2,
    skipped: 2,
  });
  expect(await stillFailed(t, first)).toEqual([5]);
  await t.has(ROWS, ...EVERYONE, 'Ed|5', 'Flo|6');
});

on('sqlite', 'a row that is changed after it has landed fails, unless its key makes that an update', async (t) => {
  await t.sql(PAY);
  for (const [options, status, n] of [
    [APPEND, 'partial', 2],
    [{ key: ['who'] }, 'completed', 20],
  ] as const) {
    await t.sql('DELETE FROM t');
    const given = 'key' in options ? { key: [...options.key] } : options;
    const half = bo(await rejectsOf(t, await t.import(FILE, given)));
    await t.import(half, given);
    expect((await t.load(cy(half).replace('Bo,2', 'Bo,20'), given)).status).toBe(status);
    await t.has(ROWS, 'Ada|1', `Bo|${n}`, 'Cy|3');
  }
});

for (const [name, strip] of [
  ['an older Lading wrote', withoutTags],
  ['has lost its errors', (text: string) => text.replace(/,"n: .*/g, ',')],
] as const) {
  on('sqlite', `a rejects file that ${name} is recognised by its rows`, async (t) => {
    await t.sql(PAY);
    const first = await t.import(FILE, APPEND);
    const other = await t.import(csv('who,n', 'Ada,9', 'Ed,two', 'Flo,three'), APPEND);
    const half = bo(strip(await rejectsOf(t, first)));
    await t.load(half, APPEND);
    await t.load(cy(half), APPEND);
    expect([await stillFailed(t, first), await stillFailed(t, other)]).toEqual([[], [3, 4]]);
    await t.has(ROWS, 'Ada|1', 'Ada|9', 'Bo|2', 'Cy|3');
  });
}

on('sqlite', 'the rejects of a purged run, or of another workspace, land once', async (t) => {
  await t.sql(PAY);
  const forget = [
    (run: string) => purge(run, { workspace: t.folder }),
    () => rmSync(join(t.folder, '.lading'), { recursive: true }),
  ];
  for (const [i, lose] of forget.entries()) {
    await t.sql('DELETE FROM t');
    const first = await t.import(FILE + '\n'.repeat(i), APPEND);
    const half = bo(await rejectsOf(t, first));
    await lose(first.run);
    expect(await t.load(half, APPEND)).toMatchObject(warned(/cannot be compared/));
    await t.load(cy(half), APPEND);
    await t.has(ROWS, ...EVERYONE);
  }
});

on(
  'sqlite',
  'a rejects file of the first release lands once, in a workspace that lacks its run or has it',
  async (t) => {
    await t.sql(PAY);
    const half = bo(readFileSync(join(ROOT, 'test/fixtures/release-1/pay.rejects.csv'), 'utf8'));
    const rounds = [await t.load(half, APPEND), await t.load(cy(half), APPEND)];
    await t.has(ROWS, 'Bo|2', 'Cy|3');
    for (const run of rounds) await t.undo(run);
    const first = await t.import(FILE, APPEND);
    for (const text of [half, cy(half)]) await t.load(text, APPEND);
    expect(await stillFailed(t, first)).toEqual([]);
    await t.has(ROWS, ...EVERYONE);
  },
);

on('sqlite', 'nothing is appended once the run that may have landed it is purged', async (t) => {
  await t.sql(PAY);
  const first = await t.import(FILE, APPEND);
  const half = bo(await rejectsOf(t, first));
  await purge((await t.import(half, APPEND)).run, { workspace: t.folder });
  for (const result of [await t.load(cy(half), APPEND), await t.retry(first, AS_NULLS)])
    expect(result).toMatchObject({ status: 'error', errors: [refusedBy('duplicates', 'run_purged', /was purged/)] });
  await t.has(ROWS, 'Ada|1', 'Bo|2');
});

on('sqlite', 'rows that went to another table or database are still failed', async (t) => {
  await t.sql(`${PAY}; CREATE TABLE aside (who text, n text)`);
  const first = await t.import(FILE, APPEND);
  const rejects = cy(bo(await rejectsOf(t, first)));
  expect((await t.import(rejects, { ...APPEND, table: 'aside' })).rows.imported).toBe(2);
  const to = `sqlite:${join(t.folder, 'other.db')}`;
  expect((await t.import(rejects, { ...APPEND, to, create: true })).rows.imported).toBe(2);
  expect(await stillFailed(t, first)).toEqual([3, 4]);
  await t.load(rejects, APPEND);
  await t.has(ROWS, ...EVERYONE);
});

on(SERVERS, 'a retry and two rejects files that run at once land a row once', async (t) => {
  await t.sql(PAY);
  const first = await t.import(FILE, APPEND);
  const half = bo(await rejectsOf(t, first));
  const where = { workspace: t.folder, to: t.url };
  await Promise.all([
    ...[half, cy(half)].map((text, i) => importFile(t.file(`${i}.csv`, text), { ...where, ...APPEND, table: 't' })),
    retry(first.run, { ...where, ...AS_NULLS }),
  ]);
  await t.has("SELECT count(*) FROM t WHERE who = 'Bo'", '1');
});

for (const mode of ['bulk', 'rows'] as const) {
  on(ALL, `a rejects file is as old as its import, in ${mode} mode`, async (t) => {
    await t.sql(KEYED);
    const monday = await t.import(csv('who,n', 'a,x', 'a,2', 'b,x', 'c,1', 'c,x', 'd,x', 'e,x', 'e,y'), { mode });
    const tuesday = await t.import(csv('who,n', 'b,5', 'd,x'), { mode });
    const result = await t.load((await rejectsOf(t, monday)).replaceAll(',x,', ',7,'), { mode });
    expect(result.rows).toMatchObject({ imported: 3, skipped: 2, failed: 1 });
    await t.has(ROWS, 'a|2', 'b|5', 'c|7', 'd|7', 'e|7');
    await t.load((await rejectsOf(t, tuesday)).replace(',x,', ',8,'), { mode });
    await t.retry(monday, { lines: [9], source: { nulls: ['y'] } });
    await t.has(ROWS, 'a|2', 'b|5', 'c|7', 'd|8', 'e|∅');
  });
}

onEach(SERVICES, 'rejects that are fixed in two rounds are sent once', async ({ t, parts, feed }) => {
  const options = feed({ key: [] });
  const first = await t.import(csv('SKU,Qty', 'a,1', 'b,two', 'c,three'), options);
  const half = (await rejectsOf(t, first)).replace('b,two', 'b,2');
  await t.import(half, options);
  await t.import(half.replace('c,three', 'c,3'), options);
  expect((await t.retry(first)).rows.read).toBe(0);
  expect(parts.rows('SKU')).toEqual(['a', 'b', 'c']);
});

on('sqlite', 'a method is not called again for a row that a rejects file has run, or may have', async (t) => {
  const called: unknown[] = [];
  let refusals = ['a', 'b', 'c'];
  plugin(t, (lading) =>
    lading.method('Any/Thing', ({ k }, { query }) => {
      if (refusals.includes(String(k))) throw new Error('Not today');
      called.push(k);
      if (k === 'b') void query('INSERT INTO nope VALUES (1)');
    }),
  );
  const options = t.template(calling('Any/Thing'));
  const first = await t.import(csv('k', 'a', 'b', 'c'), options);
  const rejects = await rejectsOf(t, first);
  refusals = ['c'];
  await t.import(rejects, options);
  refusals = [];
  for (const result of [await t.import(`${rejects}\r\n`, options), await t.retry(first)])
    expect(result.errors).toMatchObject([said(/may have, saved or sent part of this row/)]);
  expect(called).toEqual(['a', 'b', 'c']);
});

for (const [kind, edit] of [
  ['its own', (text: string) => text],
  ['untagged', withoutTags],
] as const) {
  on(ALL, `a refused second append has the failed rows of the first, in ${kind} rejects`, async (t) => {
    await t.sql(PAY);
    const first = await t.import(FILE, APPEND);
    const second = await t.import(FILE, APPEND);
    expect(second.errors[0]).toMatchObject({ code: 'already_imported' });
    const rejects = cy(bo(edit(await rejectsOf(t, second))));
    await t.retry(first, { mends: [{ line: 3, cells: { n: '2' } }] });
    expect(await stillFailed(t, second)).toEqual([4]);
    expect((await t.retry(second, { lines: [3], ...AS_NULLS })).errors).toMatchObject([{ code: 'nothing_to_retry' }]);
    expect((await t.import(rejects, APPEND)).rows).toMatchObject({ imported: 1, skipped: 1 });
    expect((await t.retry(first, AS_NULLS)).warnings).toMatchObject([{ code: 'nothing_to_retry' }]);
    await t.has(ROWS, ...EVERYONE);
  });
}

on(ALL, 'a run that was stopped has the failed rows of a later append of its file', async (t) => {
  await t.sql(PAY);
  const stopped = await t.import(FILE, t.template({ thresholds: { failure: 1 }, records: [{ table: 't', key: [] }] }));
  const later = await t.import(FILE, APPEND);
  await t.retry(stopped, { mends: [{ line: 3, cells: { n: '2' } }] });
  expect([await stillFailed(t, stopped), await stillFailed(t, later)]).toEqual([[4], [4]]);
  const rejects = cy(bo(await rejectsOf(t, stopped)));
  expect((await t.import(rejects, APPEND)).rows).toMatchObject({ imported: 1, skipped: 1 });
  expect((await t.retry(later, AS_NULLS)).warnings).toMatchObject([{ code: 'nothing_to_retry' }]);
  await t.has(ROWS, ...EVERYONE);
});
