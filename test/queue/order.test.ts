import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect } from 'vitest';
import { JobStore } from '../../src/automation/queue/jobs.js';
import { Workspace } from '../../src/config/workspace.js';
import { History } from '../../src/history/history.js';
import type { ImportOptions } from '../../src/index.js';
import { relay } from '../support/relay.js';
import { configure, furnish, lading, sharedState } from '../support/serving.js';
import { ALL, csv, on, ROOT, SERVERS, type Trial } from '../support/trial.js';

async function jobsOf(t: Trial): Promise<JobStore> {
  const history = await History.open(await Workspace.open(t.folder));
  t.later(() => history.close());
  return new JobStore(history);
}

/** Queues a run for each template, and gives their positions in the groups that could run side by side. */
async function rounds(t: Trial, ...templates: [template: object, options?: ImportOptions][]): Promise<number[][]> {
  const ids: string[] = [];
  for (const [template, options] of templates) {
    const queued = await t.import(csv('n', '1'), { ...t.template(template), to: undefined, async: true, ...options });
    expect(queued.errors).toEqual([]);
    ids.push(queued.run);
  }
  const jobs = await jobsOf(t);
  const found: number[][] = [];
  for (;;) {
    const worked = (await jobs.countByQueue()).map(({ queue }) => queue);
    const ready = (await Promise.all(worked.map((queue) => jobs.ready(queue, 20, { worked })))).flat();
    if (ready.length === 0) return found;
    found.push(ready.map(({ id }) => ids.indexOf(id)).sort());
    for (const ticket of ready) await jobs.remove(ticket);
  }
}

const into = (...tables: string[]) => ({ records: tables.map((table) => ({ table })) });

on(ALL, 'runs that share a table keep their order, and others go side by side', async (t) => {
  for (const name of 'abc') await t.sql(`CREATE TABLE ${name} (n integer PRIMARY KEY)`);
  await t.sql('CREATE TABLE child (n integer PRIMARY KEY, FOREIGN KEY (n) REFERENCES a (n))');
  configure(t, { state: t.kind === 'postgres' ? (await sharedState(t)).url : undefined });
  const schema = { sqlite: 'main', postgres: 'public', mysql: new URL(t.url).pathname.slice(1) }[t.kind];
  const lookup = (table: string) => ({
    records: [{ table, fields: { n: { lookup: { table: 'a', by: { n: 'n' } } } } }],
  });

  expect(await rounds(t, [into('a', 'b')], [into('b')], [into('c')], [into('b', 'c')])).toEqual([[0, 2], [1], [3]]);
  expect(await rounds(t, [into('a')], [into(`${schema}.A`)], [into('child')])).toEqual([[0], [1], [2]]);
  expect(await rounds(t, [into('a')], [lookup('b')], [lookup('c')], [into('a')])).toEqual([[0], [1, 2], [3]]);
  expect(await rounds(t, [into('a'), { append: true }], [into('a'), { queue: 'other' }])).toEqual([[0], [1]]);
  const statement = { statements: { import: 'DELETE FROM a' } };
  expect(await rounds(t, [into('a')], [statement], [into('b')], [into('c')])).toEqual([[0], [1], [2, 3]]);
});

on(
  'postgres',
  'a partition shares its whole table, and a table of the same name in another schema does not',
  async (t) => {
    await t.sql(`CREATE TABLE a (n integer PRIMARY KEY) PARTITION BY RANGE (n); CREATE TABLE low PARTITION OF a DEFAULT;
    CREATE SCHEMA other; CREATE TABLE other.a (n integer PRIMARY KEY)`);
    configure(t);
    expect(await rounds(t, [into('low')], [into('a')], [into('other.a')])).toEqual([[0, 2], [1]]);
  },
);

on(SERVERS, 'the order holds through another address, also one that is down', async (t) => {
  await t.sql('CREATE TABLE a (n integer PRIMARY KEY); CREATE TABLE b (n integer PRIMARY KEY)');
  const other = await relay(t);
  configure(t, { connections: { main: t.url, other: other.url } });
  const queue = () => rounds(t, [into('a'), { to: 'other' }], [into('a')], [into('b')]);
  expect(await queue()).toEqual([[0, 2], [1]]);
  other.isDown = true;
  expect(await queue()).toEqual([[0], [1, 2]]);
});

on('sqlite', 'the order holds through a link to the file', async (t) => {
  await furnish(t);
  symlinkSync(t.url.slice('sqlite:'.length), join(t.folder, 'link.db'));
  const to = `sqlite:${join(t.folder, 'link.db')}`;
  expect(await rounds(t, [into('stock'), { to }], [into('stock')])).toEqual([[0], [1]]);
});

on('sqlite', 'runs that the first release queued land in order, and before newer ones', async (t) => {
  await furnish(t);
  const fixture = join(ROOT, 'test/fixtures/release-1/queued');
  cpSync(join(fixture, 'runs'), join(t.folder, '.lading/runs'), { recursive: true });
  new Database(join(t.folder, '.lading/state.db')).exec(readFileSync(join(fixture, 'state.sql'), 'utf8')).close();
  await t.import(csv('sku,qty', 'a,3'), { template: 'stock', async: true });
  expect(await (await jobsOf(t)).ready('default', 20)).toHaveLength(1);
  const { runs } = await lading(t, 'worker --drain --concurrency 3');
  expect(runs).toMatchObject(['monday.csv', 'tuesday.csv', 'in.csv'].map((file) => ({ file, status: 'completed' })));
  await t.has('SELECT qty, n FROM stock, log', '3|1');
});
