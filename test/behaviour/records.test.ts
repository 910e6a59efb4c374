// Several records from one row.
import { expect } from 'vitest';
import { ALL, counts, csv, linesOf, on, range, SERVERS, said } from '../support/trial.js';
import { veto } from '../support/triggers.js';

const SHOP = `CREATE TABLE clients (id $ID, code varchar(9) NOT NULL UNIQUE, name varchar(20));
  CREATE TABLE products (id $ID, sku varchar(9), price decimal(8,3)); INSERT INTO products (sku, price) VALUES ('P1', 1.5), ('P2', 2.125), ('twin', 1), ('twin', 1);
  CREATE TABLE orders (id $ID, client_id integer NOT NULL, num varchar(9), UNIQUE (client_id, num), FOREIGN KEY (client_id) REFERENCES clients (id));
  CREATE TABLE t (order_id integer, pos integer, product_id integer, n integer CHECK (n > 0), PRIMARY KEY (order_id, pos), UNIQUE (order_id, product_id),
    FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (product_id) REFERENCES products (id))`;
const CLIENT = { name: 'client', table: 'clients', key: ['code'], fields: { code: 'Client', name: 'Name' } };
const ORDER = { name: 'order', table: 'orders', fields: { client_id: { ref: 'client' }, num: 'Order' } };
const BY_SKU = { table: 'products', by: { sku: 'SKU' } };
const LINE = {
  name: 'line',
  table: 't',
  fields: { order_id: { ref: 'order' }, pos: 'Pos', product_id: { lookup: BY_SKU }, n: 'Qty' },
};
const HEADER = 'Client,Name,Order,Pos,SKU,Qty';
const JOINED = `SELECT c.code, c.name, o.num, t.pos, t.product_id, t.n FROM t JOIN orders o ON o.id = t.order_id JOIN clients c ON c.id = o.client_id
  ORDER BY c.id, o.id, t.pos`;

on(ALL, 'one row fills three tables, by keys that include refs', async (t) => {
  await t.sql(SHOP);
  const options = t.template({ records: [CLIENT, ORDER, LINE] });
  const rows = ['B,Bolt,1,1,P1,1', 'A,Acme,1,1,P1,2', 'B,Bolt,1,2,P2,3', 'B,Bolt,2,1,,4'];
  expect(await t.load(csv(HEADER, ...rows), options)).toMatchObject({
    records: { client: counts(2), order: counts(3), line: counts(4) },
    warnings: [],
  });
  await t.has(JOINED, 'B|Bolt|1|1|1|1', 'B|Bolt|1|2|2|3', 'B|Bolt|2|1|∅|4', 'A|Acme|1|1|1|2');

  const next = csv(HEADER, ...rows, 'A,Acme Ltd,1,1,P2,', 'C,Cog,1,1,P1,5');
  const { changes } = await t.plan(next, options);
  expect(changes.filter(({ line }) => line === 7).map(({ record, key }) => [record, key])).toEqual([
    ['client', { code: 'C' }],
    ['order', { client_id: '(new client)', num: '1' }],
    ['line', { order_id: '(new order)', pos: '1' }],
  ]);
  expect((await t.load(next, options)).records).toEqual({
    client: counts(1, 1, 1),
    order: counts(1, 0, 3),
    line: counts(1, 1, 3),
  });
  await t.has(`${JOINED} LIMIT 2 OFFSET 3`, 'A|Acme Ltd|1|1|2|2', 'C|Cog|1|1|1|5');
});

on(ALL, 'a row that fails anywhere leaves nothing in any table, and does not affect the other rows', async (t) => {
  await t.sql(SHOP);
  const file = csv(
    HEADER,
    'A,Acme,1,1,P1,-1',
    'B,Bolt,1,1,P1,1',
    'A,Acme,1,2,P1,1',
    'A,Wrong,2,1,nope,1',
    'C,Cog,1,1,twin,1',
    'B,Wrong,1,2,P1,1',
    'D,Dee,1,1,P1,x',
  );
  const result = await t.load(file, t.template({ records: [CLIENT, ORDER, LINE] }));
  expect(result.errors).toMatchObject([
    { line: 2, column: 'Qty' },
    { line: 5, column: 'SKU', value: 'nope', ...said(/No record in products/), code: 'lookup_not_found' },
    { line: 6, column: 'SKU', ...said(/Several records/), code: 'lookup_ambiguous' },
    { line: 7, ...said(/its order.*line 3/) },
    { line: 8 },
  ]);
  await t.has(JOINED, 'B|Bolt|1|1|1|1', 'A|Acme|1|2|1|1');
  await t.has('SELECT (SELECT count(*) FROM clients), count(*) FROM orders', '2|2');
});

