// The rules of an import, as they hold on every service.
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { counts, csv, linesOf, range, said } from '../support/trial.js';
import { onEach, partsFile, SERVICES } from './support.js';

const unlucky = ({ Qty }: Record<string, unknown>) => (Qty === 13 ? 'An unlucky Qty' : undefined);

onEach(SERVICES, 'N records take ceil(N / batch) writes and no read', async ({ t, fake, parts, feed }) => {
  const planned = await t.plan(partsFile(25), feed({ batch: 10 }));
  expect(fake.sizes('write')).toEqual([]);
  fake.calls.length = 0;
  const result = await t.import(partsFile(25), feed({ batch: 10 }));
  expect(result).toMatchObject({ status: 'completed', records: { part: counts(25) }, calls: fake.calls.length });
  expect([fake.sizes('write'), fake.sizes('read'), planned.calls]).toEqual([[10, 10, 5], [], result.calls]);
  expect(parts.rows('SKU')).toEqual(range(25, (i) => `k${i}`));
  expect(await t.show(result)).toMatchObject({ calls: result.calls });
});

onEach(SERVICES, 'a batch is cut to the limit of the service', async ({ t, fake, feed, batch }) => {
  await t.import(partsFile(batch + 1), feed({ batch: 10_000, bulk: false }));
  expect(fake.sizes('write')).toEqual([batch, 1]);
});

onEach(SERVICES, 'the last row wins across batches, and a blank changes nothing', async ({ t, fake, parts, feed }) => {
  parts.add({ SKU: 'a', Name: 'Old', Qty: 1 });
  const result = await t.load(csv('SKU,Name,Qty', 'a,,2', 'b,Bolt,3', 'c,,', 'b,,4', 'b,Bad,many'), feed({ batch: 1 }));
  expect(result).toMatchObject({
    records: { part: counts(2, 1) },
    rows: { imported: 4 },
    warnings: [said(/^1 row repeats/)],
  });
  expect(parts.rows('SKU', 'Name', 'Qty')).toEqual(['a|Old|2', 'b|Bolt|4', 'c|∅|∅']);
  expect(fake.sizes('write')).toEqual([1, 1, 1]);
});

onEach(SERVICES, 'blanks and markers clear', async ({ t, parts, feed }) => {
  for (const SKU of 'ab') parts.add({ SKU, Name: 'Old', Qty: 1 });
  await t.load(csv('SKU,Name,Qty', 'a,,'), feed({}, { blanks: 'clear' }));
  await t.load(csv('SKU,Name,Qty', 'b,,-'), feed({}, { source: { nulls: ['-'] } }));
  expect(parts.rows('SKU', 'Name', 'Qty')).toEqual(['a|∅|∅', 'b|Old|∅']);
});

onEach(
  SERVICES,
  "the service's errors come back to their lines, and a retry lands them",
  async ({ t, parts, feed }) => {
    parts.rule = unlucky;
    const result = await t.import(csv('SKU,Qty', 'a,many', 'b,1', 'c,12', 'd,2', 'c,13'), feed());
    expect(result).toMatchObject({ status: 'partial', rows: { imported: 2, failed: 3 }, records: { part: counts(2) } });
    expect(result.errors).toMatchObject([
      { line: 2 },
      { line: 4 },
      { line: 6, column: 'Qty', value: '13', ...said(/unlucky/) },
    ]);
    const rejects = t.file('rejects.csv', '');
    await t.show(result, { rejects });
    expect(readFileSync(rejects, 'utf8')).toMatch(/^c,13,6,.*unlucky/m);
    parts.rule = () => undefined;
    expect(linesOf(await t.retry(result))).toEqual([2]);
    expect(parts.rows('SKU', 'Qty')).toEqual(['b|1', 'd|2', 'c|13']);
  },
);

