import { expect } from 'vitest';
import { cancelRun, check } from '../../src/index.js';
import { noting } from '../support/noting.js';
import { daemon, lading } from '../support/serving.js';
import { csv, on, range, said, until } from '../support/trial.js';

on('sqlite', 'a spread run is shared by workers, calls each row once, and is shown and retried as one', async (t) => {
  const query =
    "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 20) SELECT n, 'go' AS after FROM s";
  const { notes, numbers } = noting(t, { spread: 3, source: { query } });
  const whole = await lading(t, 'import --template feed');
  const workers = range(2, () => lading(t, 'worker --drain'));
  await until(() => new Set(notes().map(([, pid]) => pid)).size === 2);
  t.file('go', '');
  await Promise.all(workers);
  expect(await t.show(whole)).toMatchObject({
    status: 'partial',
    shares: 3,
    rows: { read: 20, imported: 19, skipped: 0, failed: 1 },
    errors: [{ line: 13, ...said(/unlucky/) }],
  });
  t.file('lucky', '');
  expect(await lading(t, `retry ${whole.run}`)).toMatchObject({ status: 'completed', rows: { read: 1 } });
  expect(numbers()).toEqual(range(20, (i) => i + 1));
});

on('sqlite', 'a cancel reaches every share, and a template with records cannot be spread', async (t) => {
  const { numbers } = noting(t, { spread: 2 });
  const whole = await t.import(csv('n,after', '1,', '2,', '3,never', '4,'), { template: 'feed' });
  const worker = lading(t, 'worker --drain');
  await until(() => numbers().includes(3));
  expect(await cancelRun(whole.run, { workspace: t.folder })).toMatchObject({
    status: 'partial',
    rows: { read: 4, imported: 1 },
  });
  await worker;
  expect(numbers()).toEqual([1, 3]);
  t.template({ spread: 2, records: [{ table: 't' }] });
  expect((await check('feed', { workspace: t.folder })).errors).toMatchObject([said(/"spread" is only for/)]);
});

on('sqlite', "a killed worker's run in rows mode goes on under its id, and calls no row twice", async (t) => {
  const { numbers } = noting(t, {});
  const queued = await t.import(csv('n,after', '1,', '2,never', '3,'), { template: 'feed' });
  const first = daemon(t, 'worker');
  await until(() => numbers().includes(2));
  first.child.kill('SIGKILL');
  await first.done;
  t.file('never', '');
  expect(await lading(t, 'worker --drain')).toMatchObject({
    runs: [{ run: queued.run, status: 'partial', rows: { imported: 2, failed: 1 } }],
  });
  expect(numbers()).toEqual([1, 2, 3]);
});
