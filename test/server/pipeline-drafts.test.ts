import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { outlineSchema, stepSamplesSchema } from '../../src/server/schemas/pipeline-drafts.js';
import { settingOf } from '../services/support.js';
import { configure, type Json, serving } from '../support/serving.js';
import { on, said, type Trial } from '../support/trial.js';

async function furnish(t: Trial) {
  await t.sql(`CREATE TABLE people (id integer PRIMARY KEY, name text);
    CREATE TABLE actions (code text PRIMARY KEY, hours text, person_id integer REFERENCES people (id));
    CREATE TABLE hours (ref text PRIMARY KEY, employee text, hours integer, note text);
    INSERT INTO people VALUES (1, 'Ada'); INSERT INTO actions VALUES ('a', '2', 1), ('b', 'many', NULL)`);
  configure(t, { connections: { main: t.url, mail: 'smtp://localhost' } });
  return serving(t);
}

const SOUND = `steps:
  - prepare: {as: set, table: hours, key: [ref], fields: [employee, hours]}
  - search: {as: found, table: actions, sort: code, parents: {person: person_id}}
  - each:
      of: found
      as: a
      steps:
        - add: {to: set, fields: {ref: {formula: '"A-" & {a.code}'}, employee: a.person.name, "*": "a.*"}}
  - commit: set
`;
const ADD = ['steps', 2, 'each', 'steps', 0];
const namesOf = (list: Json[]) => list.map(({ name }) => name);

on('sqlite', 'the outline of a half-built draft lists what is in scope, and where each mistake is', async (t) => {
  const { ask } = await furnish(t);
  const outline = async (text: string, input?: string) => {
    const answer = await ask('POST /api/pipelines/new/outline', { json: { text, input } });
    outlineSchema.parse(answer);
    return answer;
  };
  const sound = await outline(SOUND, '{"client": {"id": 7}}');
  expect(sound).toMatchObject({ errors: [], connections: ['main'] });
  const add = sound.steps[3];
  expect(add).toMatchObject({ path: ADD, sets: ['set'], inLoop: true, connection: 'main' });
  expect(add.feeds.map(({ field, columns }: Json) => `${field} ${columns}`)).toEqual([
    'ref a.code',
    'employee a.person.name',
    'hours a.hours',
  ]);
  expect(namesOf(add.table.fields)).toEqual(['ref', 'employee', 'hours']);
  expect(add.records.flatMap(({ fields }: Json) => namesOf(fields)).join(' ')).toBe(
    'trigger.client.id a.code a.hours a.person_id a.person.id a.person.name',
  );
  expect(namesOf(sound.steps[4].records)).toEqual(['trigger']);

  const half = await outline(`schedule: never
steps:
  - nonsense
  - search: {as: found, table: people, limit: 0, where: {name: {}}}
  - each:
      of: found
      as: p
      steps:
        - eachChild: {of: p, table: actions, as: a, steps: [{upsert: {table: hours, fields: {ref: a.x, note: p.y}}}]}
        - if: {then: [{invoke: {}}]}
  - each: {steps: []}
`);
  expect(half.steps.map(({ kind, records }: Json) => `${kind} ${namesOf(records)}`).slice(1)).toEqual([
    'search trigger',
    'each trigger',
    'eachChild trigger,p',
    'upsert trigger,p,a',
    'if trigger,p',
    'invoke trigger,p',
    'each trigger',
  ]);
  expect(half.steps[3].table).toMatchObject({ name: 'actions', references: ['person_id'] });
  expect(half.methods).toContainEqual({ name: 'Task/Create', settings: ['list'] });
  expect(half.errors.map(({ path }: Json) => path.join('.'))).toEqual(
    expect.arrayContaining(['schedule', 'steps.1.search.limit', 'steps.2.each.steps.0.eachChild.by']),
  );
  expect(half.errors.filter(({ path }: Json) => path.includes('fields'))).toMatchObject([
    { file: 'pipelines/new.yaml', line: 9, message: expect.stringContaining('"p.y" cannot be read') },
  ]);
  expect(await outline('')).toMatchObject({ steps: [], errors: [said(/"steps" is missing/)] });
  expect(readdirSync(join(t.folder, 'pipelines'))).toEqual([]);
});

on('sqlite', 'samples and plans of a draft write nothing, and a copy does not start by itself', async (t) => {
  const { ask } = await furnish(t);
  const samplesOf = async (text: string, step: unknown[]) =>
    stepSamplesSchema.parse(await ask('POST /api/pipelines/new/samples', { json: { text, step } })).samples;
  expect(await samplesOf(SOUND, ADD)).toMatchObject([
    {
      source: { 'a.code': 'a', 'a.person.name': 'Ada' },
      fields: { ref: { value: 'A-a' }, employee: { value: 'Ada' }, hours: { value: '2' } },
    },
    { fields: { ref: { value: 'A-b' }, employee: { value: null }, hours: { error: expect.stringContaining('many') } } },
  ]);
  const queried = `steps:
  - upsert: {table: hours, fields: {ref: {value: x}}}
  - search: {as: found, query: SELECT name AS who FROM people}
  - each: {of: found, as: p, steps: [{upsert: {table: actions, fields: {person_id: {lookup: {table: people, by: {name: p.who}}}}}}]}`;
  expect(await samplesOf(queried, ADD)).toEqual([
    { source: { 'p.who': 'Ada' }, fields: { person_id: { lookup: ['Ada'] } } },
  ]);

  expect(await ask('POST /api/pipelines/new/plans?limit=1', { json: { text: SOUND } })).toMatchObject({
    pipeline: 'new',
    status: 'completed',
    changes: [{ key: { ref: 'A-a' }, step: 'commit set' }],
  });
  await t.has('SELECT count(*) FROM hours', '0');

  t.file('pipelines/first.yaml', `# Hours\ndescription: x\nschedule: "0 0 1 1 *"\ntrigger: webhook\n${SOUND}`);
  expect((await ask('POST /api/pipelines/first/copy?name=second')).text).toBe(`# Hours\ndescription: x\n${SOUND}`);
  expect((await ask('POST /api/pipelines/first/copy?name=second')).code).toBe(409);
  expect((await ask('POST /api/pipelines/first/copy?name=../x')).code).toBe(400);
});

test('the outline has only the keys that a service can upsert by', async () => {
  const { t, parts } = await settingOf('salesforce');
  const { ask } = await serving(t);
  const text = `connection: svc\nsteps: [{upsert: {table: ${parts.name}}}]`;
  const { steps, connections } = await ask('POST /api/pipelines/new/outline', { json: { text } });
  expect(connections).toEqual(['svc']);
  const { upsertKeys, fields, isService } = steps[0].table;
  expect(isService).toBe(true);
  expect(upsertKeys).toContainEqual(['Id']);
  expect(upsertKeys.length).toBeLessThan(fields.length);
});
