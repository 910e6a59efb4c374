// Several records in a row, lookups, and undo.
import { expect } from 'vitest';
import { counts, csv, linesOf, said } from '../support/trial.js';
import { onEach, partsFile, SERVICES, type Setting } from './support.js';

const READ_FIRST = { readFirst: true };

/** Each part with its maker's code. */
function pairs({ parts, makers }: Setting): string[] {
  const codes = new Map(makers.rows('Code').map((code, i) => [[...makers.records.keys()][i], code]));
  return parts.rows('SKU', 'Maker').map((row) => row.replace(/\|(.*)/, (_, id) => `|${codes.get(id) ?? id}`));
}

const byCode = ({ makers }: Setting, more?: object) => ({
  SKU: 'SKU',
  Maker: { lookup: { table: makers.name, by: { Code: 'Code' }, ...more } },
});

onEach(SERVICES, 'a ref takes the id that the service gave, at no read', async (s) => {
  const { t, fake, makers, family } = s;
  makers.add({ Code: 'old' });
  const file = csv('Code,SKU', 'm,a', 'old,b', 'm,c', ',d');
  const options = family({}, { optional: true });
  const { changes, calls } = await t.plan(file, options);
  expect(JSON.stringify(changes)).toContain('(new maker)');
  fake.calls.length = 0;
  expect(await t.import(file, options)).toMatchObject({
    status: 'completed',
    records: { part: counts(4) },
    calls,
    warnings: [],
  });
  expect([fake.sizes('write'), fake.sizes('read')]).toEqual([[2, 4], []]);
  expect(pairs(s)).toEqual(['a|m', 'b|old', 'c|m', 'd|∅']);
});

onEach(SERVICES, 'a row that is known to fail in its last record sends none', async (s) => {
  const { t, makers, parts } = s;
  const fields = { SKU: 'SKU', Name: { lookup: { table: makers.name, by: { Code: 'Other' }, return: 'City' } } };
  const records = [
    { name: 'maker', table: makers.name, key: ['Code'], fields: { Code: 'Code', City: 'City' } },
    { name: 'part', table: parts.name, key: ['SKU'], fields },
  ];
  const result = await t.load(
    csv('Code,City,SKU,Other', 'm,Porto,a,n', 'n,Lyon,b,m', 'x,Oslo,c,nowhere'),
    t.template({ records }),
  );
  expect(result.errors).toMatchObject([
    {
      line: 4,
      column: 'Other',
      code: 'lookup_not_found',
      message: expect.stringMatching(/^No record in .* has the .* "nowhere"/),
    },
  ]);
  expect([makers.rows('Code'), parts.rows('SKU', 'Name')]).toEqual([
    ['m', 'n'],
    ['a|Lyon', 'b|Porto'],
  ]);
});

onEach(SERVICES, 'a row that is imported in part says so, and its retry adds no second parent', async (s) => {
  const { t, makers, parts, family } = s;
  parts.rule = ({ SKU }) => (SKU === 'b' ? 'Not today' : undefined);
  makers.rule = ({ Code }) => (Code === 'x' ? 'Never' : undefined);
  const result = await t.import(csv('Code,SKU', 'm,a', 'n,b', 'x,c'), family({}, { key: [] }));
  expect(result).toMatchObject({
    status: 'partial',
    rows: { imported: 1 },
    records: { maker: counts(2), part: counts(1) },
  });
  expect(result.errors).toMatchObject([
    said(/Not today.* was imported in part: its maker was saved$/),
    said(/Never[^.]*$/),
  ]);
  parts.rule = makers.rule = () => undefined;
  expect(await t.retry(result)).toMatchObject({ status: 'completed', records: { maker: counts(1, 0, 1) } });
  expect([makers.rows('Code'), pairs(s)]).toEqual([
    ['m', 'n', 'x'],
    ['a|m', 'b|n', 'c|x'],
  ]);
});

onEach(SERVICES, 'a lookup finds its record, and no match fails the row', async (s) => {
  const { t, fake, makers, feed, service } = s;
  const codes = ["O'Neil \\ {x}", 'this OR that', '_FID_6'];
  for (const Code of [...codes, 'that']) makers.add({ Code });
  const file = csv('SKU,Code', ...codes.map((code, i) => `k${i},${code}`), 'blank,', 'lost,this');
  const planned = await t.plan(file, feed({ fields: byCode(s) }));
  fake.calls.length = 0;
  const result = await t.import(file, feed({ fields: byCode(s) }));
  expect([linesOf(planned), linesOf(result), planned.calls]).toEqual([[6], [6], result.calls]);
  expect(pairs(s)).toEqual([...codes.map((code, i) => `k${i}|${code}`), 'blank|∅']);
  // Salesforce finds a parent by its external id itself.
  expect(fake.sizes('read')).toHaveLength(service === 'salesforce' ? 0 : 1);
});

