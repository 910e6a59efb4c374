import { expect } from 'vitest';
import { startMailServer } from '../fakes/smtp.js';
import { freePort } from '../support/servers.js';
import { furnish, lading } from '../support/serving.js';
import { csv } from '../support/trial.js';
import { hasRows, inBrowser, startApp } from './support.js';

inBrowser('watches, schedules, tasks and connections show how they stand, and can be worked', async (t) => {
  const mail = await startMailServer();
  t.later(mail.close);
  const connections = {
    mail: `smtp://${mail.host}`,
    main: t.url,
    gone: `postgres://user:hunter2@127.0.0.1:${await freePort()}/shop`,
    chat: { type: 'webhook', url: 'http://127.0.0.1:9/hook' },
  };
  const yearly = { template: 'stock', schedule: '0 0 29 2 *', settle: '0s' };
  await furnish(t, {
    connections,
    watches: { inbound: { from: 'inbox', ...yearly }, lost: { from: 'nowhere', ...yearly } },
  });
  t.file('inbox/.keep', '');
  t.file('pipelines/nightly.yaml', 'schedule: "0 2 29 2 *"\ntimezone: Europe/Paris\nsteps: [{watch: inbound}]\n');
  t.file('calls.csv', csv('Client,Reached', 'Acme,', 'Bosun,'));
  expect((await lading(t, 'batch calls.csv --method Task/Create --with list=calls')).status).toBe('completed');
  const { page, open, inspect } = await startApp(t);
  const visit = (name: string) => page.getByRole('navigation').getByRole('link', { name }).click();
  const row = (name: string) => page.getByRole('row', { name });

  await open('/watches');
  t.file('inbox/monday.csv', csv('sku,qty', 'a,1'));
  await page.getByRole('button', { name: 'Look now at inbound' }).click();
  await row('inbound').getByRole('link', { name: 'monday.csv' }).waitFor();
  await t.has('SELECT * FROM stock', 'a|1');
  await page.getByRole('button', { name: 'Look now at lost' }).click();
  await row('lost').getByText('Failing').waitFor();
  await inspect('watches');

  await visit('Schedules');
  await hasRows(
    page.getByRole('table', { name: 'Schedules' }),
    expect.stringMatching(/^nightly\|On the schedule 0 2 29 2 \* \(Europe\/Paris\)\|Waiting\|None yet\|29 Feb/),
  );
  await inspect('schedules');

  await visit('Tasks');
  await page.getByRole('button', { name: 'Answer task 2' }).click();
  await page.getByLabel('Reached').fill('<b>yes</b>');
  await page.getByLabel('Completed', { exact: true }).check();
  await inspect('task');
  await page.getByRole('button', { name: 'Save' }).click();
  await hasRows(page.getByRole('table', { name: 'Tasks' }), '1|Open|Acme||Answer');
  await inspect('tasks');
  expect((await lading(t, 'tasks calls')).tasks[1]).toMatchObject({
    status: 'completed',
    answers: { Client: 'Bosun', Reached: '<b>yes</b>' },
  });

  await visit('Connections');
  await page.getByRole('button', { name: 'Test main' }).click();
  await page.getByText(/Connected, and found \d tables/).waitFor();
  await page.getByRole('button', { name: 'Test mail' }).click();
  await page.getByText('Connected, and found a mail server').waitFor();
  expect(mail.mails).toEqual([]);
  await page.getByRole('button', { name: 'Test gone' }).click();
  await row('gone')
    .getByText(/Cannot connect/)
    .waitFor();
  await page.getByRole('button', { name: 'Tables of main' }).click();
  await page.getByPlaceholder('Choose one to see its fields').click();
  await page.getByRole('option', { name: 'stock' }).click();
  await hasRows(page.getByRole('table', { name: 'Fields' }), expect.stringMatching(/^sku\|text\|key/), 'qty|integer|');
  expect(await page.content()).not.toContain('hunter2');
  await inspect('connections');
});