onEach(SERVICES, 'a threshold that is reached already sends nothing', async ({ t, fake, feed }) => {
  const result = await t.load(partsFile(3, 'x,many'), feed({}, { thresholds: { failure: 1 } }));
  expect(result).toMatchObject({ status: 'error', rows: { imported: 0, skipped: 3, failed: 1 } });
  expect(fake.sizes('write')).toEqual([]);
});

onEach(
  SERVICES,
  'a threshold that the service reaches stops the sending, and what landed counts',
  async ({ t, parts, feed }) => {
    parts.rule = unlucky;
    const result = await t.import(
      csv('SKU,Qty', 'a,1', 'b,13', 'c,1'),
      feed({ batch: 2 }, { thresholds: { failure: 1 } }),
    );
    const ending = { status: 'error', rows: { imported: 1, failed: 2 }, records: { part: counts(1) } };
    expect(result).toMatchObject({ ...ending, errors: [said(/^1 of 3 rows failed/), { line: 3 }, said(/not sent/)] });
    expect(await t.show(result)).toMatchObject(ending);
    expect(await t.retry(result, { lines: [4] })).toMatchObject({ status: 'completed' });
    expect(parts.rows('SKU')).toEqual(['a', 'c']);
  },
);

onEach(
  SERVICES,
  'a plan shows what differs',
  async ({ t, parts, feed }) => {
    for (const SKU of 'ab') parts.add({ SKU, Name: 'Old', Qty: 1.5 });
    const { records, changes, warnings } = await t.plan(csv('SKU,Name,Qty', 'a,Old,1.50', 'b,old,1.5', 'c,,'), feed());
    expect(records).toMatchObject({ part: counts(1, 1, 1) });
    expect(changes.map(({ line, operation, fields }) => [line, operation, Object.values(fields)])).toEqual([
      [3, 'update', [{ from: 'Old', to: 'old' }]],
      [4, 'insert', [{ from: null, to: 'c' }]],
    ]);
    expect(warnings).toMatchObject([said(/cannot foresee.*own rules/)]);
  },
  { page: 1 },
);

onEach(
  SERVICES,
  'readFirst leaves unchanged records unsent, as its plan foretells',
  async ({ t, fake, parts, feed }) => {
    for (const SKU of 'ab') parts.add({ SKU, Qty: 1 });
    const [file, options] = [csv('SKU,Qty', 'a,1', 'b,2', 'c,3'), feed({}, { readFirst: true })];
    const { calls } = await t.plan(file, options);
    expect(await t.load(file, options)).toMatchObject({ records: { part: counts(1, 1, 1) }, calls });
    expect(await t.load(file, options)).toMatchObject({ records: { part: counts(0, 0, 3) } });
    expect(fake.sizes('write')).toEqual([2]);
  },
);

onEach(SERVICES, 'allow and on hold', async ({ t, parts, feed }) => {
  parts.add({ SKU: 'a', Name: 'Old', Qty: 1 });
  const file = (qty: number) => csv('SKU,Qty', `a,${qty}`, `b,${qty}`);
  expect((await t.import(file(2), feed({}, { allow: ['update'] }))).errors).toMatchObject([
    { line: 3, ...said(/does not allow insert/) },
  ]);
  expect((await t.import(file(3), feed({}, { allow: ['insert'] }))).errors).toMatchObject([
    { line: 2, ...said(/does not allow update/) },
  ]);
  const fields = { SKU: 'SKU', Qty: { on: 'update' }, Name: { value: 'New', on: 'insert' } };
  await t.load(csv('SKU,Qty', 'a,4', 'c,4'), feed({ fields }));
  expect(parts.rows('SKU', 'Name', 'Qty')).toEqual(['a|Old|4', 'b|∅|3', 'c|New|∅']);
});

