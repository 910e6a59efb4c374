// A retry after a later import of its key in another case, where it is not known whether the service ignores case.
import { expect } from 'vitest';
import { csv, said } from '../support/trial.js';
import type { ServiceName } from './kits.js';
import { onEach, type Setting } from './support.js';

const UNKNOWN: ServiceName[] = ['quickbase', 'marketo'];
const TELLS_CASE = { mergeIgnoresCase: false, ignoresCase: false };
const UNCERTAIN = {
  ...said(/"a" differs only in case from a key that .* imported since/),
  code: 'key_ambiguous',
  remedy: { setting: 'override', value: 'staleRows' },
};

async function overtakenBy({ t, parts, feed }: Setting, later: string) {
  parts.rule = ({ Qty }) => (Qty === 13 ? 'Unlucky' : undefined);
  const first = await t.import(csv('SKU,Qty', 'a,13', 'c,1'), feed());
  parts.rule = () => undefined;
  await t.import(csv('SKU,Qty', `${later},5`), feed());
  return first;
}

onEach(
  UNKNOWN,
  'a row that may be old news fails, and is not passed over',
  async (s) => {
    const first = await overtakenBy(s, 'A');
    expect(await s.t.retry(first)).toMatchObject({
      rows: { skipped: 0, failed: 1 },
      errors: [{ line: 2, ...UNCERTAIN }],
    });
    await s.t.retry(first, { force: true });
    expect(s.parts.rows('SKU', 'Qty')).toEqual(['c|1', 'A|5', 'a|13']);
  },
  TELLS_CASE,
);

onEach(
  'quickbase',
  'a row lands where a search finds a record in each spelling',
  async (s) => {
    s.parts.add({ SKU: 'a', Qty: 1 });
    expect(await s.t.retry(await overtakenBy(s, 'A'))).toMatchObject({ status: 'completed', rows: { imported: 1 } });
    expect(s.parts.rows('SKU', 'Qty')).toEqual(['a|13', 'c|1', 'A|5']);
  },
  TELLS_CASE,
);

onEach(
  UNKNOWN,
  'a parent that may be old news is not made without its values',
  async ({ t, makers, parts, family }) => {
    const options = family({}, { fields: { Code: 'Code', City: 'City' } });
    makers.rule = ({ City }) => (City === 'Oslo' ? 'Not today' : undefined);
    const first = await t.import(csv('Code,City,SKU', 'a,Oslo,p', 'A,Lyon,q'), options);
    makers.rule = () => undefined;
    expect((await t.retry(first)).errors).toMatchObject([UNCERTAIN]);
    expect([makers.rows('Code', 'City'), parts.rows('SKU')]).toEqual([['A|Lyon'], ['q']]);
  },
  TELLS_CASE,
);
