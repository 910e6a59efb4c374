import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { configure } from '../support/serving.js';
import { ROOT } from '../support/trial.js';
import { hasRows, inBrowser, startApp } from './support.js';

const SHOP = join(ROOT, 'examples/shop');

// With SCREENSHOTS=FOLDER, the top of shop-light.png is the picture in the README.
inBrowser("the demo's file, chosen from the disk, shows a change to each of its three tables", async (t) => {
  cpSync(join(SHOP, 'templates'), join(t.folder, 'templates'), { recursive: true });
  await t.sql(readFileSync(join(SHOP, 'schema.sql'), 'utf8'));
  configure(t);
  const { page, open, inspect } = await startApp(t);
  await page.setViewportSize({ width: 1360, height: 1050 });
  await open();
  const [chooser] = await Promise.all([
    page.waitForEvent('filechooser'),
    page.getByRole('button', { name: 'Choose a file' }).press('Enter'),
  ]);
  await chooser.setFiles(join(SHOP, 'orders.csv'));
  await hasRows(page.getByRole('table', { name: 'Counts by record' }), 'client|1|0|1', 'order|1|0|1', 'line|1|1|1');
  await hasRows(
    page.getByRole('table', { name: 'Changes to line' }),
    expect.stringContaining('16.5 → becomes 24.75'),
    expect.stringContaining('158'),
  );
  await inspect('shop');
});
