// The same two tables on each fake, under the same labels, and a workspace whose connection `svc` leads there.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Workspace } from '../../src/config/workspace.js';
import { connect } from '../../src/targets/connect.js';
import { clock } from '../../src/targets/services/clock.js';
import type { Table, Target } from '../../src/targets/target.js';
import type { Fake } from '../fakes/fake.js';
import { clientFor, emptyDatabase } from '../support/database.js';
import { csv, range, Trial } from '../support/trial.js';
import { KITS, type Kit, type Readings, type ServiceName } from './kits.js';

export const SERVICES = Object.keys(KITS) as ServiceName[];
export const WITH_JOBS: ServiceName[] = ['salesforce', 'marketo'];

/** `n` parts, with the keys k0, k1 and so on, and then any more rows. */
export const partsFile = (n: number, ...more: string[]) =>
  csv('SKU,Qty', ...range(n, (i) => `k${i},${i % 10}`).concat(more));

/** Lets every wait pass at once, for the fakes too. Gives the milliseconds of each. */
export function skipWaits(): number[] {
  const waits: number[] = [];
  let ahead = 0;
  const spies = [
    vi.spyOn(clock, 'now').mockImplementation(() => Date.now() + ahead),
    vi.spyOn(clock, 'sleep').mockImplementation(async (ms) => {
      waits.push(ms);
      ahead += ms;
    }),
  ];
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
  });
  return waits;
}

/** Starts a fake for the test in hand, which fails if the fake is sent anything that its service forbids. */
export async function trialOn(fake: Fake, settings: object = {}): Promise<Trial> {
  if (!fake.url) await fake.start();
  const folder = mkdtempSync(join(tmpdir(), 'lading-test-'));
  const t = new Trial('sqlite', folder, 'svc', await clientFor(await emptyDatabase('sqlite', undefined, folder)));
  t.file('lading.yaml', JSON.stringify({ connections: { svc: { ...fake.connection, ...settings } } }));
  onTestFinished(async () => {
    await t.close();
    await fake.stop();
    expect(fake.breaches).toEqual([]);
  });
  return t;
}

export async function targetOf(t: Trial, name: string): Promise<{ target: Target; table: Table }> {
  const { url, folder } = (await Workspace.open(t.folder)).connection('svc', '.');
  const target = await connect(url, { folder, intent: 'plan', create: false, lockTimeout: 0 });
  t.later(() => target.close());
  return { target, table: (await target.describe(name)) as Table };
}

export interface Setting extends Kit {
  t: Trial;
  service: ServiceName;
  /** Writes a template of parts, keyed by SKU, and gives the options that use it. */
  feed(record?: object, more?: object): { template?: string };
  /** Likewise, where each row names its maker, which comes first. */
  family(more?: object, maker?: object): { template?: string };
}

export async function settingOf(service: ServiceName, readings: Readings = {}, settings?: object): Promise<Setting> {
  const kit = KITS[service](readings);
  const t = await trialOn(kit.fake, settings);
  const part = { name: 'part', table: kit.parts.name, key: ['SKU'] };
  return {
    ...kit,
    t,
    service,
    feed: (record, more) => t.template({ connection: 'svc', records: [{ ...part, ...record }], ...more }),
    family: (more, maker) =>
      t.template({
        connection: 'svc',
        records: [
          { name: 'maker', table: kit.makers.name, key: ['Code'], fields: { Code: 'Code' }, ...maker },
          { ...part, fields: { Maker: { ref: 'maker' }, '*': '*' } },
        ],
        ...more,
      }),
  };
}

/** Declares a test for each of some services. */
export function onEach(
  services: ServiceName | ServiceName[],
  name: string,
  body: (setting: Setting & { waits: number[] }) => Promise<void>,
  readings?: Readings,
): void {
  for (const service of [services].flat())
    test(`${name} [${service}]`, async () => body({ waits: skipWaits(), ...(await settingOf(service, readings)) }));
}
