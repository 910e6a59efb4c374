import { expect, test } from 'vitest';
import { answerTask, batch, check, listTasks, setUpTarget } from '../../src/index.js';
import { partsFile, settingOf } from '../services/support.js';
import { ALL, csv, linesOf, on, range, said } from '../support/trial.js';
import { calling, outcomesOf, plugin, settings } from './support.js';

on(ALL, 'a row chooses among the listed methods only, and a method that fails leaves nothing', async (t) => {
  await t.sql('CREATE TABLE t (k varchar(9) PRIMARY KEY, operation varchar(9))');
  const calls: unknown[] = [];
  plugin(t, (lading) => {
    lading.method('Contact/Erase', () => calls.push('erased'));
    lading.method('Contact/Greet', async (params, context) => {
      await context.query('INSERT INTO t (k) VALUES ({Param.k})', { k: `${context.with.prefix}${params.k}` });
      if (params.k === 'bad') throw new Error('no greeting');
      calls.push(params);
      return { greeted: params.k };
    });
  });
  const records = [{ table: 't' }];
  const options = t.template({
    mode: 'rows',
    allow: ['insert', 'invoke'],
    methods: ['Contact/Greet'],
    with: { prefix: '+' },
    records,
  });
  const file = csv(
    'ClassName,Operation,k',
    ',,a',
    'contact,GREET,',
    'Contact,Erase,a',
    'Contact,Greet,bad',
    't,Save,b',
    'Task,Create,a',
    ',Greet,a',
  );
  expect(linesOf(await t.plan(file, options))).toEqual([4, 7, 8]);
  const result = await t.import(file, options);
  expect([linesOf(result), calls]).toEqual([[4, 5, 7, 8], [{ k: '' }]]);
  expect((await t.rows('SELECT k, operation FROM t')).sort()).toEqual([
    ['+', null],
    ['a', null],
    ['b', null],
  ]);
  expect((await outcomesOf(t, result))[1]).toMatchObject({
    outcome: 'invoked',
    method: 'Contact/Greet',
    result: { greeted: '' },
  });
});

on('sqlite', "a plugin's query cannot end the transaction or outlive its row", async (t) => {
  let late: (() => Promise<unknown>) | undefined;
  plugin(t, (lading) =>
    lading.method('Any/Thing', async ({ sql }, { query }) => {
      late ??= () => query('SELECT 1');
      await (sql === 'late' ? late() : query(sql ?? ''));
    }),
  );
  const { errors } = await t.import(csv('sql', 'COMMIT', 'late', 'SELECT {Param.x}'), t.template(calling('Any/Thing')));
  expect(errors).toMatchObject([said(/would commit/), said(/row has ended/), said(/has no value/)]);
});

on('sqlite', 'a row fails whose listener caught an error that ended the transaction', async (t) => {
  await t.sql(`CREATE TABLE t (k text PRIMARY KEY); CREATE TABLE audit (k text);
    CREATE TRIGGER veto BEFORE INSERT ON audit WHEN NEW.k = 'b' BEGIN SELECT RAISE(ROLLBACK, 'unlucky'); END`);
  plugin(t, (lading) =>
    lading.listen('t/Save', ({ record }, { query }) =>
      query('INSERT INTO audit VALUES ({Param.k})', record).catch(() => {}),
    ),
  );
  const result = await t.import(csv('k', 'a', 'b', 'c'), t.template({ mode: 'rows', records: [{ table: 't' }] }));
  expect(result.errors).toEqual([{ line: 3, ...said(/unlucky/) }]);
  await t.has('SELECT k FROM t', 'a', 'c');
});

on('sqlite', 'check names the place of a mistake in a method, its settings or a plugin', async (t) => {
  await t.sql('CREATE TABLE t (k text)');
  const errorsOf = async (template: string) => {
    t.template(template);
    return (await check('feed', { workspace: t.folder, to: t.url })).errors.map(
      ({ file, line, message }) => `${file}:${line} ${message}`,
    );
  };
  const head = 'mode: rows\nallow: [invoke]\n';
  expect(await errorsOf(`${head}method: Task/Create\nwith: {list: 2025}`)).toEqual([]);
  expect(await errorsOf(`${head}method: Task/Craete`)).toEqual([
    expect.stringMatching(/:3 .*Did you mean "Task\/Create"/),
  ]);
  expect(await errorsOf(`${head}method: Task/Create\nwith:\n  list: a\n  lsit: b`)).toEqual([
    expect.stringMatching(/:6 .*Did you mean "list"/),
  ]);
  expect(await errorsOf('mode: rows\nmethod: Task/Create')).toEqual([expect.stringMatching(/must list invoke/)]);
  expect(await errorsOf('allow: [invoke]\nmethod: Task/Create')).toEqual([expect.stringMatching(/must be rows/)]);
  settings(t, { plugins: ['./none.mjs'] });
  expect(await errorsOf(`${head}method: A/B`)).toEqual([
    expect.stringMatching(/^lading.yaml:1 The plugin "\.\/none\.mjs"/),
  ]);
});

