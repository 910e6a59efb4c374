import { expect } from 'vitest';
import { ADMIN, furnish } from '../support/serving.js';
import { inBrowser, startApp } from './support.js';

inBrowser(
  'the token of a sign-in link leaves the address, and lasts until signing out or its revocation',
  async (t) => {
    await furnish(t);
    const { page, url, open, ask, tokenFor, inspect } = await startApp(t);
    await page.goto(url);
    await page.getByLabel('Token', { exact: true }).fill('wrong');
    await page.keyboard.press('Enter');
    await page.getByText('The token is unknown, revoked or expired').waitFor();
    await inspect('sign-in');

    await open('/nowhere');
    await page.getByRole('heading', { name: 'No such page' }).waitFor();
    expect(page.url()).toBe(`${url}/nowhere`);
    expect(await page.evaluate('JSON.stringify(localStorage) + document.cookie')).not.toContain(ADMIN);
    await inspect('no-such-page');

    const tab = await page.context().newPage();
    await tab.goto(`${url}/nowhere`);
    await tab.getByRole('button', { name: 'Sign out' }).click();
    await page.getByRole('heading', { name: 'Sign in to Lading' }).waitFor();
    await tab.close();

    await page.getByLabel('Token', { exact: true }).fill(await tokenFor('viewer'));
    await page.keyboard.press('Enter');
    await page.getByRole('heading', { name: 'No such page' }).waitFor();
    await ask('DELETE /api/tokens/viewer');
    await page.reload();
    await page.getByText('The token is unknown, revoked or expired').waitFor();
  },
);