on(ALL, "an error in a client fails each of its rows, and a trigger's refusal fails only one", async (t) => {
  await t.sql(
    `${SHOP}; CREATE UNIQUE INDEX one_name ON clients (name); INSERT INTO clients (code, name) VALUES ('Z', 'Taken')`,
  );
  await veto(t, 'NEW.n = 13', t.kind === 'sqlite' ? 'ROLLBACK' : undefined);
  const file = csv(HEADER, 'A,Taken,1,1,,1', 'B,Bolt,1,1,,13', 'A,Taken,1,2,,1', 'C,Cog,1,1,,13', 'C,Cog,1,2,,1');
  const result = await t.import(file, t.template({ records: [CLIENT, ORDER, LINE] }));
  expect(result).toMatchObject({
    errors: [{ line: 2, column: 'Name' }, said(/unlucky/), { line: 4, column: 'Name' }, { line: 5 }],
    records: { client: counts(1) },
  });
  await t.has('SELECT code FROM clients ORDER BY id', 'Z', 'C');
});

on(ALL, 'the last value for a parent wins, in any order of its rows', async (t) => {
  await t.sql(SHOP);
  await t.load(
    csv(HEADER, 'A,One,1,1,,1', 'A,Two,1,2,,1', 'A,One,1,3,,1', 'B,One,1,1,,1', 'B,Two,1,2,,1', 'B,One,1,3,,0'),
    t.template({ records: [CLIENT, ORDER, LINE] }),
  );
  await t.has('SELECT name FROM clients ORDER BY id', 'One', 'Two');
});

on(ALL, 'a parent with no key is made for each row, and an optional one only where it has something', async (t) => {
  await t.sql(`CREATE TABLE places (id $ID, city varchar(9), kind varchar(9)); INSERT INTO places (city) VALUES ('old');
    CREATE TABLE t (k integer PRIMARY KEY, place_id integer); CREATE TABLE visits (k integer, place_id integer)`);
  const records = [
    {
      name: 'place',
      table: 'places',
      key: [],
      optional: true,
      fields: { city: { from: 'City', required: true }, kind: { value: 'home' } },
    },
    { table: 't', fields: { k: 'k', place_id: { ref: 'place' } } },
    { table: 'visits', key: [], optional: true, fields: { k: { ref: 't' }, place_id: { ref: 'place' } } },
  ];
  const rows = range(3000, (i) => `${i},${i % 3 ? `c${i >> 1}` : ''}`);
  expect((await t.load(csv('k,City', ...rows), t.template({ records }))).records).toEqual({
    place: counts(2000),
    t: counts(3000),
    visits: counts(2000),
  });
  await t.has(
    'SELECT k, city FROM t LEFT JOIN places p ON p.id = place_id ORDER BY k',
    ...rows.map((row) => row.replace(/,$/, ',∅').replace(',', '|')),
  );
});

on(ALL, 'a ref gives what the foreign key points at, or what "return" names', async (t) => {
  await t.sql(`CREATE TABLE clients (id $ID, code varchar(9) UNIQUE, email varchar(9) UNIQUE); INSERT INTO clients (code, email) VALUES ('A', 'a@x');
    CREATE TABLE t (k integer PRIMARY KEY, client varchar(9), serial varchar(9), FOREIGN KEY (client) REFERENCES clients (code))`);
  const records = [
    { name: 'client', table: 'clients', key: ['email'], fields: { email: 'Email', code: 'Code' } },
    {
      table: 't',
      fields: { k: 'k', client: { ref: 'client', required: true }, serial: { ref: 'Client', return: 'id' } },
    },
  ];
  const result = await t.load(csv('k,Email,Code', '1,a@x,', '2,b@x,', '3,b@x,B', '4,c@x,'), t.template({ records }));
  expect(result.errors).toMatchObject([{ line: 5, ...said(/has no code/) }]);
  await t.has(
    'SELECT k, client FROM t JOIN clients c ON c.code = client WHERE serial = concat(c.id) ORDER BY k',
    '1|A',
    '2|B',
    '3|B',
  );
});

