// An enclosing item with nothing in its list gives no row, and still has to be accounted for.
import { expect } from 'vitest';
import { loadAs } from '../support/sources.js';
import { on, range, said } from '../support/trial.js';

const TABLE = 'CREATE TABLE t (num text, qty integer)';
const feed = (path: string, num = 'parent.num') => ({
  source: { path },
  records: [{ table: 't', key: [], fields: { num, qty: 'qty' } }],
});

on('sqlite', 'a parent with an empty, null or absent list is skipped and named, and moves no line', async (t) => {
  await t.sql(TABLE);
  const orders = [
    { num: 'a', lines: [] },
    { num: 'b', lines: [{ qty: 1 }, { qty: 'x' }] },
    { lines: null, num: 'c' },
    { num: 'd' },
  ];
  const run = await loadAs(t, 'in.json', JSON.stringify({ orders }), t.template(feed('orders.lines')));
  expect(run).toMatchObject({
    rows: { read: 5, imported: 1, skipped: 3, failed: 1 },
    errors: [{ line: 2 }],
    warnings: [
      { line: 3, message: 'Skipped, because item 1 of "orders" (num "a") has no "lines"' },
      { line: 4, ...said(/item 3 .*"c"/) },
      { line: 5, ...said(/item 4 .*"d"/) },
    ],
  });
  expect((await t.outcomes(run)).map(({ outcome }) => outcome).join()).toBe('inserted,failed,skipped,skipped,skipped');
  expect((await t.retry(run, { source: { nulls: ['x'] } })).rows).toMatchObject({ read: 1, imported: 1 });
});

on('sqlite', 'an XML parent counts once, whether its wrapper is empty or absent', async (t) => {
  await t.sql(TABLE);
  const file =
    '<r sent="now"><order num="a"><lines/></order><order num="b"><lines><line qty="1"/></lines></order><order num="c"/></r>';
  expect(await loadAs(t, 'in.xml', file, t.template(feed('order.lines.line')))).toMatchObject({
    rows: { read: 3, imported: 1, skipped: 2 },
    warnings: expect.arrayContaining([
      expect.objectContaining(said(/item 1 of "order" \(num "a"\) has no "lines.line"/)),
    ]),
  });
});

on('sqlite', 'parents count where no list has items, and a bare envelope does not', async (t) => {
  await t.sql(TABLE);
  const rowsOf = async (content: unknown, path: string) =>
    (await loadAs(t, 'in.json', JSON.stringify(content), t.template(feed(path)))).rows;
  const many = range(2500, (num) => ({ num, lines: [] }));
  expect(await rowsOf(many, 'lines')).toMatchObject({ read: 2500, skipped: 2500 });
  expect(await rowsOf({ num: 'a', lines: [] }, 'lines')).toMatchObject({ read: 1, skipped: 1 });
  expect(await rowsOf({ sent: 'now', orders: [] }, 'orders.lines')).toMatchObject({ read: 0 });
});
