import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator, Page } from 'playwright-core';
import { expect, vi } from 'vitest';
import { parse } from 'yaml';
import { KITS } from '../services/kits.js';
import { configure } from '../support/serving.js';
import type { Trial } from '../support/trial.js';
import { hasRows, inBrowser, startApp } from './support.js';

vi.setConfig({ testTimeout: 300_000 });
const SLOWLY = { timeout: 45_000 };

async function furnish(t: Trial): Promise<void> {
  await t.sql(`CREATE TABLE people (id integer PRIMARY KEY, name text);
    CREATE TABLE actions (code text PRIMARY KEY, hours text, status text, person_id integer REFERENCES people (id));
    CREATE TABLE totals (ref text PRIMARY KEY, employee text, hours integer);
    INSERT INTO people VALUES (1, '<b>Ada</b>'), (2, 'Bo');
    INSERT INTO actions VALUES ('1', '2', 'done', 1), ('2', '5', 'open', 2), ('3', 'many', 'done', 2), ('4', '8', 'done', 2)`);
  configure(t, { connections: { main: t.url, mail: 'smtp://localhost' } });
}

function controlsOf(page: Page) {
  const form = page.getByRole('region', { name: 'Settings of the step' });
  const button = (name: string | RegExp, within: Page | Locator = page) =>
    within.getByRole('button', { name, exact: true });
  const dialog = page.getByRole('dialog');
  return {
    form,
    button,
    dialog,
    tab: (name: string | RegExp) => page.getByRole('tab', { name }).click(),
    box: (name: string) => page.getByRole('combobox', { name, exact: true }),
    text: (name: string) => page.getByRole('textbox', { name, exact: true }),
    async pick(name: string, option: string) {
      await page.getByRole('combobox', { name, exact: true }).click();
      await page.getByRole('listbox').getByRole('option', { name: option, exact: true }).click();
    },
    async add(kind: string, place = '') {
      await button(`Add a step ${place}`.trim()).first().click();
      await dialog
        .getByRole('button')
        .filter({ has: page.getByText(kind, { exact: true }) })
        .click();
      await dialog.waitFor({ state: 'detached' });
    },
  };
}

const fileOf = (t: Trial, name: string) => readFileSync(join(t.folder, 'pipelines', `${name}.yaml`), 'utf8');

