// The shipped pipelines, on SQLite and on Quickbase.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check, runPipeline } from '../../src/index.js';
import { FakeQuickbase } from '../fakes/quickbase.js';
import { FakeSalesforce } from '../fakes/salesforce.js';
import { trialOn } from '../services/support.js';
import { counts, csv, on, ROOT, said, type Trial } from '../support/trial.js';
import { over, serve, stepOf, write } from './support.js';

const EXAMPLE = join(ROOT, 'examples/projects');

async function runAll(t: Trial, read: (table: string, fields: string[]) => Promise<string[]>): Promise<void> {
  const run = (name: string, input?: object) => runPipeline(name, { workspace: t.folder, input });
  expect(await check(undefined, { workspace: t.folder })).toMatchObject({ errors: [], warnings: [] });

  const url = await serve(t, csv('P1;internal;Ada;95,50', 'P3;external;Cy;1.200'));
  expect(Object.values((await run('rates', { url })).records)).toMatchObject([counts(1, 1)]);
  expect(await read('people', ['code', 'rate'])).toEqual(['P1|95.5', 'P2|∅', 'P3|1200']);

  expect((await run('start-project', { id: 7, plan: 'house', start: '2025-03-03' })).errors).toEqual([]);
  expect(await read('todos', ['project', 'title', 'due'])).toEqual(['7|Dig|2025-03-08', '7|Build|2025-05-02']);

  const hourly = await run('utilization');
  expect(stepOf(hourly, 'add action')).toMatchObject({ runs: 2, calls: 0 });
  expect(Object.values((await run('utilization')).records)).toMatchObject([counts(0, 0, 3)]);
  expect(await read('utilization', ['ref', 'employee', 'hours'])).toEqual(['A-1|Ada|1.5', 'A-2|Bo|2', 'T-1|Ada|0.75']);
}

on('sqlite', 'the example pipelines', async (t) => {
  cpSync(join(EXAMPLE, 'pipelines'), join(t.folder, 'pipelines'), { recursive: true });
  t.file(
    'lading.yaml',
    readFileSync(join(EXAMPLE, 'lading.yaml'), 'utf8')
      .replace('projects.db', 'test.db')
      .concat('allowHosts: [127.0.0.1]\n'),
  );
  await t.sql(readFileSync(join(EXAMPLE, 'schema.sql'), 'utf8'));
  await runAll(t, async (table, fields) =>
    (await t.rows(`SELECT ${fields} FROM ${table} ORDER BY id`)).map((row) =>
      row.map((value) => value ?? '∅').join('|'),
    ),
  );
});

async function quickbaseTrial() {
  const fake = new FakeQuickbase();
  const code = { type: 'text', unique: true };
  const to = (parent: string) => ({ type: 'numeric', parent: `bq1${parent}` });
  const fields = {
    people: { code, name: 'text', rate: 'currency' },
    actions: { code, person_id: to('people'), hours: 'numeric', billable: 'checkbox' },
    tasks: { code, who: 'text', minutes: 'numeric' },
    utilization: { ref: code, employee: 'text', hours: 'numeric' },
    plans: { code },
    stages: { plan_id: to('plans'), title: 'text', days: 'numeric' },
    todos: { ref: code, project: 'numeric', title: 'text', due: 'date' },
  };
  const tables = Object.fromEntries(Object.entries(fields).map(([name, own]) => [name, fake.table(`bq1${name}`, own)]));
  const t = await trialOn(fake);
  t.file(
    'lading.yaml',
    JSON.stringify({ connections: { main: fake.connection, db: `sqlite:test.db` }, allowHosts: ['127.0.0.1'] }),
  );
  return { t, tables: tables as Record<keyof typeof fields, ReturnType<FakeQuickbase['table']>> };
}

test('the example pipelines [quickbase]', async () => {
  const { t, tables } = await quickbaseTrial();
  for (const name of readdirSync(join(EXAMPLE, 'pipelines')))
    t.file(
      `pipelines/${name}`,
      readFileSync(join(EXAMPLE, 'pipelines', name), 'utf8').replaceAll('table: ', 'table: bq1'),
    );
  for (const [code, name] of [
    ['P1', 'Ada'],
    ['P2', 'Bo'],
  ])
    tables.people.add({ code, name });
  for (const [code, person_id, hours, billable] of [
    ['1', 1, 1.5, true],
    ['2', 2, 2, true],
    ['3', 2, 9, false],
  ])
    tables.actions.add({ code, person_id, hours, billable });
  tables.tasks.add({ code: '1', who: 'Ada', minutes: 45 });
  for (const code of ['shed', 'house']) tables.plans.add({ code });
  for (const [plan_id, title, days] of [
    [1, 'Assemble', 2],
    [2, 'Dig', 5],
    [2, 'Build', 60],
  ])
    tables.stages.add({ plan_id, title, days });
  await runAll(t, async (table, fields) => tables[table as 'people'].rows(...fields));
});

test('a service is read into a database, and written to in few calls', async () => {
  const { t, tables } = await quickbaseTrial();
  await t.sql('CREATE TABLE staff (code text PRIMARY KEY, name text)');
  for (let i = 0; i < 250; i++) tables.people.add({ code: `P${i}`, name: `N${i}` });
  const back = { label: 'back', table: 'bq1plans', key: ['code'], batch: 100, fields: { code: 'r.code' } };
  write(t, 'p', over('bq1people', {}, { upsert: { table: 'staff', connection: 'db' } }, { upsert: back }));
  const result = await runPipeline('p', { workspace: t.folder });
  expect(result.records).toMatchObject({ staff: counts(250), bq1plans: counts(250) });
  expect(stepOf(result, 'back')?.calls).toBe(3);

  write(t, 'p', over('bq1people', {}, { upsert: { table: 'bq1tasks', key: ['who'], fields: { who: 'r.name' } } }));
  expect((await check('p', { workspace: t.folder })).errors).toMatchObject([said(/unique/)]);
});

test('a percentage keeps its meaning between services, and a wildcard goes by labels too', async () => {
  const [quickbase, salesforce] = [await new FakeQuickbase().start(), new FakeSalesforce()];
  const rates = quickbase.table('bq1rates', { SKU: { type: 'text', unique: true }, Share: 'percent' });
  const parts = salesforce.object('Part__c', {
    Unit__c: { type: 'string', label: 'SKU', externalId: true },
    Share__c: 'percent',
  });
  const t = await trialOn(salesforce);
  t.later(() => quickbase.stop());
  t.file('lading.yaml', JSON.stringify({ connections: { qb: quickbase.connection, crm: salesforce.connection } }));
  parts.add({ SKU: 'a', Share: 7.5 });
  rates.add({ SKU: 'b', Share: 0.25 });
  const copy = ([from, table]: string[], [connection, to]: string[]) =>
    over(table ?? '', { connection: from }, { upsert: { connection, table: to, key: ['SKU'] } });
  for (const steps of [copy(['crm', 'Part__c'], ['qb', 'bq1rates']), copy(['qb', 'bq1rates'], ['crm', 'Part__c'])]) {
    write(t, 'p', steps);
    expect((await runPipeline('p', { workspace: t.folder })).errors).toEqual([]);
  }
  expect([rates.rows('SKU', 'Share'), parts.rows('SKU', 'Share')]).toEqual([
    ['b|0.25', 'a|0.075'],
    ['a|7.5', 'b|25'],
  ]);
});