on(SERVERS, 'a parent whose id is a UUID, and whose key a trigger rewrites', async (t) => {
  await t.sql({
    postgres: `CREATE TABLE p (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), code text UNIQUE);
      CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.code := NEW.code || '!'; RETURN NEW; END $$;
      CREATE TRIGGER f BEFORE INSERT ON p FOR EACH ROW EXECUTE FUNCTION f()`,
    mysql: `CREATE TABLE p (id uuid PRIMARY KEY DEFAULT uuid(), code varchar(9) UNIQUE);
      CREATE TRIGGER f BEFORE INSERT ON p FOR EACH ROW SET NEW.code = concat(NEW.code, '!')`,
  });
  await t.sql('CREATE TABLE t (p_id uuid, n integer, PRIMARY KEY (p_id, n), FOREIGN KEY (p_id) REFERENCES p (id))');
  const options = t.template({ records: [{ table: 'p' }, { table: 't', fields: { p_id: { ref: 'p' }, n: 'n' } }] });
  const file = csv('code,n', 'a,1', 'b,1', 'a,2');
  expect((await t.plan(file, options)).changes[1]?.key).toEqual({ p_id: '(new p)', n: '1' });
  await t.load(file, options);
  await t.has('SELECT code, n FROM t JOIN p ON id = p_id ORDER BY 1, 2', 'a!|1', 'a!|2', 'b!|1');
});

on(ALL, 'two records in one table see each other', async (t) => {
  await t.sql(`CREATE TABLE t (id $ID, email varchar(9) UNIQUE, name varchar(9), boss_id integer, FOREIGN KEY (boss_id) REFERENCES t (id));
    INSERT INTO t (email, name) VALUES ('old', 'Old'), ('kept', 'Kept')`);
  const records = [
    { name: 'boss', table: 't', optional: true, fields: { email: 'Boss' } },
    { name: 'person', table: 't', fields: { email: 'Email', name: 'Name', boss_id: { ref: 'boss' } } },
  ];
  const file = csv('Email,Name,Boss', 'a,Ann,b', 'b,Bob,old', 'old,Old,', 'c,Cy,b');
  expect((await t.load(file, t.template({ records }))).records).toEqual({
    boss: counts(1, 0, 1),
    person: counts(2, 1, 1),
  });
  await t.has(
    'SELECT p.email, p.name, b.email FROM t p JOIN t b ON b.id = p.boss_id ORDER BY 1',
    'a|Ann|b',
    'b|Bob|old',
    'c|Cy|b',
  );
});

on(ALL, 'a lookup and a foreign key see what an earlier record makes', async (t) => {
  await t.sql(
    `${SHOP}; CREATE TABLE notes (k integer PRIMARY KEY, code varchar(9), agent_id integer, FOREIGN KEY (code) REFERENCES clients (code))`,
  );
  const note = {
    table: 'notes',
    fields: { k: 'k', code: 'About', agent_id: { lookup: { table: 'clients', by: { name: 'Agent' } } } },
  };
  const file = csv(
    'k,Client,Name,About,Agent',
    '1,A,Acme,B,Bolt',
    '2,B,Bolt,A,',
    '3,C,Cog,nobody,',
    '4,D,Dee,C,',
    '5,E,Eve,,Dee',
  );
  expect(linesOf(await t.load(file, t.template({ records: [CLIENT, note] })))).toEqual([4, 5, 6]);
  await t.has(
    'SELECT k, n.code, c.code FROM notes n LEFT JOIN clients c ON c.id = agent_id ORDER BY k',
    '1|B|B',
    '2|A|∅',
  );
});

