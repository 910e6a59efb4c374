// A flat file into clients, orders and lines, with a lookup and two formulas. The hand-written script is PostgreSQL's.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Bench, lading, race, scrambled, script, writeRows } from './harness.js';

const PRODUCTS = 2000;
const SCHEMA = `CREATE TABLE products (id $ID, sku varchar(12) NOT NULL UNIQUE);
  INSERT INTO products (sku) VALUES ${Array.from({ length: PRODUCTS }, (_, i) => `('P${i}')`)};
  CREATE TABLE clients (id $ID, code varchar(12) NOT NULL UNIQUE, name varchar(60), city varchar(40));
  CREATE TABLE orders (id $ID, num varchar(16) NOT NULL UNIQUE, client_id integer NOT NULL, placed date, state varchar(12),
    FOREIGN KEY (client_id) REFERENCES clients (id));
  CREATE TABLE order_lines (id $ID, order_id integer NOT NULL, position integer NOT NULL, product_id integer NOT NULL,
    quantity integer CHECK (quantity > 0), total decimal(12,2), UNIQUE (order_id, position),
    FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (product_id) REFERENCES products (id))`;
const DIGEST = `SELECT count(*), sum(round(total * 100)), sum(product_id), count(DISTINCT c.id), min(c.name), count(DISTINCT o.id), sum(length(state))
  FROM order_lines JOIN orders o ON o.id = order_id JOIN clients c ON c.id = client_id`;

const TEMPLATE = `records:
  - table: clients
    key: [code]
    fields: {code: Client, name: {formula: "UPPER({Name})"}, city: City}
  - table: orders
    key: [num]
    fields: {num: Order, client_id: {ref: clients}, placed: Placed, state: State}
  - table: order_lines
    key: [order_id, position]
    fields:
      order_id: {ref: orders}
      position: Line
      product_id: {lookup: {table: products, by: {sku: SKU}}}
      quantity: Qty
      total: {formula: "ROUND({Qty} * {Price}, 2)"}
`;

const upsertInto = (table: string, key: string, fields: string[], select: string) => `
  INSERT INTO ${table} AS t (${key}, ${fields}) ${select} ON CONFLICT (${key}) DO UPDATE SET ${fields.map((field) => `${field} = excluded.${field}`)}
  WHERE (${fields.map((field) => `t.${field}`)}) IS DISTINCT FROM (${fields.map((field) => `excluded.${field}`)});`;

const handWritten = (file: string) => `BEGIN; SET LOCAL work_mem = '256MB'; SET LOCAL jit = off;
  CREATE TEMPORARY TABLE s (client text, name text, city text, num text, placed date, state text, line integer, sku text, qty integer, price numeric);
  \\copy s FROM '${file}' CSV HEADER
  ANALYZE s;
  ${upsertInto('clients', 'code', ['name', 'city'], 'SELECT DISTINCT ON (client) client, upper(name), city FROM s')}
  ${upsertInto('orders', 'num', ['client_id', 'placed', 'state'], 'SELECT DISTINCT ON (num) num, c.id, placed, state FROM s JOIN clients c ON c.code = client')}
  ${upsertInto(
    'order_lines',
    'order_id, position',
    ['product_id', 'quantity', 'total'],
    'SELECT o.id, line, p.id, qty, round(qty * price, 2) FROM s JOIN orders o USING (num) JOIN products p USING (sku)',
  )}
  COMMIT;`;

/** Four lines an order, and five orders a client, whose rows are scattered through the file. */
function orderLine(i: number, clients: number, isNextDay: boolean): string {
  const order = i >> 2;
  const [n, client] = [scrambled(i), scrambled(order) % clients];
  const placed = `2026-${String((order % 12) + 1).padStart(2, '0')}-${String((order % 28) + 1).padStart(2, '0')}`;
  const state = isNextDay && order % 25 === 0 ? 'dispatched' : 'open';
  const quantity = (n % 20) + (isNextDay && i % 25 === 0 ? 2 : 1);
  const head = [
    `C${client}`,
    `Trader ${client} Ltd`,
    `Town ${client % 400}`,
    `N${scrambled(order).toString(36)}`,
    placed,
    state,
  ];
  return [
    ...head,
    (i & 3) + 1,
    `P${n % PRODUCTS}`,
    quantity,
    `${n % 500}.${String(n % 10_000).padStart(4, '0')}`,
  ].join();
}

export function related(bench: Bench): Promise<void> {
  const { folder, rows, kind } = bench;
  const file = (name: string, count: number, isNextDay: boolean) =>
    writeRows(join(folder, name), 'Client,Name,City,Order,Placed,State,Line,SKU,Qty,Price', count, (i) =>
      orderLine(i, rows / 20, isNextDay),
    );
  writeFileSync(join(folder, 'related.yaml'), TEMPLATE);
  return race(bench, {
    schema: SCHEMA,
    days: { 'first load': file('day1.csv', rows, false), 'next day': file('day2.csv', rows * 1.01, true) },
    contenders: {
      ...(kind === 'postgres' && { 'hand-written script': script(kind, handWritten) }),
      lading: lading('--template', 'related.yaml'),
    },
    digest: DIGEST,
  });
}
