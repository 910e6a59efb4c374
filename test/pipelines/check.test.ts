import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check, jsonSchema } from '../../src/index.js';
import { on, ROOT, said } from '../support/trial.js';
import { over, run, write } from './support.js';

const TABLES = `CREATE TABLE a (id integer PRIMARY KEY, n integer); INSERT INTO a VALUES (1, 1);
  CREATE TABLE b (id integer PRIMARY KEY, n integer, name text NOT NULL DEFAULT 'x')`;
const PREPARE = { prepare: { as: 'set', table: 'b', key: ['id'], fields: ['id', 'n'] } };
const add = (fields: object = { id: 'r.id', n: 'r.n' }) => ({ add: { to: 'set', fields } });
const upsert = (more: object) => ({ upsert: { table: 'b', fields: { id: 'r.id' }, ...more } });
const COMMIT = { commit: 'set' };
const children = (steps: object[], more = {}) => ({
  eachChild: { of: 'r', table: 'b', by: 'n', as: 'c', steps, ...more },
});

const MISTAKES: [RegExp, object[]][] = [
  [/prepare inside a loop/, over('a', {}, PREPARE, add())],
  [/commit inside a loop/, [PREPARE, ...over('a', {}, add(), COMMIT)]],
  [/never committed/, [PREPARE, COMMIT, ...over('a', {}, add())]],
  [/No earlier prepare/, over('a', {}, add())],
  [/not prepared with the field name/, [PREPARE, ...over('a', {}, add({ id: 'r.id', name: 'r.n' })), COMMIT]],
  [
    /feeds the key field n/,
    [{ prepare: { ...PREPARE.prepare, key: ['n'] } }, ...over('a', {}, add(), add({ id: 'r.id' })), COMMIT],
  ],
  [/from 1 to 10,000/, over('a', {}, upsert({ batch: 0 }))],
  [/"r.id" is not in scope/, [...over('a', {}, upsert({})), upsert({})]],
  [/"c.id" is not in scope/, over('a', {}, children([upsert({})]), upsert({ fields: { id: 'c.id' } }))],
  [/"found" is a search/, over('a', {}, upsert({ fields: { id: 'found.id' } }))],
  [/a has no field "nn"/, over('a', {}, upsert({ fields: { id: { formula: '{r.nn} + 1' } } }))],
  [/b has no field "nn"/, over('a', {}, upsert({ fields: { nn: 'r.n' } }))],
  [/b has no field "order"/, over('a', {}, children([upsert({})], { by: 'order' }))],
  [/a has no field "m"/, over('a', { where: { m: 1 } }, upsert({}))],
  [/"ten", is not a whole number/, over('a', { where: { n: { gt: 'ten' } } }, upsert({}))],
  [/Write \{from: trigger.n\}/, over('a', { where: { n: 'trigger.n' } }, upsert({}))],
  [/no foreign key to follow/, over('a', { parents: { p: 'n' } }, upsert({}))],
  [/no table "aa"/, over('aa', {}, upsert({}))],
  [/no primary or unique key/, over('a', {}, upsert({ fields: { n: 'r.n' } }))],
  [/"r" is taken/, over('a', {}, children([upsert({})], { as: 'r' }))],
  [/no connection "crm"/, over('a', {}, upsert({ connection: 'crm' }))],
  [/no pipeline "q"/, [{ call: { pipeline: 'q' } }]],
  [/"rr.id" is not in scope/, over('a', {}, { call: { pipeline: 'p', input: { id: 'rr.id' } } })],
  [/no template "q"/, [{ import: { from: 'in.csv', template: 'q' } }]],
  [/"serch" is not a setting here. Did you mean "search"/, over('a', {}, { serch: {} })],
];

on('sqlite', 'each mistake is found with its line, and nothing runs', async (t) => {
  await t.sql(TABLES);
  for (const [message, steps] of MISTAKES) {
    const { status, errors } = await run(t, [{ upsert: { table: 'b', fields: { id: { value: 9 } } } }, ...steps]);
    expect({ status, errors }, String(message)).toMatchObject({
      status: 'error',
      errors: expect.arrayContaining([
        expect.objectContaining({ file: 'pipelines/p.yaml', line: expect.any(Number), ...said(message) }),
      ]),
    });
    expect((await check('p', { workspace: t.folder })).errors).toEqual(errors);
  }
  await t.has('SELECT count(*) FROM b', '0');
});

on('sqlite', 'all the mistakes of all the pipelines are counted', async (t) => {
  await t.sql(TABLES);
  write(t, 'fine', over('a', {}, upsert({})));
  write(
    t,
    'p',
    `schedule: "0 * * * *"
steps:
  - search: {as: found, table: a, where: {m: 1}}
  - each:
      of: found
      as: r
      steps:
        - upsert:
            table: b
            fields:
              id: r.idd
              n: x.n
`,
  );
  const { stdout, exit } = await t.start(['check']).done.then((done) => ({ ...done, stdout: done.stderr }));
  expect(stdout).toMatch(/line 3.*\n.*line 11.*\n.*line 12.*\n\nChecked 2 pipelines: 3 errors, 0 warnings/);
  expect(exit).toBe(1);
  write(t, 'p', 'schedule: hourly\nsteps: [{commit: x}]');
  expect((await check('p', { workspace: t.folder })).errors).toMatchObject([{ line: 1, ...said(/cron pattern/) }]);
});

test('the pipeline schema that is shipped is current', async () => {
  await expect(`${JSON.stringify(jsonSchema('pipeline'), null, 2)}\n`).toMatchFileSnapshot(
    join(ROOT, 'schemas/pipeline.json'),
  );
});
