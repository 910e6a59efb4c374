import { expect, test } from 'vitest';
import { messageWithFlag, toJson } from '../../src/cli/remedies.js';
import type { Remedy } from '../../src/index.js';
import { lading } from '../support/serving.js';
import { csv, on } from '../support/trial.js';

test.each<[Remedy['setting'], string | undefined, string]>([
  ['round', 'true', 'add --round (round: true)'],
  ['dateFormat', 'DD/MM/YYYY', 'give --date-format DD/MM/YYYY (source.dateFormat)'],
  ['dateFormat', 'D MMM YYYY', "give --date-format 'D MMM YYYY' (source.dateFormat)"],
  ['delimiter', '\t', 'give --delimiter tab (source.delimiter)'],
  ['sheet', "Ann's", "give --sheet 'Ann'\\''s' (source.sheet)"],
  ['sheet', undefined, 'give --sheet NAME (source.sheet)'],
  ['params', 'Region', 'give --param Region=VALUE (parameters)'],
  ['override', 'duplicates', 'add --override duplicates, or --force'],
])('the remedy %s=%j is worded as a flag', (setting, value, advice) => {
  expect(messageWithFlag({ message: 'It failed', remedy: { setting, value, purpose: 'To fix it' } })).toBe(
    `It failed. To fix it, ${advice}`,
  );
});

test("JSON has the advice in each issue at any depth, and a user's data is left alone", () => {
  const issue = { code: 'table_not_found', message: 'No table', remedy: { setting: 'create', purpose: 'To make it' } };
  const results = [
    { message: 'Headache', remedy: 'aspirin' },
    { message: 'Cold', remedy: { setting: 'toString' } },
    null,
  ];
  expect(JSON.parse(toJson({ runs: [{ errors: [issue] }], results }))).toEqual({
    runs: [{ errors: [{ ...issue, message: 'No table. To make it, add --create' }] }],
    results,
  });
});

on(
  'sqlite',
  "a row's remedy is a flag in the report, in JSON and in the history, and data in the library",
  async (t) => {
    await t.sql('CREATE TABLE t (code text PRIMARY KEY, qty integer)');
    const content = csv('code,qty', 'a,1', 'b,1.25');
    t.file('in.csv', content);
    const advice = /, add --round \(round: true\)$/m;
    const issue = { code: 'value_too_precise', remedy: { setting: 'round' } };
    const worded = { ...issue, message: expect.stringMatching(advice) };

    const { run, errors } = await lading(t, `import in.csv --table t --to ${t.url}`);
    expect(errors).toMatchObject([worded]);
    expect((await lading(t, `show ${run} --rows`)).outcomes[1].error).toMatchObject(worded);
    expect((await t.start(['show', run, '--rows']).done).stdout).toMatch(/failed .*, add --round \(round: true\)$/m);
    expect((await t.start(['plan', 'in.csv', '--table', 't', '--to', t.url]).done).stdout).toMatch(advice);
    expect((await t.plan(content)).errors).toMatchObject([{ ...issue, message: expect.not.stringContaining('--') }]);
  },
);

on('sqlite', '--override switches off only the guards that it names', async (t) => {
  await t.sql('CREATE TABLE t (n integer)');
  t.file('in.csv', csv('n', '1'));
  const append = (flags = '') => lading(t, `import in.csv --table t --append --to ${t.url} ${flags}`.trim());
  await append();
  expect((await append('--override staleRows')).errors).toMatchObject([
    { message: expect.stringMatching(/add --override duplicates, or --force$/) },
  ]);
  expect((await append('--override everything')).errors).toMatchObject([
    { code: 'invalid_option', message: expect.stringMatching(/^--override must be "duplicates" or/) },
  ]);
  expect(await append('--override staleRows,duplicates')).toMatchObject({ exit: 0 });
  await t.has('SELECT n FROM t', '1', '1');
});

on('sqlite', "a pipeline's remedy names a setting of the step, since `lading run` has no such flag", async (t) => {
  await t.sql('CREATE TABLE t (k text PRIMARY KEY, day date)');
  t.file('lading.yaml', `connections: {main: "${t.url}"}`);
  t.file('pipelines/days.csv', csv('k,day', 'a,03/04/2025'));
  t.file('pipelines/p.yaml', 'steps: [{import: {from: days.csv, table: t}}]');
  for (const flags of [[], ['--json']]) {
    const { stdout, stderr } = await t.start(['run', 'p', ...flags]).done;
    expect(stdout + stderr).toContain('set source.dateFormat in the step');
    expect(stdout + stderr).not.toContain('--date-format');
  }
});
