import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { enqueue } from '../../src/automation/queue/enqueue.js';
import { cancelRun, importFile, listRuns } from '../../src/index.js';
import { Input } from '../../src/sources/input/input.js';
import { configure, furnish, lading } from '../support/serving.js';
import { csv, on, said } from '../support/trial.js';

on(
  'sqlite',
  'a queued run waits for a worker of its queue, and uses the file and the template as they were',
  async (t) => {
    await furnish(t);
    t.file('templates/rules.csv', csv('sku,=qty', 'a,7'));
    t.template({ async: true, queue: 'night', matrix: 'rules.csv', records: [{ table: 'stock' }] });
    const queued = await t.import(csv('sku', 'a'), { template: 'feed' });
    expect(queued).toMatchObject({ status: 'queued', template: 'feed' });
    t.file('in.csv', 'overwritten');
    rmSync(join(t.folder, 'templates'), { recursive: true });

    expect(await lading(t, 'worker --queue day --drain')).toMatchObject({ exit: 0, runs: [] });
    expect(await t.show(queued)).toMatchObject({ status: 'queued', queue: 'night', file: 'in.csv' });
    expect(await lading(t, 'worker --drain')).toMatchObject({
      exit: 0,
      runs: [{ run: queued.run, status: 'completed', template: 'feed' }],
    });
    await t.has('SELECT * FROM stock', 'a|7');
    expect(await t.undo(queued)).toMatchObject({ status: 'undone' });
  },
);

on(
  'sqlite',
  'runs that update one table land in order, and neither a bad file nor a cancelled one stops the rest',
  async (t) => {
    await furnish(t);
    const queue = (...rows: string[]) => t.import(csv(...rows), { template: 'stock', async: true });
    const long = await queue('sku,qty', ...Array.from({ length: 20_000 }, (_, i) => `s${i},1`), 'a,1');
    const [bad, last, cancelled] = [
      await queue('colour', 'red'),
      await queue('sku,qty', 'a,2'),
      await queue('sku,qty', 'a,3'),
    ];
    const workspace = t.folder;
    expect(await cancelRun(cancelled.run, { workspace })).toMatchObject({ status: 'error' });
    expect((await t.show(cancelled)).errors).toEqual([said(/cancelled by/)]);

    const { runs } = await lading(t, 'worker --drain --concurrency 3');
    expect(runs.map(({ run }: { run: string }) => run)).toEqual([long.run, bad.run, last.run]);
    expect((await t.show(bad)).status).not.toBe('completed');
    await t.has("SELECT qty FROM stock WHERE sku = 'a'", '2');
    expect(await cancelRun(last.run, { workspace })).toMatchObject({ errors: [said(/already ended, as completed/)] });
  },
);

on('sqlite', 'an id that exists queues nothing new, and what cannot run is refused at once', async (t) => {
  await furnish(t);
  const workspace = t.folder;
  const again = async (n: string) => {
    const input = await Input.open(t.file('a.csv', csv('n', n)));
    return enqueue(input, { workspace, template: 'log' }, { id: 'abcdef012345' }).finally(() => input.close());
  };
  expect([await again('1'), await again('2')]).toMatchObject([{ run: 'abcdef012345' }, { status: 'queued' }]);
  await lading(t, 'worker --drain');
  await again('3');
  expect(await lading(t, 'worker --drain')).toMatchObject({ runs: [] });
  await t.has('SELECT n FROM log', '1');

  const refusalOf = async (options: object) =>
    (await t.import(csv('n', '1'), { template: 'log', async: true, ...options })).errors;
  expect(await refusalOf({ template: 'lgo' })).toEqual([said(/no template "lgo"/)]);
  expect(await refusalOf({ queue: '../x' })).toEqual([said(/must be up to 60 letters/)]);
  expect(await refusalOf({ to: 'postgres://ann:hunter2@localhost/shop' })).toEqual([
    said(/^A queued run cannot keep a password/),
  ]);
  expect(await importFile(undefined, { workspace, template: 'log', async: true })).toMatchObject({
    errors: [said(/Name the file/)],
  });
  expect(await listRuns({ workspace })).toMatchObject({ runs: [{ run: 'abcdef012345' }] });
});

on('sqlite', 'a query is run by the worker, with the parameters that it was queued with', async (t) => {
  await furnish(t);
  t.template({ source: { query: 'SELECT {Param.N} AS n' }, records: [{ table: 'log', key: [] }] });
  configure(t);
  expect(await lading(t, 'import --template feed --param N=41 --queue reports')).toMatchObject({
    status: 'queued',
    exit: 0,
  });
  await lading(t, 'worker --drain --queue day,reports');
  await t.has('SELECT n FROM log', '41');
});
