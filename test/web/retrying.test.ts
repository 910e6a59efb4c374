import { configure } from '../support/serving.js';
import { csv } from '../support/trial.js';
import { inBrowser, startApp } from './support.js';

inBrowser('a run that wrote nothing is tried again from its page', async (t) => {
  t.file('templates/pay.yaml', 'records: [{table: pay}]\n');
  await t.sql('CREATE TABLE away (ref text PRIMARY KEY)');
  configure(t);
  const { page, open, ask } = await startApp(t);
  const { run } = await ask('POST /api/imports?template=pay&filename=night.csv', { body: csv('ref', 'a') });
  await open(`/runs/${run}`);
  await t.sql('ALTER TABLE away RENAME TO pay');
  await page.getByRole('button', { name: 'Try again' }).click();
  await page.getByText('Completed').waitFor();
  await t.has('SELECT ref FROM pay', 'a');
});