onEach(SERVICES, 'by id, a blank inserts and an unknown id fails', async ({ t, parts, feed, id }) => {
  const known = parts.add({ SKU: 'a', Qty: 1 });
  const file = csv(`${id},SKU,Qty`, `${known},a,2`, ',b,3', `${known.replace('1', '9')},c,4`);
  const options = feed({ key: undefined });
  for (const result of [await t.plan(file, options), await t.import(file, options)])
    expect(result).toMatchObject({ records: { part: counts(1, 1) }, errors: [{ line: 4 }] });
  expect(parts.rows('SKU', 'Qty')).toEqual(['a|2', 'b|3']);
});

onEach(SERVICES, 'ids and read-only fields are never written', async ({ t, parts, feed, id }) => {
  const { status, warnings } = await t.import(csv(`${id},SKU,Twice`, '77,a,4'), feed());
  expect([status, warnings.map(({ column }) => column)]).toEqual(['completed', ['Twice', id]]);
  expect(parts.rows('SKU', 'Twice')).toEqual(['a|∅']);
});

onEach(SERVICES, 'a file is appended once', async ({ t, parts, feed }) => {
  expect(await t.load(partsFile(2), feed({ key: [] }))).toMatchObject({ records: { part: counts(2) } });
  expect((await t.import(partsFile(2), feed({ key: [] }))).errors).toMatchObject([said(/already appended/)]);
  expect(parts.records.size).toBe(2);
});

onEach(SERVICES, 'a stale row never overwrites newer data, in any case', async ({ t, parts, feed, service }) => {
  parts.rule = unlucky;
  const first = await t.import(csv('SKU,Qty', 'a,13', 'b,13', 'c,1'), feed());
  parts.rule = () => undefined;
  await t.import(csv('SKU,Qty', 'A,5'), feed());
  // Only Salesforce says whether it ignores case.
  expect(await t.retry(first)).toMatchObject(
    service === 'salesforce'
      ? { rows: { imported: 1, skipped: 1 }, warnings: [{ line: 2 }] }
      : { rows: { imported: 1, failed: 1 }, errors: [{ line: 2 }] },
  );
  expect(parts.rows('SKU', 'Qty')).toEqual(['c|1', 'A|5', 'b|13']);
});

onEach(SERVICES, 'a stale row is also found if the later run matched by id', async ({ t, parts, feed, id }) => {
  const known = parts.add({ SKU: 'a' });
  parts.rule = unlucky;
  const first = await t.import(csv('SKU,Qty', 'a,13', 'c,1'), feed());
  parts.rule = () => undefined;
  await t.import(csv(`${id},Qty`, `${known},5`), { table: parts.name });
  expect(await t.retry(first)).toMatchObject({ rows: { imported: 0, skipped: 1 } });
});

for (const ignores of [true, false]) {
  onEach(
    ['quickbase', 'marketo'],
    `keys that differ in case are right where case ${ignores ? 'is' : 'is not'} ignored`,
    async ({ t, parts, feed }) => {
      const result = await t.import(
        csv('SKU,Name,Qty', 'abc,One,1', 'ABC,Two,', 'abc,,3'),
        feed({}, { readFirst: true }),
      );
      expect(parts.rows('SKU', 'Name', 'Qty')).toEqual(ignores ? ['abc|Two|3'] : ['abc|One|3', 'ABC|Two|∅']);
      expect(result).toMatchObject({ status: 'completed', records: { part: counts(parts.records.size) } });
      expect(await t.undo(result)).toMatchObject({ status: 'undone' });
      expect(parts.records.size).toBe(0);
    },
    { mergeIgnoresCase: ignores, ignoresCase: ignores },
  );
}

onEach(SERVICES, 'two imports into one table run one after the other', async ({ t, fake, feed }) => {
  const file = partsFile(1);
  let second: unknown;
  fake.onCall = async ({ body }) => {
    if (body.includes('k0')) second ??= await t.import(file, { ...feed(), lockTimeout: '0s' });
    return undefined;
  };
  expect(await t.import(file, feed())).toMatchObject({ status: 'completed' });
  expect(second).toMatchObject({ status: 'error', errors: [said(/Another import/)] });
});
