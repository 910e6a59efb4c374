import Database from 'better-sqlite3';
import { expect } from 'vitest';
import { check, importFile, listRuns, runPipeline } from '../../src/index.js';
import { ALL, csv, linesOf, on, said, type Trial } from '../support/trial.js';
import { calling, outcomesOf, plugin, settings } from './support.js';

const TABLES =
  'CREATE TABLE t (k varchar(9) PRIMARY KEY, n integer); CREATE TABLE log (id $ID, what varchar(20), n integer CHECK (n < 5))';
const RECORDS = [{ table: 't' }];

function pipeline(t: Trial, name: string, ...steps: object[]): void {
  t.file(`pipelines/${name}.yaml`, JSON.stringify({ steps }));
}

const logs = (what: string | object, n: string) => ({ upsert: { table: 'log', key: [], fields: { what, n } } });

on(
  'sqlite',
  'a matrix picks the workflow, onFailure follows any other ending, and a plan starts neither',
  async (t) => {
    await t.sql(TABLES);
    settings(t, {});
    for (const name of ['thank', 'chase']) pipeline(t, name, logs({ value: name }, 'trigger.rows.failed'));
    pipeline(t, 'alert', logs('trigger.status', 'trigger.rows.read'));
    t.file('templates/after.csv', csv('rows.failed*2,records.t.inserted,=Workflow', ',>0,thank', '>0,,chase'));
    const options = t.template({ records: RECORDS, workflow: { matrix: 'after.csv' }, onFailure: 'alert' });
    for (const file of [csv('k,n', 'a,1'), csv('k,n', 'a,2'), csv('k,n', 'b,1', 'c,x'), csv('k,n', 'c,x'), ''])
      await t.load(file, options);
    await importFile(`${t.folder}/none.csv`, { ...options, workspace: t.folder });
    await t.has(
      'SELECT what, n FROM log ORDER BY id',
      'thank|0',
      'chase|1',
      'error|1',
      'validation_error|0',
      'error|0',
    );
  },
);

on('sqlite', 'a workflow that fails leaves its import as it is, and shows beside it', async (t) => {
  await t.sql(TABLES);
  settings(t, {});
  pipeline(t, 'after', logs({ value: 'x' }, 'trigger.status'));
  const result = await t.import(csv('k', 'a'), t.template({ records: RECORDS, workflow: 'after' }));
  const told = {
    status: 'completed',
    workflow: { pipeline: 'after', status: 'error' },
    warnings: [said(/after ended as error/)],
  };
  expect([result, await t.show(result)]).toMatchObject([told, told]);
  expect(await listRuns({ workspace: t.folder })).toMatchObject({
    runs: [
      { run: result.workflow?.run, status: 'error', after: result.run },
      { run: result.run, status: 'completed' },
    ],
  });

  const options = t.template({ records: RECORDS, workflow: 'aftre' });
  expect(await t.import(csv('k', 'b'), options)).toMatchObject({
    status: 'completed',
    warnings: [said(/Did you mean "after"/)],
  });
  expect((await check('feed', { workspace: t.folder })).errors).toMatchObject([said(/no pipeline "aftre"/)]);
});

on('sqlite', 'a workflow that imports by its own template comes to an end', async (t) => {
  await t.sql(TABLES);
  settings(t, {});
  pipeline(t, 'again', { import: { from: '../in.csv', template: 'feed' } });
  const result = await t.import(csv('k', 'a'), t.template({ records: RECORDS, workflow: 'again' }));
  expect(result.status).toBe('completed');
  expect(await listRuns({ workspace: t.folder })).toMatchObject({ runs: { length: 6 } });
});

on(ALL, "a row's workflow can write to the table that other rows save to", async (t) => {
  await t.sql(TABLES);
  settings(t, {});
  pipeline(t, 'count', logs('trigger.k', 'trigger.n'), {
    upsert: { table: 't', fields: { k: 'trigger.k', n: 'trigger.n' } },
  });
  const methods = [{ method: 'Workflow/Start', with: { pipeline: 'count' } }];
  const options = t.template({
    mode: 'rows',
    allow: ['insert', 'invoke'],
    methods,
    records: RECORDS,
    lockTimeout: '5s',
  });
  const result = await t.import(
    csv('ClassName,Operation,k,n', ',,a,1', 'Workflow,Start,a,2', 'Workflow,Start,a,9', ',,b,3'),
    options,
  );
  expect(result.errors).toEqual([{ line: 4, ...said(/count ended as partial/) }]);
  await t.has('SELECT what, n FROM log', 'a|2');
  await t.has('SELECT k, n FROM t ORDER BY k', 'a|9', 'b|3');
});

