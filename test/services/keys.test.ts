// What people are told of the fields that can be a key.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { check, type Description, describe, newTemplate } from '../../src/index.js';
import { csv, said } from '../support/trial.js';
import { onEach, SERVICES, type Setting } from './support.js';

const make = ({ t, parts }: Setting, sample: string, key?: string[]) =>
  newTemplate('stock', { workspace: t.folder, to: 'svc', table: parts.name, key, sample: t.file('s.csv', sample) });

onEach('marketo', 'describe lists the fields that leads can be matched by', async ({ t, makers }) => {
  const keysOf = async (table: string) => ((await describe('svc', table, { workspace: t.folder })) as Description).keys;
  expect(await keysOf('leads')).toEqual([['id'], ['email'], ['stockUnit'], ['maker']]);
  expect(await keysOf(makers.name)).toEqual([['marketoGUID'], ['code']]);
});

onEach('marketo', 'template new offers only keys that Marketo takes', async (s) => {
  expect(await make(s, csv('Name,Qty,SKU', 'x,1,a', 'y,2,b'))).toMatchObject({ key: null });
  const text = readFileSync(join(s.t.folder, 'templates/stock.yaml'), 'utf8');
  expect(text.match(/key: \[\w+]/g)).toEqual(['key: [stockUnit]']);
});

onEach(SERVICES, 'template new refuses a key that the service would', async (s) => {
  expect(await make(s, csv('SKU,Qty', 'a,1'), ['Qty'])).toMatchObject({
    status: 'error',
    errors: [said(/Use one of/)],
  });
});

onEach(
  'marketo',
  'a refusal lists no field that is only guessed to be a key',
  async ({ t, feed }) => {
    feed({ key: ['Qty'] });
    expect((await check('feed', { workspace: t.folder })).errors).toMatchObject([
      said(/Use one of: id, email, or a custom field of the type string, email or integer$/),
    ]);
  },
  { oldDescribe: true },
);