on('sqlite', 'a row with an unknown _Status fails, and is not run', async (t) => {
  const calls: unknown[] = [];
  plugin(t, (lading) => lading.method('Any/Thing', ({ k }) => calls.push(k)));
  const { errors } = await t.load(csv('k,_Status', 'a,skip', 'b,Pending', 'c,'), t.template(calling('Any/Thing')));
  expect([errors, calls]).toMatchObject([[{ line: 2, value: 'skip', ...said(/skipped or completed/) }], ['b', 'c']]);
});

on(ALL, 'a statement can be a method', async (t) => {
  await t.sql('CREATE TABLE t (k varchar(9))');
  plugin(t, (lading) => {
    lading.method('File/Judge', async (_, { rows }) => {
      const objections = [];
      for await (const { line, params } of rows?.() ?? [])
        if (params.k === 'bad') objections.push({ line, message: 'not bad' });
      return objections;
    });
    lading.method('File/Load', async ({ prefix }, { rows, query }) => {
      for await (const { params } of rows?.() ?? [])
        await query('INSERT INTO t VALUES ({Param.k})', { k: `${prefix}${params.k}` });
      if (prefix === '!') throw new Error('not that prefix');
    });
    lading.method('File/Count', (_, { query }) => query('SELECT count(*) AS n FROM t'));
  });
  const count = { method: 'File/Count' };
  const statements = {
    validate: { method: 'File/Judge' },
    preview: count,
    import: { method: 'File/Load' },
    results: count,
  };
  const options = t.template({ statements, parameters: 'prefix=+' });
  expect(await t.load(csv('k', 'a', 'bad'), options)).toMatchObject({
    status: 'validation_failed',
    errors: [{ line: 3, message: 'not bad' }],
  });
  expect((await t.import(csv('k', 'a'), { ...options, params: { prefix: '!' } })).errors).toMatchObject([
    said(/not that prefix/),
  ]);
  expect((await t.plan(csv('k', 'a'), options)).preview).toEqual([{ n: '0' }]);
  const result = await t.import(csv('k', 'a', 'b'), options);
  expect(result).toMatchObject({ status: 'completed', results: [{ n: '2' }], warnings: [] });
  expect((await t.undo(result)).errors).toEqual([said(/File\/Load wrote/)]);

  t.template({ statements: { ...statements, validate: { method: 'File/Load' } }, parameters: 'prefix=+' });
  expect((await t.import(csv('k', 'c'), options)).status).toBe('validation_failed');
  await t.has('SELECT k FROM t', '+a', '+b');
});

on(ALL, 'scores come from formulas and a matrix, and a later batch replaces them', async (t) => {
  await t.sql(
    "CREATE TABLE t (k varchar(9), debt decimal(8,2)); INSERT INTO t VALUES ('o''x', 10.5), ('b', 0), ('c', NULL)",
  );
  const matrix = t.file('bands.csv', csv('debt,=band', '>=10,2', '<10,1'));
  const given = { key: 'c-{k}', items: { share: '21 / {debt}' }, matrix };
  const score = () =>
    batch(undefined, {
      workspace: t.folder,
      to: t.url,
      query: 'SELECT * FROM t',
      method: 'Score/Calculate',
      with: given,
    });
  const scores = async () =>
    (await t.rows('SELECT subject, item, value FROM lading_scores'))
      .map(([subject, item, value]) => `${subject} ${item} ${value && Number(value)}`)
      .sort();
  expect((await score()).errors).toMatchObject([{ line: 2, ...said(/zero/) }]);
  expect(await scores()).toEqual(['c-c band null', 'c-c share null', "c-o'x band 2", "c-o'x share 2"]);
  await t.sql('UPDATE t SET debt = 8');
  await score();
  expect(await scores()).toEqual(['b', 'c', "o'x"].flatMap((k) => [`c-${k} band 1`, `c-${k} share 2.625`]));
});

