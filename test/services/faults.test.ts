// Whichever call fails and however it fails, no record is lost, doubled, or reported as saved when it was not.
import { expect, test } from 'vitest';
import { type ImportResult, listRuns, undo } from '../../src/index.js';
import type { Fault } from '../fakes/fake.js';
import { counts, csv, range, said } from '../support/trial.js';
import type { ServiceName } from './kits.js';
import { onEach, partsFile, SERVICES, type Setting, settingOf, skipWaits, WITH_JOBS } from './support.js';

const FAULTS: Fault[] = ['throttle', 'outage', 'expiry', 'lateOutage', 'drop', 'quota'];
const SKUS = ['a', 'b', 'c'];
const FILE = csv('Code,SKU,Qty', 'm,a,1', 'n,b,2', 'm,c,3');

const TEMPLATES: Record<string, [ServiceName[], (setting: Setting) => { template?: string }]> = {
  'two records': [SERVICES, ({ family }) => family({ batch: 2 })],
  readFirst: [SERVICES, ({ feed }) => feed({ batch: 2 }, { readFirst: true })],
  'no key': [SERVICES, ({ feed }) => feed({ key: [], batch: 2 })],
  'a job': [WITH_JOBS, ({ feed }) => feed({ bulk: true })],
};

async function outcomesOf({ t }: Setting, result: ImportResult) {
  const outcomes = [];
  for await (const outcome of (await t.show(result, { rows: true })).outcomes ?? []) outcomes.push(outcome);
  return outcomes;
}

function clear({ fake, parts, makers }: Setting): void {
  fake.onCall = () => undefined;
  fake.renewQuota();
  for (const table of [parts, makers]) table.remove({});
}

for (const [way, [services, templateOf]] of Object.entries(TEMPLATES)) {
  for (const fault of FAULTS) {
    onEach(services, `${fault} at each call, with ${way}`, async (s) => {
      const { t, fake, parts, makers } = s;
      const options = { ...templateOf(s), force: true };
      const { calls = 0 } = await t.import(FILE, options);
      expect(calls).toBeGreaterThan(2);
      for (let call = 1; call <= calls; call++) {
        clear(s);
        fake.inject(fault, call);
        const result = await t.import(FILE, options);
        const outcomes = await outcomesOf(s, result);
        const isUnknown = (row: number) => outcomes[row]?.error?.code === 'outcome_unknown';
        if (fault === 'throttle' || fault === 'expiry') expect(result.status).toBe('completed');
        expect(outcomes.filter(({ error }) => !error)).toHaveLength(result.rows.imported);
        for (const [row, sku] of SKUS.entries())
          if (!isUnknown(row))
            expect(parts.rows('SKU').includes(sku), `call ${call}`).toBe(
              outcomes[row] !== undefined && !outcomes[row].error,
            );

        fake.renewQuota();
        if (result.rows.read === 0) await t.import(FILE, options);
        else if (result.rows.failed > 0) await t.retry(result);
        // With no key, only a person can tell whether an unanswered row is there.
        const lines = SKUS.flatMap((sku, row) =>
          way === 'no key' && isUnknown(row) && !parts.rows('SKU').includes(sku) ? row + 2 : [],
        );
        if (lines.length > 0) await t.retry(result, { force: true, lines });
        expect(parts.rows('SKU', 'Qty').sort(), `call ${call}`).toEqual(['a|1', 'b|2', 'c|3']);
        expect(makers.records.size).toBe(way === 'two records' ? 2 : 0);
      }
    });
  }
}

for (const fault of FAULTS) {
  onEach(SERVICES, `${fault} at each call of an undo, which can be run again`, async (s) => {
    const { t, fake, parts, feed } = s;
    for (let call = 1, calls = 1; call <= calls; call++) {
      clear(s);
      parts.add({ SKU: 'a', Qty: 9 });
      const { run } = await t.import(FILE, feed({}, { readFirst: true }));
      const before = fake.calls.length;
      fake.inject(fault, call);
      let result = await undo(run, { workspace: t.folder });
      fake.renewQuota();
      if (fault === 'quota' && result.status === 'error') result = await undo(run, { workspace: t.folder });
      if (call === 1) calls = fake.calls.length - before - 1;
      expect(result, `call ${call}`).toMatchObject({
        status: 'undone',
        records: { part: { deleted: 2, restored: 1 } },
      });
      expect(parts.rows('SKU', 'Qty')).toEqual(['a|9']);
    }
  });
}