inBrowser('a pipeline is built wholly through the forms, planned and run', async (t) => {
  await furnish(t);
  const { page, open, inspect } = await startApp(t);
  const { form, button, dialog, tab, box, text, pick, add } = controlsOf(page);
  await open('/pipelines');
  await page.getByText('No pipelines yet').waitFor();
  await inspect('pipelines-none');
  await button('New pipeline').click();
  await text('Name').fill('billed hours');
  await inspect('pipelines-new');
  await page.keyboard.press('Enter');
  await page.getByText('No steps yet').waitFor();
  await inspect('pipeline-empty');

  await button('Add a step').click();
  await inspect('pipeline-add');
  await page.keyboard.press('Escape');
  await add('Prepare a set');
  await page.getByText('Choose a table', { exact: true }).waitFor();
  await pick('Table', 'totals');
  await text('Name').fill('hours');
  expect(await box('Connection').locator('option').allInnerTexts()).not.toContain('mail');
  await box('Match rows to records').selectOption('chosen');
  await pick('Key', 'ref');
  await page.keyboard.press('Escape');
  await button('How values are read and written').click();
  await inspect('pipeline-prepare');

  await add('Search');
  await pick('Table', 'actions');
  await pick('Add a condition', 'status');
  await page.getByText('Give the condition on "status" a value').waitFor();
  await box('Value for status').fill('done');
  await pick('Sort by a field', 'code');
  await pick('Follow a field', 'person_id');
  await form.getByRole('tab', { name: 'Errors and warnings (0)' }).waitFor();
  await inspect('pipeline-search');

  await add('For each');
  await text('Name').fill('a');
  await button('Add a step in the loop').click();
  expect(await dialog.innerText()).not.toMatch(/Prepare a set|Commit a set/);
  await page.keyboard.press('Escape');
  await add('Add to a set', 'in the loop');
  expect(await box('Table').inputValue()).toBe('totals');
  await inspect('pipeline-add-to-set');
  await tab('Fields');
  const field = (name: string) => page.getByRole('list', { name: 'Fields of totals' }).getByRole('listitem', { name });
  await field('hours').getByText('By wildcard').waitFor();
  await button('Remove the wildcard *').click();
  await button('Link automatically').click();
  await field('hours').getByText('Automatic').waitFor();
  await pick('Column for employee', 'a.person.name');
  await button('Details of ref').click();
  await box('Filled from').selectOption('formula');
  await text('Formula').click();
  await page.keyboard.type('"A-" & {a.co');
  await page.getByRole('option', { name: '{a.code}' }).click();
  await field('ref').getByText('A-1', { exact: true }).waitFor();
  await field('employee').getByText('<b>Ada</b>').waitFor();
  await inspect('pipeline-fields');
  await button('Next line of the sample').click();
  await field('hours')
    .getByText(/"many"/)
    .waitFor();
  await tab('Error handling');
  await box('When a record fails').selectOption({ label: 'List it, and go on' });
  await inspect('pipeline-error-handling');

  await tab(/^All errors and warnings \(1\)/);
  await page.getByText(/is never committed/).waitFor();
  await inspect('pipeline-findings');
  await button(/^Line/).click();
  await text('Name').waitFor();
  await add('Commit a set');
  await tab('Settings and schedule');
  await text('Description').fill('Hours of finished actions');
  await box('Repeat').selectOption('month');
  await box('Day of the month').selectOption('15');
  await page.getByLabel('Time of day').fill('07:30');
  await box('Time zone').fill('Europe/Paris');
  await page.keyboard.press('Tab');
  await box('Also started by').selectOption('webhook');
  await page.getByRole('tab', { name: 'All errors and warnings (0)' }).waitFor();
  await inspect('pipeline-settings');

  await button('Plan').click();
  await text('Limit').fill('2');
  await inspect('pipeline-plan-dialog');
  await page.keyboard.press('Enter');
  await hasRows(page.getByRole('table', { name: 'Changes to totals' }), '1|Insert|A-1|2|<b>Ada</b>');
  await hasRows(
    page.getByRole('table', { name: 'Errors by step' }),
    expect.stringMatching(/^add to hours\|actions code=3\|hours\|many/),
  );
  await page
    .getByRole('listitem', { name: /^Add to a set/ })
    .getByText('2 runs · 0 calls')
    .waitFor();
  await inspect('pipeline-planned');
  await t.has('SELECT count(*) FROM totals', '0');
  expect(fileOf(t, 'billed hours')).toBe('steps: []\n');

  await button('Run').click();
  await button('Save and run').click();
  await page.getByText('2 rows imported, and 1 failed.').waitFor();
  await page
    .getByRole('listitem', { name: /^Add to a set/ })
    .getByText('3 runs · 0 calls')
    .waitFor();
  await t.has('SELECT ref, employee, hours FROM totals ORDER BY ref', 'A-1|<b>Ada</b>|2', 'A-4|Bo|8');
  expect(await page.getByRole('link', { name: 'Open the run' }).getAttribute('href')).toMatch(/^\/runs\/./);
  const fields = { hours: 'a.hours', employee: 'a.person.name', ref: { formula: '"A-" & {a.code}' } };
  expect(parse(fileOf(t, 'billed hours'))).toEqual({
    description: 'Hours of finished actions',
    schedule: '30 7 15 * *',
    timezone: 'Europe/Paris',
    trigger: 'webhook',
    steps: [
      { prepare: { as: 'hours', table: 'totals', key: ['ref'] } },
      {
        search: {
          as: 'found',
          table: 'actions',
          where: { status: 'done' },
          sort: ['code'],
          parents: { person: 'person_id' },
        },
      },
      { each: { of: 'found', as: 'a', steps: [{ add: { to: 'hours', fields, onError: 'log' } }] } },
      { commit: 'hours' },
    ],
  });

  await page.getByRole('link', { name: '← Pipelines' }).click();
  await button('Copy billed hours').click();
  await button('Copy', dialog).click();
  await page.getByRole('heading', { name: 'billed hours-copy', exact: true }).waitFor();
  await page.getByRole('link', { name: '← Pipelines' }).click();
  const list = page.getByRole('table', { name: 'Pipelines' });
  const original = expect.stringMatching(/On day 15 of each month at 07:30 \(Europe\/Paris\).*Some rows failed\|15 /s);
  await list.getByText('By hand').waitFor();
  await inspect('pipelines');
  await button('Delete billed hours-copy').click();
  await inspect('pipelines-delete');
  await button('Delete', dialog).click();
  await expect
    .poll(
      async () => (await list.locator('tbody tr').allInnerTexts()).map((row) => row.replace(/\s*\t\s*/g, '|')),
      SLOWLY,
    )
    .toEqual([original]);
});