on(ALL, 'a lookup by several values, with a default, and never altered to fit', async (t) => {
  await t.sql(`${SHOP}; CREATE TABLE u (k integer PRIMARY KEY, product integer, price integer, other integer DEFAULT 7);
    INSERT INTO products (sku, price) VALUES ('P3', 4); INSERT INTO u VALUES (2, 9, 9, 9), (3, 9, 9, 9)`);
  const fields = {
    k: 'k',
    product: {
      lookup: { table: 'products', by: { sku: { formula: 'LOWER({SKU})' }, price: { value: 1 } }, default: 0 },
    },
    price: { lookup: { table: 'products', by: { sku: 'Priced' }, return: 'price' } },
    other: { lookup: { table: 'products', by: { id: 'Other' } }, default: null },
  };
  const result = await t.load(
    csv('k,SKU,Priced,Other', '1,p1,P3,2', '2,,,', '3,much too long,,x', '4,,P1,', '5,twin,,', '6,,,99'),
    t.template({ records: [{ table: 'u', fields }] }),
  );
  expect(result.errors).toMatchObject([
    { line: 5, ...said(/1\.5.*not a whole number/) },
    { line: 6, code: 'lookup_ambiguous' },
  ]);
  await t.has('SELECT * FROM u ORDER BY k', '1|0|4|2', '2|9|9|9', '3|0|9|∅', '6|∅|∅|∅');
});

on('postgres', 'a deferred constraint is checked only after all the records', async (t) => {
  await t.sql(`CREATE TABLE heads (k integer PRIMARY KEY); CREATE TABLE t (k integer PRIMARY KEY);
    CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF NOT EXISTS (SELECT FROM t WHERE k = NEW.k) THEN RAISE 'no body'; END IF; RETURN NULL; END $$;
    CREATE CONSTRAINT TRIGGER f AFTER INSERT ON heads DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION f()`);
  expect(
    (await t.import(csv('k', '1', '2'), t.template({ records: [{ table: 'heads' }, { table: 't' }] }))).status,
  ).toBe('completed');
});

on('sqlite', 'a record that cannot work is refused before any row, with all its mistakes', async (t) => {
  await t.sql(SHOP);
  const result = await t.import(
    csv('x'),
    t.template(`records:
  - table: orders
    fields:
      client_id: {ref: clients}
      num: {formula: "UPER({x})"}
  - table: clients
    fields:
      code: {lookup: {table: produce, by: {sku: x}}}
      name: {ref: t}
      "a*": b
  - table: clients
`),
  );
  expect(result.errors).toMatchObject([
    { line: 4, ...said(/does not come before/) },
    { line: 5, ...said(/UPER.*character 1.*UPPER/) },
    { line: 8, ...said(/Did you mean "products"/) },
    { line: 9, ...said(/no record "t"/) },
    { line: 10, ...said(/wildcard needs one \*/) },
    { line: 11, ...said(/Two records/) },
  ]);
});

on('sqlite', 'a parent whose key a trigger rewrites afterwards', async (t) => {
  await t.sql(
    `${SHOP}; CREATE TRIGGER shout AFTER INSERT ON clients BEGIN UPDATE clients SET code = upper(code) WHERE id = new.id; END`,
  );
  await t.load(csv(HEADER, 'ab,Acme,1,1,P1,1'), t.template({ records: [CLIENT, ORDER, LINE] }));
  await t.has(JOINED, 'AB|Acme|1|1|1|1');
});

on(ALL, "a key with a ref repeats, whether or not the parent's rows are identical", async (t) => {
  await t.sql(`CREATE TABLE heads (id $ID, code varchar(9) UNIQUE, note varchar(9));
    CREATE TABLE parts (id $ID, head integer, place integer, n integer, UNIQUE (head, place))`);
  const options = t.template({
    records: [
      { table: 'heads', key: ['code'], fields: { code: 'code', note: 'note' } },
      { table: 'parts', key: ['head', 'place'], fields: { head: { ref: 'heads' }, place: 'place', n: 'n' } },
    ],
  });
  for (const rows of [
    ['a,x,1,1', 'b,x,1,2', 'a,x,1,3'],
    ['c,x,1,4', 'c,y,1,5'],
  ])
    expect((await t.import(csv('code,note,place,n', ...rows), options)).status).toBe('completed');
  await t.has('SELECT code, n FROM parts JOIN heads h ON h.id = head ORDER BY code', 'a|3', 'b|2', 'c|5');
});