on('sqlite', 'a pipeline with a mistake stops a batch at its first row', async (t) => {
  settings(t, {});
  pipeline(t, 'broken', logs('trigger.k', 'trigger.k'));
  const result = await t.import(csv('k', 'a', 'b'), t.template(calling('Workflow/Start', { pipeline: 'broken' })));
  expect(result.errors[0]).toMatchObject({ file: 'pipelines/broken.yaml', ...said(/no table "log"/) });
  expect((await outcomesOf(t, result)).map(({ attempts }) => attempts)).toEqual([0, 0]);
});

on(
  ['sqlite', 'postgres'],
  'an invoke step sees earlier writes, fails by record, and is retried but not planned or undone',
  async (t) => {
    await t.sql(`${TABLES}; INSERT INTO t VALUES ('a', 1), ('b', 2)`);
    const calls: unknown[] = [];
    plugin(t, (lading) =>
      lading.method('Contact/Greet', async (params, { query, attempt, with: { word } }) => {
        if (params.k === 'b' && attempt === 1) throw new Error('not yet');
        calls.push([word, params, (await query('SELECT count(*) AS n FROM log'))[0]?.n]);
      }),
    );
    const invoke = {
      method: 'Contact/Greet',
      with: { word: 'hi' },
      params: { k: 'r.k', twice: { formula: '{r.n} * 2' } },
    };
    const search = { search: { as: 'all', table: 't', sort: 'k' } };
    pipeline(t, 'greet', search, { each: { of: 'all', as: 'r', steps: [logs('r.k', 'r.n'), { invoke }] } });
    expect((await runPipeline('greet', { workspace: t.folder, plan: true })).status).toBe('completed');
    const result = await runPipeline('greet', { workspace: t.folder });
    expect(result).toMatchObject({
      status: 'partial',
      errors: [{ message: 'not yet', record: expect.stringContaining('k=b'), file: 'pipelines/greet.yaml' }],
    });
    expect(result.steps.at(-1)).toMatchObject({ label: 'invoke Contact/Greet', runs: 2, calls: 2, failed: 1 });
    expect(linesOf(await t.retry(result))).toEqual([]);
    expect(calls).toEqual([
      ['hi', { k: 'a', twice: '2' }, '1'],
      ['hi', { k: 'b', twice: '4' }, '2'],
    ]);
    expect((await t.undo(result)).errors).toEqual([said(/called Contact\/Greet/)]);

    const score = (params: unknown) => ({
      invoke: { method: 'Score/Calculate', with: { key: '{k}', items: { n: '{n}' } }, params },
    });
    pipeline(t, 'score', search, { each: { of: 'all', as: 'r', steps: [score('r')] } });
    expect((await runPipeline('score', { workspace: t.folder })).errors).toEqual([]);
    await t.has('SELECT subject, value FROM lading_scores ORDER BY subject', 'a|1', 'b|2');
    pipeline(t, 'score', score({ k: 'x' }));
    expect((await check('score', { workspace: t.folder })).errors).toMatchObject([said(/parameter "n"/)]);
  },
);

on('sqlite', 'a pipeline that loses its run during an invoke step stops there', async (t) => {
  await t.sql(TABLES);
  const state = () => new Database(`${t.folder}/.lading/state.db`);
  plugin(t, (lading) =>
    // As a worker does that takes over the job of one that it believes dead.
    lading.method('Run/Disown', () => {
      state().exec("UPDATE lading_runs SET details = json_set(details, '$.owner.gone', 1) WHERE id = 'whole'").close();
    }),
  );
  pipeline(
    t,
    'p',
    { invoke: { method: 'Run/Disown', params: { k: 1 } }, onError: 'stop' },
    logs({ value: 'late' }, 'trigger.n'),
  );
  const result = await runPipeline('p', { workspace: t.folder, id: 'whole' });
  expect(result).toMatchObject({ status: 'error', errors: [said(/was taken from this process/)] });
  await t.has('SELECT count(*) FROM log', '0');
});