const WRITTEN = `steps:
  - search: {as: everyone, table: people, where: {id: {gte: 001}}}
  # Marks the pass
  - upsert: {table: totals, fields: {ref: {value: 007}}} # as it was typed
  - each:
      of: everyone
      as: p
      steps:
        - if:
            when: '{p.id} > 1'
            then:
              - call: {pipeline: other, input: {who: p.name}}
`;

inBrowser('steps move with their comments, every other kind has a form, and a viewer only reads', async (t) => {
  await furnish(t);
  t.file('pipelines/moves.yaml', WRITTEN);
  t.file('pipelines/other.yaml', 'steps: [{upsert: {table: totals, fields: {ref: trigger.who}}}]\n');
  t.file('pipelines/more.csv', 'ref,Hours Worked\nfile,3\n');
  const { page, open, inspect, tokenFor } = await startApp(t);
  const { form, button, dialog, tab, box, text, pick, add } = controlsOf(page);
  const saved = async () => {
    await button('Save').click();
    await page.getByText('Saved', { exact: true }).waitFor();
    return fileOf(t, 'moves');
  };
  const head = (start: string) => page.locator('.block-title').filter({ hasText: new RegExp(`^${start}`) });
  const inScope = page.getByRole('list', { name: 'Fields in scope' });
  await open('/pipelines/moves');
  await head('Upsert').press('Enter');
  await inspect('pipeline-upsert');
  await tab('Fields');
  await page.getByText('None is known').waitFor();
  for (const key of ['Right', 'Right', 'Down', 'Down'])
    await page.locator('[data-open] > .block-head .block-title').press(`Alt+Arrow${key}`);
  await expect.poll(() => page.locator(':focus').innerText()).toMatch(/^Upsert/);
  await tab('Fields');
  await inScope.getByText('p.name').waitFor();
  expect(await saved()).toContain(`            else:
              # Marks the pass
              - upsert: {table: totals, fields: {ref: {value: 007}}} # as it was typed
`);
  await head('Upsert').click();
  await button(/^More for Upsert/).click();
  await inspect('pipeline-menu');
  await page.getByRole('menuitem', { name: /^Move out of/ }).click();
  await head('Upsert').dragTo(head('For each'), { targetPosition: { x: 80, y: 4 } });
  expect(await saved()).toBe(WRITTEN);

  await add('For each child', 'under Otherwise');
  await pick('Table', 'actions');
  await pick('Field that points at the parent', 'person_id');
  await pick('Add a condition', 'status');
  await box('Comparison').selectOption('in');
  await box('Value for status').fill('open');
  await page.keyboard.press('Enter');
  await page.keyboard.type('done\n');
  await pick('Add a condition', 'code');
  await box('Kind of value for code').selectOption('from');
  await pick('Value for code', 'p.id');
  await inspect('pipeline-each-child');
  await page.setViewportSize({ width: 420, height: 860 });
  await inspect('pipeline-narrow');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(420);
  await page.setViewportSize({ width: 1360, height: 860 });
  await add('Invoke a method', 'in the loop');
  await box('Method').selectOption({ label: 'Task/Create' });
  await text('List').fill('calls');
  await text('Name of a new value').fill('Action');
  await page.keyboard.press('Enter');
  await box('Value for Action').fill('p.name');
  await page.getByText('This is taken as text').waitFor();
  await inspect('pipeline-invoke');
  await add('Fetch a file');
  await box('Address of the file').fill('more.csv');
  await add('Import a file');
  await box('Import').selectOption({ label: 'Straight into a table' });
  await pick('Table', 'totals');
  await inspect('pipeline-import');
  await tab('Fields');
  await button('Details of hours').click();
  await box('Filled from').selectOption('from');
  await text('Column').fill('Hours Worked');
  await add('Check a watch');
  await page.getByText('Choose a watch', { exact: true }).waitFor();
  await button(/^More for Check a watch/).click();
  await page.getByRole('menuitem', { name: 'Remove' }).click();
  for (const kind of ['If', 'Call']) {
    await head(kind).click();
    await inspect(`pipeline-${kind.toLowerCase()}`);
  }
  const { steps } = parse(await saved());
  expect(steps[2].each.steps[0].if.else[0].eachChild).toMatchObject({
    where: { status: ['open', 'done'], code: { from: 'p.id' } },
    steps: [{ invoke: { method: 'Task/Create', with: { list: 'calls' }, params: { Action: { value: 'p.name' } } } }],
  });

  const file = fileOf(t, 'moves');
  t.file('pipelines/moves.yaml', `${file}# Someone else\n`);
  await button('Run').click();
  await button('Run', dialog).click();
  await dialog.getByText('Someone has changed this pipeline').waitFor();
  t.file('pipelines/moves.yaml', file);
  await button('Run', dialog).click();
  await page.getByRole('table', { name: 'Steps of the pipelines that it calls' }).waitFor();
  await t.has('SELECT ref, coalesce(hours, 0) FROM totals ORDER BY ref', '007|0', 'Bo|0', 'file|3');
  await inspect('pipeline-ran');

  await open('/pipelines/moves', await tokenFor('viewer'));
  await head('Search').click();
  await form.getByRole('group', { name: 'Conditions' }).waitFor();
  expect(await page.getByRole('button', { name: /^(Plan|Run|Save|Add a|Move|More for|Remove)/ }).count()).toBe(0);
  expect(await form.locator('input:not([readonly]), select:enabled').count()).toBe(0);
  await inspect('pipeline-viewer');
  await page.getByRole('link', { name: '← Pipelines' }).click();
  await page.getByRole('link', { name: 'other' }).waitFor();
  expect(await page.getByRole('main').getByRole('button').count()).toBe(0);
});

