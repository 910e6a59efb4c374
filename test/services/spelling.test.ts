// A key that matches in another case.
import { expect, test } from 'vitest';
import { counts, csv } from '../support/trial.js';
import { onEach, settingOf, skipWaits } from './support.js';

for (const [service, key] of [
  ['salesforce', 'SKU'],
  ['marketo', 'Email Address'],
] as const) {
  test.each([false, true])(
    `a record that was read keeps its key as it is spelled, with bulk: %s [${service}]`,
    async (bulk) => {
      skipWaits();
      const { t, parts, feed } = await settingOf(service);
      for (const name of ['a@x.example', 'b@x.example']) parts.add({ [key]: name, Qty: 1 });
      const file = csv(`${key},Qty`, 'A@x.example,1', 'B@x.example,2');
      const result = await t.load(file, feed({ key: [key], bulk, readFirst: true }));
      expect(result.records).toMatchObject({ part: counts(0, 1, 1) });
      expect(parts.rows(key, 'Qty')).toEqual(['a@x.example|1', 'b@x.example|2']);
      expect(await t.undo(result)).toMatchObject({ status: 'undone', records: { part: { restored: 1 } } });
    },
  );
}

onEach('salesforce', 'a plan shows the spelling that an import sends without reading', async ({ t, parts, feed }) => {
  parts.add({ SKU: 'a' });
  const { changes } = await t.plan(csv('SKU', 'A'), feed());
  expect(changes).toMatchObject([{ fields: { Stock_Unit__c: { from: 'a', to: 'A' } } }]);
});
