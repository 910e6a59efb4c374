// Rows mode against bulk mode, on the same files and tables. RUNS=100 in the environment tries more of them.
import fc from 'fast-check';
import { expect } from 'vitest';
import { type ImportResult, undo } from '../../src/index.js';
import { ALL, csv, on, type Trial } from '../support/trial.js';

const TABLES = `CREATE TABLE products (id $ID, sku varchar(9), price decimal(6,2)); INSERT INTO products (sku, price) VALUES ('p', 1.5), ('q', NULL), ('twin', 1), ('twin', 2);
  CREATE TABLE clients (id $ID, code varchar(9) UNIQUE, name varchar(9) CHECK (name <> 'bad'), since date, tier integer DEFAULT 7 NOT NULL, origin varchar(9));
  CREATE TABLE orders (id $ID, client_id integer NOT NULL, num integer, note varchar(9), total decimal(8,2), gone integer DEFAULT 0,
    UNIQUE (client_id, num), FOREIGN KEY (client_id) REFERENCES clients (id));
  CREATE TABLE items (id $ID, order_id integer NOT NULL, product_id integer, price varchar(9), n integer CHECK (n > 0), FOREIGN KEY (order_id) REFERENCES orders (id))`;
const READ = [
  'SELECT code, name, since, tier, origin FROM clients ORDER BY id',
  'SELECT code, num, note, total, gone FROM orders o JOIN clients c ON c.id = client_id ORDER BY o.id',
  `SELECT code, num, sku, i.price, n FROM items i JOIN orders o ON o.id = order_id JOIN clients c ON c.id = client_id
   LEFT JOIN products p ON p.id = product_id ORDER BY i.id`,
];

const pick = (...values: string[]) => fc.constantFrom(...values);
const row = fc.record({
  code: pick('a', 'a', 'b', 'b', '007', "o'x"),
  name: pick('', 'x', 'x', 'X', 'y\\', '∅', 'bad'),
  since: pick('', '', '2025-03-09', '9 Mar 2025', '2024-02-29', '∅'),
  tier: pick('', '', '', '1', '2', '∅'),
  num: pick('1', '1', '2', '2', '02', 'two'),
  note: pick('', 'm', 'm', 'n', '∅'),
  total: pick('', '1.50', '1.5', '-20'),
  item: pick(',', 'p,1', 'p,2', 'q,', 'q,3', 'p,-1', 'none,1', 'twin,1'),
});
const files = fc.array(fc.array(row, { minLength: 1, maxLength: 10, size: 'max' }), { minLength: 2, maxLength: 2 });

const bySku = { table: 'products', by: { sku: 'sku' } };
const client = { table: 'clients', fields: { origin: { value: 'feed', on: 'insert' }, '*': '*' } };
const order = { table: 'orders', fields: { client_id: { ref: 'clients' }, num: 'num', note: 'note', total: 'total' } };
const item = {
  table: 'items',
  key: ['order_id', 'product_id'],
  optional: true,
  fields: {
    order_id: { ref: 'orders' },
    product_id: { lookup: bySku },
    price: { lookup: { ...bySku, return: 'price' } },
    n: 'n',
  },
};
const WAYS = {
  keys: [client, order, item],
  'URNs, where and appends': [
    { ...client, urn: 'c-{code}', key: ['code'] },
    { ...order, key: ['client_id', 'num'], where: { gone: 0 } },
    { ...item, key: [] },
  ],
};

const essence = ({ status, rows, records, errors, warnings }: ImportResult) => ({
  status,
  rows,
  records,
  warnings,
  failed: errors.map(({ line }) => line),
});

async function story(t: Trial, template: object, days: string[]) {
  await t.sql('DELETE FROM items; DELETE FROM orders; DELETE FROM clients');
  const options = { ...t.template({ ...template, source: { nulls: ['∅'] } }), force: true };
  const tables = async () => [
    await t.rows(READ[0] as string),
    await t.rows(READ[1] as string),
    await t.rows(READ[2] as string),
  ];
  const told: unknown[] = [];
  let last: ImportResult | undefined;
  for (const day of days) {
    last = await t.import(day, options);
    told.push(essence(last), await tables());
  }
  if (last && last.status !== 'error') {
    const { status, records } = await undo(last.run, { workspace: t.folder, to: t.url });
    told.push({ status, records }, await tables());
  }
  return told;
}