on(ALL, 'a retry leaves alone the scores of a later line or a later import', async (t) => {
  const scoring = (n: string) => t.template(calling('Score/Calculate', { key: '{k}', items: { n } }));
  const scores = async () =>
    (await t.rows('SELECT subject, value FROM lading_scores ORDER BY subject')).map(([k, n]) => `${k}${Number(n)}`);
  await t.import(csv('k,n', 'c,30'), scoring('{n}'));
  const first = await t.import(csv('k,n', 'a,1', 'a,9', 'b,1', 'c,1'), scoring('{n} / 3'));
  const later = await t.import(csv('k,n', 'b,7'), scoring('{n}'));
  expect(await t.retry(first)).toMatchObject({
    rows: { imported: 1, skipped: 2 },
    warnings: [
      { line: 2, ...said(/line 3 has scored/) },
      { line: 4, ...said(new RegExp(`run ${later.run} has scored`)) },
    ],
  });
  expect(await scores()).toEqual(['a3', 'b7', 'c1']);
  await t.retry(first, { force: true });
  expect(await scores()).toEqual(['a1', 'b1', 'c1']);
});

on('sqlite', 'a score is not made from a number that could be read two ways', async (t) => {
  const options = t.template(calling('Score/Calculate', { key: '{k}', items: { n: '{n} * 2' } }));
  expect((await t.load(csv('k,n', 'a,1', 'b,"1,234"'), options)).status).toBe('validation_error');
});

on(ALL, 'tasks are made, answered and completed, and a list gains the questions that it lacks', async (t) => {
  const options = t.template(calling('Task/Create', { list: "o'clock" }));
  const place = { workspace: t.folder, to: t.url };
  await t.load(csv('Address,Roof OK?,_Team', '9 Elm St,,a', "Zoë's \\ 🏠,yes,a"), options);
  await t.import(csv('address,Floors', '1 Oak St,2'), options);
  const done = await answerTask("o'clock", 1, { ...place, answers: { 'roof ok': 'no' }, status: 'completed' });
  expect(done).toMatchObject({
    tasks: [{ task: 1, status: 'completed', answers: { Address: '9 Elm St', 'Roof OK?': 'no', Floors: null } }],
  });
  expect(await answerTask("o'clock", 1, { ...place, answers: { Floors: '1' } })).toMatchObject({
    errors: [{ code: 'task_completed', remedy: { setting: 'reopen' } }],
  });
  expect(await answerTask("o'clock", 2, { ...place, answers: { Flors: '1' } })).toMatchObject({
    errors: [said(/Did you mean "Floors"/)],
  });
  expect(await listTasks("o'clock", { ...place, status: 'open' })).toMatchObject({
    questions: ['Address', 'Roof OK?', 'Floors'],
    tasks: [
      { task: 2, answers: { Address: "Zoë's \\ 🏠" } },
      { task: 3, answers: { Address: '1 Oak St', Floors: '2' } },
    ],
  });
  const { statements = [] } = (await setUpTarget({ ...place, sql: true })) as { statements?: string[] };
  expect(statements.join()).toMatch(/lading_scores.*lading_task_lists.*lading_tasks/);
});

on('sqlite', 'rows come from the stored file, whatever is written over the original meanwhile', async (t) => {
  const rows = (word: string) => csv('k,pad', ...range(12, () => `${word},${'x'.repeat(300_000)}`));
  const seen = new Set<unknown>();
  plugin(t, (lading) => lading.method('Any/Thing', ({ k }) => void (seen.add(k) && t.file('in.csv', rows('new')))));
  expect((await t.import(rows('old'), t.template(calling('Any/Thing')))).status).toBe('completed');
  expect([...seen]).toEqual(['old']);
});

test('on a service, rows can call methods and cannot save records', async () => {
  const { t, feed } = await settingOf('quickbase');
  expect((await t.import(partsFile(1), feed({}, { mode: 'rows' }))).errors).toMatchObject([said(/Use bulk mode/)]);
  t.file('templates/a.txt', '{{ sku }}');
  expect(
    (await t.load(partsFile(2), t.template(calling('Document/Generate', { template: 'a.txt' })))).rows.imported,
  ).toBe(2);
  expect((await t.import(partsFile(1), t.template(calling('Task/Create', { list: 'a' })))).errors[0]).toEqual(
    said(/needs a database/),
  );
});

on('sqlite', 'a template that calls a method is never picked by a guess', async (t) => {
  await t.sql('CREATE TABLE t (k text)');
  settings(t, {});
  t.template(calling('Task/Create', { list: 'a' }));
  expect((await t.import(csv('k', 'a'), { table: undefined })).errors).toMatchObject([{ code: 'no_template_fits' }]);
});
