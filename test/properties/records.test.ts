// Three related tables, against a model that takes the rows one at a time.
import fc from 'fast-check';
import { expect } from 'vitest';
import { LONG, SHORT } from '../support/fast-paths.js';
import { ALL, linesOf, on } from '../support/trial.js';

const TABLES = `CREATE TABLE products (id $ID, sku varchar(9)); INSERT INTO products (sku) VALUES ('p'), ('q');
  CREATE TABLE clients (id $ID, code varchar(9) UNIQUE, name varchar(9) CHECK (name <> 'bad'));
  CREATE TABLE orders (id $ID, client_id integer NOT NULL, num integer, note varchar(9), UNIQUE (client_id, num), FOREIGN KEY (client_id) REFERENCES clients (id));
  CREATE TABLE items (id $ID, order_id integer NOT NULL, product_id integer, n integer CHECK (n > 0), FOREIGN KEY (order_id) REFERENCES orders (id))`;
const READ = [
  'SELECT code, name FROM clients ORDER BY id',
  'SELECT code, num, note FROM orders o JOIN clients c ON c.id = client_id ORDER BY o.id',
  `SELECT code, num, sku, n FROM items i JOIN orders o ON o.id = order_id JOIN clients c ON c.id = client_id
   JOIN products p ON p.id = product_id ORDER BY i.id`,
];

const pick = (...values: string[]) => fc.constantFrom(...values);
const row = fc.record({
  code: pick('a', 'b', 'c'),
  name: pick('', 'x', 'x', 'x', 'y', 'bad'),
  num: pick('1', '2'),
  note: pick('', 'm', 'm', 'n'),
  item: fc.constantFrom(['', ''], ['p', '1'], ['p', '2'], ['q', ''], ['q', '3'], ['p', '-1'], ['none', '1']),
});
const files = fc.array(fc.array(row, { minLength: 1, maxLength: 12, size: 'max' }), { minLength: 2, maxLength: 2 });

const item = {
  table: 'items',
  key: ['order_id', 'product_id'],
  optional: true,
  fields: { order_id: { ref: 'orders' }, product_id: { lookup: { table: 'products', by: { sku: 'sku' } } }, n: 'n' },
};
const order = { table: 'orders', fields: { client_id: { ref: 'clients' }, num: 'num', note: 'note' } };
const WAYS = {
  keys: { records: [{ table: 'clients' }, order, item] },
  URNs: {
    records: [
      { table: 'clients', urn: 'c-{code}' },
      { ...order, urn: 'o-{code}-{num}', key: ['client_id', 'num'] },
      item,
    ],
  },
  'the staging table': {
    records: [{ table: 'clients' }, order, item],
    statements: { import: 'UPDATE {Staging} SET note = note; {Merge.clients} {Merge.orders} {Merge.items}' },
  },
};

const CASES = [
  ...Object.entries(WAYS).map(([way, template]) => ({ way, template, layout: SHORT })),
  { way: 'keys in a long file', template: WAYS.keys, layout: LONG },
];

for (const { way, template, layout } of CASES) {
  on(ALL, `related records agree with the model, by ${way}`, async (t) => {
    await t.sql(TABLES);
    const options = t.template(template);
    const property = fc.asyncProperty(files, async (days) => {
      await t.sql('DELETE FROM items; DELETE FROM orders; DELETE FROM clients');
      const tables = READ.map(() => new Map<string, string | null>());
      for (const rows of days) {
        const before = tables.map((table) => new Map(table));
        const touched = READ.map(() => new Set<string>());
        const failed: number[] = [];
        for (const [
          i,
          {
            code,
            name,
            num,
            note,
            item: [sku, n],
          },
        ] of rows.entries()) {
          if (name === 'bad' || sku === 'none' || n === '-1') {
            failed.push(layout.lineOf(i));
            continue;
          }
          const says = [[code, name], [`${code}|${num}`, note], ...(sku ? [[`${code}|${num}|${sku}`, n]] : [])];
          for (const [r, [key = '', value]] of says.entries()) {
            tables[r]?.set(key, value || (tables[r].get(key) ?? null));
            touched[r]?.add(key);
          }
        }
        const result = await t.load(
          layout.file('code,name,num,note,sku,n', ...rows.map((each) => Object.values(each).join())),
          options,
        );
        // Parents are staged once for many rows, and a child's key is known only to the database.
        expect(result.fastPaths).not.toContain('key_journal');
        expect(linesOf(result)).toEqual(failed);
        for (const [r, sql] of READ.entries()) {
          const [now, old, keys] = [tables[r] ?? new Map(), before[r] ?? new Map(), [...(touched[r] ?? [])]];
          await t.has(sql, ...[...now].map(([key, value]) => `${key}|${value ?? '∅'}`));
          expect(Object.values(result.records)[r]).toEqual({
            inserted: keys.filter((key) => !old.has(key)).length,
            updated: keys.filter((key) => old.has(key) && old.get(key) !== now.get(key)).length,
            unchanged: keys.filter((key) => old.has(key) && old.get(key) === now.get(key)).length,
          });
        }
      }
    });
    await fc.assert(property, { seed: 20_261_231, numRuns: 15 });
  });
}