for (const [way, records] of Object.entries(WAYS)) {
  on(ALL, `both modes leave the same records, counts and failed lines, and undo alike, by ${way}`, async (t) => {
    await t.sql(TABLES);
    const property = fc.asyncProperty(files, async (generated) => {
      const days = generated.map((rows) =>
        csv('code,name,since,tier,num,note,total,sku,n', ...rows.map((each) => Object.values(each).join())),
      );
      expect(await story(t, { records, mode: 'rows' }, days)).toEqual(await story(t, { records }, days));
    });
    await fc.assert(property, { seed: 20_261_231, numRuns: Number(process.env.RUNS ?? 3), endOnFailure: true });
  });
}

on(ALL, 'a row fails in the same words in both modes', async (t) => {
  await t.sql(`CREATE TABLE ports (code varchar(9) PRIMARY KEY); INSERT INTO ports VALUES ('a');
    CREATE TABLE t (id $ID, k varchar(9), mail varchar(9) UNIQUE, n integer NOT NULL CHECK (n > 0), port varchar(9), gone integer, FOREIGN KEY (port) REFERENCES ports (code));
    INSERT INTO t (k, mail, n, gone) VALUES ('twin', NULL, 1, 0), ('twin', NULL, 1, 0), ('old', 'taken', 1, 0), ('fixed', NULL, 1, 0)`);
  const file = csv(
    'k,mail,n,port,gone',
    'twin,,1,,',
    'a,taken,1,,',
    'b,,,,',
    'c,,-1,,',
    'd,,1,z,',
    'e,,1,,1',
    'fixed,,2,,',
    ',,1,,',
    'old,,1,,',
  );
  const errorsIn = async (mode: string) =>
    (
      await t.import(
        file,
        t.template({ mode, allow: ['insert'], records: [{ table: 't', key: ['k'], where: { gone: 0 } }] }),
      )
    ).errors;
  const errors = await errorsIn('rows');
  expect(errors.map(({ column }) => column)).toEqual(['k', 'mail', 'n', 'n', 'port', 'gone', 'k', 'k']);
  expect(errors).toEqual(await errorsIn('bulk'));
});

const TYPED = {
  sqlite: 'k blob PRIMARY KEY, f real, d decimal, at datetime, j json, b boolean, u uuid',
  postgres: 'k bytea PRIMARY KEY, f real, d numeric, at timestamptz, j jsonb, b boolean, u uuid',
  mysql: 'k varbinary(9) PRIMARY KEY, f float, d decimal(20,3), at timestamp NULL, j json, b boolean, u uuid',
};

on(ALL, 'values of every kind are written, compared and put back as in bulk mode', async (t) => {
  const options = (mode: string) => t.template({ mode, records: [{ table: 't' }] });
  const head = 'k,f,d,at,j,b,u';
  const first = csv(
    head,
    '0x00ff,0.1,12345678901.125,2025-03-09T07:30:00Z,"{""a"": 1}",yes,00000000-0000-4000-8000-00000000000A',
  );
  const second = csv(head, '0x00ff,0.25,1,2025-11-02T06:30:00Z,[],no,00000000-0000-4000-8000-00000000000B');
  await t.sql(`CREATE TABLE t (${TYPED[t.kind]})`);
  await t.import(first, options('rows'));
  const before = await t.rows('SELECT f, d, at, j, b, u FROM t');
  for (const mode of ['bulk', 'rows']) expect((await t.import(first, options(mode))).records.t?.unchanged).toBe(1);
  const update = await t.import(second, options('rows'));
  expect(update.records.t?.updated).toBe(1);
  expect((await t.plan(second, options('bulk'))).records.t?.unchanged).toBe(1);
  expect((await t.undo(update)).status).toBe('undone');
  expect(await t.rows('SELECT f, d, at, j, b, u FROM t')).toEqual(before);
});
