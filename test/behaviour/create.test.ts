import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ALL, counts, csv, on, range, said } from '../support/trial.js';

const FILE = csv(
  'No,Zip,Phone,Price,Day,Seen,Paid,Huge,Empty',
  '1,01234,+4930,1.25,2025-03-09,2025-03-09 14:05:00,true,12345678901234567890123,',
  '10,99501,+4931,20.75,2025-03-10,2025-03-10 00:00:00,false,1,',
);

on(ALL, 'a table is made on request, with types that lose nothing', async (t) => {
  expect(await t.load(FILE)).toMatchObject({
    status: 'error',
    errors: [{ code: 'table_not_found', remedy: { setting: 'create' } }],
  });
  expect(await t.plan(FILE, { create: true })).toMatchObject({
    records: { t: counts(2) },
    changes: [{ line: 2 }, { line: 3 }],
  });
  await expect(t.rows('SELECT * FROM t')).rejects.toThrow();
  await t.load(FILE, { create: true, key: ['no'] });
  await t.has(
    'SELECT "Zip", "Phone", "Price" * 2 + 0.01, "Day", "Seen", "Huge" FROM t WHERE "Paid" AND "No" < 2',
    '01234|+4930|2.51|2025-03-09|2025-03-09 14:05:00|12345678901234567890123',
  );
  expect((await t.load(FILE, { create: true })).records).toEqual({ t: counts(0, 0, 2) });
});

on(ALL, 'the types hold for the whole file, and keys compare exactly', async (t) => {
  await t.load(csv('k,n', ...range(20_000, (i) => `k${i},${i}`), 'K0,007', 'K0,008'), { create: true, key: ['k'] });
  await t.has("SELECT n FROM t WHERE k = 'K0'", '008');
  await t.has('SELECT count(*) FROM t', '20001');
});

on(ALL, 'a run that stops leaves no table', async (t) => {
  const options = t.template({ records: [{ table: 't', key: ['k'] }], thresholds: { failure: 1 } });
  expect((await t.import(csv('k,n', 'a,1', ',2'), { ...options, create: true })).status).toBe('error');
  const controller = new AbortController();
  const onProgress = ({ phase }: { phase: string }) => phase === 'writing' && setTimeout(() => controller.abort());
  expect(
    (await t.import(csv('k', ...range(50_000, String)), { create: true, onProgress, signal: controller.signal }))
      .status,
  ).toBe('error');
  await expect(t.rows('SELECT * FROM t')).rejects.toThrow();
});

on(ALL, "a template's fields name the new columns", async (t) => {
  const options = t.template({
    records: [{ table: 't', fields: { code: 'SKU', origin: { value: 'acme' }, '*': '*' } }],
  });
  await t.load(csv('SKU,qty', 'a,1', 'a,1'), { ...options, create: true });
  await t.has('SELECT code, origin, qty FROM t', 'a|acme|1', 'a|acme|1');
});

on(ALL, 'headings that cannot be columns are refused', async (t) => {
  expect((await t.load(csv('a,A', '1,2'), { create: true })).errors).toMatchObject([said(/two columns named/)]);
  expect((await t.load(csv('x'.repeat(1001), '1'), { create: true })).errors).toMatchObject([said(/too long/)]);
});

on('sqlite', 'with nothing set up, a file becomes a table of its name', async (t) => {
  const bare = { to: undefined, table: undefined };
  expect((await t.plan(FILE, bare)).records).toEqual({ in: counts(2) });
  expect(existsSync(join(t.folder, 'lading.db'))).toBe(false);
  await t.import(FILE, bare);
  await t.sql(`ATTACH '${join(t.folder, 'lading.db')}' AS made`);
  await t.has('SELECT Zip FROM made."in"', '01234', '99501');
  expect((await t.import(FILE, bare)).errors).toMatchObject([{ code: 'key_required', remedy: { setting: 'key' } }]);
  expect((await t.import(FILE, { table: undefined })).errors).toMatchObject([
    { code: 'target_required', remedy: { setting: 'table' } },
  ]);
});

on('sqlite', 'a new key never merges values that the file tells apart', async (t) => {
  expect((await t.load(csv('version', '1.10', '1.1'), { create: true, key: ['version'] })).records).toEqual({
    t: counts(2),
  });
});
