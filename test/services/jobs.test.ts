// Bulk jobs, and the table of calls in the manual.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { counts, csv, linesOf, ROOT, range, said } from '../support/trial.js';
import { onEach, partsFile, SERVICES, WITH_JOBS } from './support.js';

const unlucky = ({ Qty }: Record<string, unknown>) => (Qty === 13 ? 'An unlucky Qty' : undefined);

onEach(
  WITH_JOBS,
  'from 10,000 records a job is used',
  async ({ t, fake, feed, service }) => {
    const { records } = await t.import(partsFile(10_000), feed());
    expect(records.part).toEqual(
      service === 'marketo' ? { ...counts(0), upserted: 10_000 } : { ...counts(10_000), upserted: 0 },
    );
    expect([fake.sizes('job').filter(Boolean), fake.sizes('write')]).toEqual([[10_000], []]);
    await t.import(partsFile(9999, 'k0,1'), feed());
    expect(fake.sizes('job').filter(Boolean)).toHaveLength(1);
  },
  { polls: 3 },
);

for (const isLiteral of [false, true]) {
  onEach(
    WITH_JOBS,
    `a job keeps, clears and quotes as a call does${isLiteral ? ', in the other reading' : ''}`,
    async ({ t, fake, parts, feed }) => {
      for (const SKU of 'ab') parts.add({ SKU, Name: 'Old', Qty: 1 });
      parts.rule = unlucky;
      const file = csv('SKU,Name,Qty', 'a,,2', 'b,-,3', 'C,#N/A,4', 'd,NULL,5', '"e,""f""","x\r\ny",6', 'G,Bad,13');
      const result = await t.import(file, feed({ bulk: true }, { source: { nulls: ['-'] } }));
      expect(result).toMatchObject({ rows: { imported: 5 }, errors: [{ line: 8, ...said(/unlucky Qty$/) }] });
      expect(parts.rows('SKU', 'Name', 'Qty').sort()).toEqual([
        'C|#N/A|4',
        'a|Old|2',
        'b|∅|3',
        'd|NULL|5',
        'e,"f"|x\r\ny|6',
      ]);
      expect(fake.sizes('write')).toHaveLength(1);
    },
    { importsLiterally: isLiteral, respells: isLiteral },
  );
}

onEach(WITH_JOBS, 'a job under readFirst is counted, predicted and undone', async ({ t, parts, family }) => {
  parts.add({ SKU: 'a', Qty: 9 });
  const [file, options] = [
    csv('Code,SKU,Qty', 'm,a,1', 'm,b,2'),
    family({ readFirst: true, bulk: true }, { bulk: false }),
  ];
  const { calls } = await t.plan(file, options);
  const result = await t.load(file, options);
  expect(result).toMatchObject({ records: { part: { ...counts(1, 1), upserted: 0 } }, calls });
  expect(await t.undo(result)).toMatchObject({ status: 'undone' });
  expect(parts.rows('SKU', 'Qty', 'Maker')).toEqual(['a|9|∅']);
});

onEach('salesforce', 'a job names parents by external id', async ({ t, fake, parts, makers, feed }) => {
  const id = makers.add({ Code: 'm' });
  const fields = { SKU: 'SKU', Maker: { lookup: { table: makers.name, by: { Code: 'Code' } } } };
  expect(linesOf(await t.import(csv('SKU,Code', 'a,m', 'b,none'), feed({ fields, bulk: true })))).toEqual([3]);
  expect([parts.rows('Maker'), fake.sizes('read')]).toEqual([[id], []]);
});

onEach(
  'salesforce',
  'the rows that a failed job did not reach fail',
  async ({ t, parts, feed }) => {
    const result = await t.import(partsFile(4), feed({ bulk: true }));
    expect(result).toMatchObject({
      status: 'partial',
      errors: range(2, () => said(/Failed \(Storage limit exceeded\) before/)),
    });
    expect(await t.retry(result)).toMatchObject({ status: 'completed' });
    expect(parts.records.size).toBe(4);
  },
  { jobFailsAfter: 2 },
);

for (const bulk of [false, true]) {
  onEach(
    'salesforce',
    `a locked record is sent again${bulk ? ' after a job' : ''}`,
    async ({ t, fake, parts, feed }) => {
      let locks = 2;
      parts.rule = ({ SKU }) => (SKU === 'k1' && locks-- > 0 ? 'locked' : undefined);
      expect(await t.import(partsFile(3), feed({ bulk }))).toMatchObject({
        status: 'completed',
        records: { part: counts(3) },
      });
      expect(fake.sizes('write').slice(-2)).toEqual([1, 1]);
    },
  );
}

onEach(
  'marketo',
  'where an import does not say which rows failed, its rows are sent again in calls',
  async ({ t, parts, feed }) => {
    parts.rule = unlucky;
    expect(await t.import(partsFile(2, 'x,13'), feed({ bulk: true }))).toMatchObject({
      rows: { imported: 2 },
      errors: [{ line: 4 }],
    });
  },
  { losesFailures: true },
);

onEach(
  'marketo',
  'the outcome of every row of a failed import is unknown',
  async ({ t, feed }) => {
    const { errors } = await t.import(partsFile(2), feed({ bulk: true }));
    expect(errors).toMatchObject(range(2, () => ({ ...said(/ended as Failed/), code: 'outcome_unknown' })));
  },
  { importFails: true },
);

onEach('marketo', "an import's warnings come back to their lines", async ({ t, parts, feed }) => {
  parts.rule = ({ SKU }) => (SKU === 'k1' ? 'warn' : undefined);
  expect(await t.import(partsFile(3), feed({ bulk: true }))).toMatchObject({
    status: 'completed',
    warnings: [{ line: 3, ...said(/Looks odd/) }],
  });
});

onEach('marketo', 'calls and files are cut by their bytes', async ({ t, fake, feed }) => {
  const file = (rows: number) => csv('SKU,Name', ...range(rows, (i) => `${'鍵'.repeat(200)}${i},${'名'.repeat(255)}`));
  expect(await t.import(file(8000), feed({ bulk: true }))).toMatchObject({ status: 'completed' });
  expect(fake.sizes('job').filter(Boolean)).toHaveLength(2);
});

onEach(SERVICES, "the manual's calls for 100,000 records", async ({ t, fake, feed, service }) => {
  const file = partsFile(100_000);
  const counted = [];
  for (const record of [{}, { readFirst: true }]) {
    const before = fake.calls.length;
    const { status, calls } = await t.import(file, feed(record));
    expect([status, calls]).toEqual(['completed', fake.calls.length - before]);
    counted.push(calls);
  }
  expect(readFileSync(join(ROOT, 'docs/services.md'), 'utf8').toLowerCase()).toContain(
    `| ${[service, ...counted].join(' | ')} |`,
  );
});