test.each(SERVICES)('a write that is saved but never answered times out [%s]', async (service) => {
  skipWaits();
  const { t, fake, parts, feed } = await settingOf(service, {}, { timeout: '2s' });
  let hangs = 1;
  fake.onCall = ({ body }) => (body.includes('k0') && hangs-- > 0 ? 'hang' : undefined);
  // The second try finds the records there, and cannot know who made them.
  expect(await t.import(partsFile(2), feed())).toMatchObject({
    status: 'completed',
    records: { part: { ...counts(0), upserted: 2 } },
  });
  expect(parts.records.size).toBe(2);
});

onEach(SERVICES, 'a spent quota fails the unsent rows at one more call', async ({ t, fake, feed }) => {
  fake.onCall = ({ body }) => (body.includes('k2') ? 'quota' : undefined);
  const result = await t.import(partsFile(6), feed({ batch: 2 }));
  expect(result).toMatchObject({
    status: 'partial',
    rows: { imported: 2, failed: 4 },
    errors: range(4, () => said(/not sent.*quota.*retry/)),
  });
  expect(fake.calls.at(-1)?.body).toContain('k2');
});

onEach(SERVICES, 'a service that stays down ends the run', async ({ t, fake, feed, waits }) => {
  fake.onCall = ({ body }) => (body.includes('k1') ? 'outage' : undefined);
  const result = await t.import(partsFile(3), feed({ batch: 1 }));
  expect(result).toMatchObject({ status: 'partial', errors: [said(/no clear answer.*unknown/), said(/not sent/)] });
  expect(waits).toEqual([500, 1000, 2000, 4000, 8000]);
});

onEach(['quickbase', 'marketo'], 'calls are paced under the rate limit', async ({ t, fake, feed }) => {
  expect(await t.import(partsFile(130), feed({ batch: 1 }))).toMatchObject({ status: 'completed' });
  expect(fake.sizes('write')).toHaveLength(130);
});

onEach(SERVICES, 'an interrupted run finishes its write, and counts it', async ({ t, fake, parts, feed }) => {
  const controller = new AbortController();
  fake.onCall = ({ body }) => void (body.includes('k2') && controller.abort());
  const result = await t.import(partsFile(6), { ...feed({ batch: 2 }), signal: controller.signal });
  expect(result).toMatchObject({
    status: 'partial',
    rows: { imported: 4 },
    errors: range(2, () => said(/not sent.*interrupted/)),
  });
  expect(parts.records.size).toBe(4);
  expect(await t.retry(result)).toMatchObject({ status: 'completed', records: { part: counts(2) } });
});

for (const key of [['SKU'], []]) {
  onEach(SERVICES, `a killed run is known as far as it got, with the key [${key}]`, async (s) => {
    const { t, fake, parts, feed } = s;
    feed({ key, batch: 2 }, { readFirst: true });
    const { child, done } = t.start(['import', t.file('in.csv', partsFile(6, 'x,many')), '--template', 'feed']);
    fake.onCall = async ({ body }) => {
      if (fake.sizes('write').length === 1 && body.includes('k2') && child.kill('SIGKILL')) await done;
      return undefined;
    };
    await done;
    const { runs = [] } = (await listRuns({ workspace: t.folder })) as { runs?: ImportResult[] };
    const [killed] = runs as [ImportResult];
    fake.onCall = () => undefined;
    expect(killed).toMatchObject({
      status: 'interrupted',
      rows: { read: 7, imported: 2, failed: 5 },
      records: { part: counts(2) },
    });
    expect((await t.show(killed)).errors.slice(0, 2)).toMatchObject([said(/had saved by then stays/), { line: 4 }]);
    expect((await outcomesOf(s, killed)).map(({ outcome }) => outcome)).toEqual(
      range(7, (i) => (i < 2 ? 'inserted' : 'failed')),
    );
    expect(await t.retry(killed)).toMatchObject({ rows: { imported: key.length > 0 ? 4 : 2 } });
    expect(parts.rows('SKU')).toEqual(range(6, (i) => `k${i}`));
    expect(await t.undo(killed)).toMatchObject({ status: 'partial', records: { part: { deleted: 2, left: 2 } } });
  });
}