onEach(SERVICES, "a lookup's default covers no match, and not several", async (s) => {
  const { t, makers, feed } = s;
  for (const Code of ['twin', 'twin']) makers.add({ Code });
  const result = await t.load(csv('SKU,Code', 'a,none', 'b,twin'), feed({ fields: byCode(s, { default: null }) }));
  expect([result.errors, pairs(s)]).toMatchObject([[{ line: 3, code: 'lookup_ambiguous' }], ['a|∅']]);
});

onEach(SERVICES, 'import XML links nested items, and a row fails as one', async (s) => {
  const { t, makers, parts, family } = s;
  const item = (code: string, ...qtys: string[]) =>
    `<makerItem><Code>${code}</Code>${qtys.map((qty) => `<partItem><SKU>${code}${qty}</SKU><Qty>${qty}</Qty></partItem>`).join('')}</makerItem>`;
  const file = `<ImportCollection>${item('m', '1', '2')}${item('n', '3', 'many')}${item('o', '4')}</ImportCollection>`;
  const result = await t.load(file, family({ source: { format: 'xml' } }));
  expect([result.rows, linesOf(result)]).toMatchObject([{ imported: 2, failed: 1 }, [2]]);
  expect([makers.records.size, parts.records.size, pairs(s)]).toEqual([2, 3, ['m1|m', 'm2|m', 'o4|o']]);
});

onEach(SERVICES, 'undo refuses without readFirst', async ({ t, parts, feed }) => {
  const result = await t.import(partsFile(1), feed());
  expect(await t.undo(result)).toMatchObject({ status: 'error', errors: [said(/readFirst: true/)] });
  expect(parts.records.size).toBe(1);
});

onEach(SERVICES, 'undo puts back what the run changed, and leaves what changed since', async ({ t, parts, feed }) => {
  for (const SKU of 'abcg') parts.add({ SKU, Qty: 1 });
  const rows = [...'abcdefg'].map((sku) => `${sku},New,2`);
  const result = await t.load(csv('SKU,Name,Qty', ...rows), feed({}, READ_FIRST));
  parts.change({ SKU: 'b' }, { Qty: 9 });
  parts.change({ SKU: 'c' }, { Maker: 7 });
  parts.change({ SKU: 'e' }, { Maker: 7 });
  for (const SKU of 'fg') parts.remove({ SKU });
  const undone = await t.undo(result);
  expect(undone).toMatchObject({ status: 'partial', records: { part: { deleted: 2, restored: 2, left: 3 } } });
  expect(undone.errors).toMatchObject([
    { line: 3, ...said(/changed since, in qty/i) },
    { line: 6 },
    said(/deleted since/),
  ]);
  expect(parts.rows('SKU', 'Name', 'Qty', 'Maker')).toEqual(['a|∅|1|∅', 'b|New|9|∅', 'c|∅|1|7', 'e|New|2|7']);
  expect((await t.undo(result)).errors).toMatchObject([said(/undone already/)]);
});

onEach(SERVICES, 'undo takes children first, and leaves a parent that others point at', async (s) => {
  const { t, parts, makers, family, service } = s;
  parts.add({ SKU: 'old' });
  const result = await t.load(csv('Code,SKU', 'm,a', 'n,b', 'm,old'), family(READ_FIRST));
  const [, n] = makers.records.keys();
  parts.add({ SKU: 'theirs', Maker: service === 'quickbase' ? Number(n) : n });
  expect(await t.undo(result)).toMatchObject({
    status: 'partial',
    errors: [{ line: 3, code: 'undo_record_referenced' }],
  });
  expect([makers.rows('Code'), pairs(s)]).toEqual([['n'], ['old|∅', 'theirs|n']]);
});

onEach(
  SERVICES,
  'undo deletes what was appended, many at a call',
  async ({ t, fake, parts, feed, batch }) => {
    const result = await t.load(partsFile(320), feed({ key: [] }, READ_FIRST));
    expect(await t.undo(result)).toMatchObject({ status: 'undone', records: { part: { deleted: 320 } } });
    expect([parts.records.size, fake.sizes('delete').length]).toEqual([0, Math.ceil(320 / batch)]);
  },
  { page: 150 },
);