inBrowser('a step takes its fields from an input, and an upsert offers only the keys of its service', async (t) => {
  const { fake, parts } = KITS.salesforce({});
  await fake.start();
  t.later(() => fake.stop());
  configure(t, { connections: { main: t.url, crm: fake.connection } });
  t.file('pipelines/hook.yaml', 'trigger: webhook\nsteps: []\n');
  const { page, open, inspect } = await startApp(t);
  const { button, dialog, tab, box, text, pick, add } = controlsOf(page);
  await open('/pipelines/hook');
  await tab('Settings and schedule');
  await text('Example input').fill('{"items": [{"sku": "007", "qty": 3}]}');
  await tab('Steps');
  await add('For each');
  await pick('Go through', 'trigger.items');
  await add('Upsert', 'in the loop');
  await box('Connection').selectOption({ label: 'crm' });
  await pick('Table', parts.name);
  await box('Match rows to records').selectOption({ label: 'By Stock_Unit__c' });
  expect(await box('Match rows to records').innerText()).not.toMatch(/Qty|I choose/);
  await inspect('pipeline-service');
  await tab('Fields');
  await pick('Column for Stock_Unit__c', 'record.sku');
  await button('Remove the wildcard *').click();
  await button('Link automatically').click();
  await page.getByRole('listitem', { name: 'Qty__c' }).getByText('Automatic').waitFor();
  await page.getByRole('listitem', { name: 'Stock_Unit__c' }).getByText('007').waitFor();
  await inspect('pipeline-service-fields');

  await button('Plan').click();
  await button('Plan', dialog).click();
  await page.getByText('1 row would be imported').waitFor();
  await button('Run').click();
  expect(await text('Input').inputValue()).toBe('');
  await button('Use the plan’s input').click();
  await inspect('pipeline-run-dialog');
  await button('Save and run').click();
  await page.getByText('1 row imported').waitFor();
  expect(fake.breaches).toEqual([]);
});
