// An outage makes a watch neither delete nor pass over a file that it has not imported.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { watchOnce } from '../../src/automation/watches/index.js';
import { fakeCensus, type Reply } from '../fakes/geocoders.js';
import { onEach, partsFile } from '../services/support.js';
import { csv, on } from '../support/trial.js';
import { localInbox, Watched } from './support.js';

const FAULTS: Record<string, Reply[]> = {
  'is busy': Array(4).fill({ status: 503, headers: { 'retry-after': '0' } }),
  'shows a web page': [{ body: '<!DOCTYPE html><p>Down for maintenance' }],
  'refuses us': [{ status: 403 }],
};

for (const [fault, replies] of Object.entries(FAULTS))
  on('sqlite', `a file waits while its geocoder ${fault}`, async (t) => {
    const fake = await fakeCensus({});
    t.later(() => fake.close());
    const inbox = localInbox(t);
    const w = await Watched.on(t, inbox, { transfer: 'move' });
    t.template({
      geocode: { provider: 'census', url: fake.url, street: 'street', zip: 'zip' },
      records: [{ table: 'log', key: [], fields: { n: 'n' } }],
    });
    await inbox.put('a.csv', csv('n,street,zip', '1,9 Elm St,12180'), 20);
    await inbox.put('b.csv', csv('n,street,zip', '2,9 Elm St,12180'), 10);
    fake.next.push(...replies.map((reply) => () => reply));
    expect(await w.pass()).toMatchObject({ status: 'partial', runs: [{ file: 'a.csv', status: 'error' }] });
    expect(await inbox.names()).toEqual(['a.csv', 'b.csv']);
    expect(await w.takes()).toEqual(['a.csv', 'b.csv']);
    expect([await w.logged(), await inbox.names()]).toEqual([[1, 2], []]);
  });

onEach('quickbase', 'the rows that a quota leaves unsent are sent before the file is deleted', async (setting) => {
  const { t, fake, parts, feed } = setting;
  feed({ key: [], batch: 2 });
  const inbox = localInbox(t);
  const settings = JSON.parse(readFileSync(join(t.folder, 'lading.yaml'), 'utf8'));
  const watches = { inbound: { from: 'inbox', template: 'feed', settle: '0s', transfer: 'move' } };
  t.file('lading.yaml', JSON.stringify({ ...settings, watches }));
  await inbox.put('a.csv', partsFile(6));
  const pass = async () => {
    const { status } = await watchOnce(undefined, { workspace: t.folder });
    return [status, parts.records.size, await inbox.names()];
  };
  fake.onCall = ({ body }) => (body.includes('k2') ? 'quota' : undefined);
  expect(await pass()).toEqual(['partial', 2, ['a.csv']]);
  expect(await pass()).toEqual(['partial', 2, ['a.csv']]);
  fake.onCall = () => undefined;
  fake.renewQuota();
  expect(await pass()).toEqual(['completed', 6, []]);
});
