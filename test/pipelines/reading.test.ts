import { expect } from 'vitest';
import { ALL, counts, on, SERVERS, said } from '../support/trial.js';
import { over, run, stepOf, valuesOf } from './support.js';

const A = `CREATE TABLE a (id integer PRIMARY KEY, name varchar(30), n decimal(6,2), day date);
  INSERT INTO a VALUES (1, 'x', 1.5, '2025-03-09'), (2, 'it''s {1}', 10, '2025-04-01'), (3, NULL, NULL, NULL), (4, 'z', 2, '2024-01-01');
  CREATE TABLE seen (place $ID, id integer)`;
const NOTE = { upsert: { table: 'seen', key: [], fields: { id: 'r.id' } } };

on(ALL, 'a search compares, sorts and limits alike on every database', async (t) => {
  await t.sql(A);
  const input = { name: "it's {1}", hostile: "x' OR '1'='1", filter: { gt: 0 }, ids: [1, 4, 9], none: null };
  const cases: [object, string][] = [
    [{}, '1,2,3,4'],
    [{ where: { name: 'x' } }, '1'],
    [{ where: { name: null } }, '3'],
    [{ where: { name: { ne: 'x' } } }, '2,3,4'],
    [{ where: { name: { ne: null }, n: { gt: 1.505, lte: 10 } } }, '2,4'],
    [{ where: { day: { gte: '2025-03-09' } } }, '1,2'],
    [{ where: { id: [2, 3] } }, '2,3'],
    [{ where: { id: { in: { from: 'trigger.ids' } } } }, '1,4'],
    [{ where: { name: { from: 'trigger.name' } } }, '2'],
    [{ where: { id: { formula: '1 + 1' } } }, '2'],
    ...['hostile', 'filter', 'none', 'absent'].flatMap((name): [object, string][] => [
      [{ where: { name: { from: `trigger.${name}` } } }, ''],
      [{ where: { id: { ne: { from: `trigger.${name}` } } } }, ''],
    ]),
    [{ sort: ['-n'], limit: 3 }, '2,4,1'],
    [{ sort: 'day' }, '3,4,1,2'],
  ];
  for (const [search, ids] of cases) {
    expect(await run(t, over('a', search, NOTE), { input })).toMatchObject({ status: 'completed', errors: [] });
    expect((await t.rows('SELECT id FROM seen ORDER BY place')).join(), JSON.stringify(search)).toBe(ids);
    await t.sql('DELETE FROM seen');
  }
  const bound = await run(t, over('a', { where: { n: { gt: { from: 'trigger.name' } } } }, NOTE), { input });
  expect(bound).toMatchObject({ status: 'error', errors: [{ step: 'search found', ...said(/is not a number/) }] });
});

on(ALL, 'a query binds its values, and a missing one finds nothing', async (t) => {
  await t.sql(A);
  const steps = (field: string) => [
    {
      search: {
        as: 'found',
        query: "SELECT id FROM a WHERE name <> {trigger.name} AND name <> '{trigger.name}' ORDER BY id",
      },
    },
    { each: { of: 'found', as: 'r', steps: [{ upsert: { ...NOTE.upsert, fields: { id: field } } }] } },
  ];
  expect((await run(t, steps('r.id'))).errors).toEqual([]);
  await t.has('SELECT id FROM seen');
  await run(t, steps('r.id'), { input: { name: "it's {1}" } });
  await t.has('SELECT id FROM seen ORDER BY place', '1', '4');
  expect((await run(t, steps('r.idd'), { input: { name: 'x' } })).errors).toMatchObject([said(/no field "idd"/)]);
});

on(ALL, 'values are copied exactly, and null clears', async (t) => {
  const columns = 'id bigint PRIMARY KEY, n decimal(12,3), t varchar(9), at $DATETIME, flag boolean';
  await t.sql(`CREATE TABLE a (${columns}); CREATE TABLE b (${columns});
    INSERT INTO a VALUES (9007199254740993, 1.234, '007', '2025-03-09 02:30:00', true), (1, NULL, NULL, NULL, NULL);
    INSERT INTO b VALUES (1, 5, 'old', '2020-01-01 00:00:00', false)`);
  expect((await run(t, over('a', {}, { upsert: { table: 'b', key: ['id'] } }))).records).toEqual({ b: counts(1, 1) });
  expect(await t.rows('SELECT * FROM b ORDER BY id')).toEqual(await t.rows('SELECT * FROM a ORDER BY id'));
  await run(t, [{ upsert: { table: 'b', fields: { id: 'trigger.id', n: 'trigger.n' } } }], {
    input: '{"id": 9007199254740993, "n": 2.345}',
  });
  await t.has('SELECT id, n FROM b WHERE id > 1', '9007199254740993|2.345');
});

on(ALL, 'a search does not see what its loop writes, and a later one does', async (t) => {
  await t.sql(
    `CREATE TABLE a (id integer PRIMARY KEY); INSERT INTO a VALUES ${valuesOf(2500, String)}; CREATE TABLE seen (place $ID, id integer)`,
  );
  const grow = { upsert: { table: 'a', batch: 1000, fields: { id: { formula: '{r.id} + 10000' } } } };
  const last = [
    { search: { as: 'again', table: 'a', sort: ['-id'], limit: 1 } },
    { each: { of: 'again', as: 'r', steps: [NOTE] } },
  ];
  expect((await run(t, [...over('a', {}, grow), ...last])).records.a).toEqual(counts(2500));
  await t.has('SELECT id FROM seen', '12500');
});

on('sqlite', 'a batch is sent before a step in the same loop reads its table', async (t) => {
  await t.sql(`${A}; CREATE TABLE b (id integer PRIMARY KEY)`);
  const inner = [
    { upsert: { table: 'b', fields: { id: 'r.id' } } },
    { search: { as: 'copies', table: 'b', where: { id: { from: 'r.id' } } } },
    { each: { of: 'copies', as: 'c', steps: [{ upsert: { ...NOTE.upsert, fields: { id: 'c.id' } } }] } },
  ];
  await run(t, over('a', {}, ...inner));
  await t.has('SELECT id FROM seen ORDER BY place', '1', '2', '3', '4');
});

const FAMILY = `CREATE TABLE lands (code varchar(2) PRIMARY KEY, name varchar(9)); INSERT INTO lands VALUES ('PT', 'Portugal');
  CREATE TABLE clients (id integer PRIMARY KEY, name varchar(9), land varchar(2));
  CREATE TABLE orders (id integer PRIMARY KEY, client_id integer, FOREIGN KEY (client_id) REFERENCES clients (id));
  CREATE TABLE items (id integer PRIMARY KEY, order_no integer, qty integer);
  CREATE TABLE flat (id integer PRIMARY KEY, client varchar(9), land varchar(9), order_id integer)`;

on(ALL, 'parents and children are fetched for many records at once', async (t) => {
  await t.sql(`${FAMILY}; INSERT INTO clients VALUES ${valuesOf(300, (id) => `${id}, 'c${id}', ${id % 2 ? "'PT'" : 'NULL'}`)};
    INSERT INTO orders VALUES ${valuesOf(900, (id) => `${id}, ${id === 900 ? 'NULL' : (id % 300) + 1}`)};
    INSERT INTO items VALUES ${valuesOf(2700, (id) => `${id}, ${(id % 900) + 1}, ${id % 7}`)}`);
  const expected = await t.rows(`SELECT i.id, c.name, l.name, o.id FROM items i JOIN orders o ON o.id = i.order_no
    LEFT JOIN clients c ON c.id = o.client_id LEFT JOIN lands l ON l.code = c.land WHERE qty > 0 ORDER BY 1`);
  const items = (of: string, fields: object) => ({
    eachChild: {
      of,
      table: 'items',
      by: 'order_no',
      as: 'i',
      where: { qty: { gt: 0 } },
      steps: [{ upsert: { table: 'flat', batch: 5000, fields: { id: 'i.id', ...fields } } }],
    },
  });
  const parents = { client: 'client_id', land: { by: 'client.land', table: 'lands' } };
  const upward = await run(
    t,
    over('orders', { parents }, items('r', { client: 'r.client.name', land: 'r.land.name', order_id: 'r.id' })),
  );
  expect(await t.rows('SELECT * FROM flat ORDER BY 1')).toEqual(expected);
  expect(stepOf(upward, 'search found')?.calls).toBe(3);
  expect(stepOf(upward, 'eachChild items')).toMatchObject({ runs: 900, calls: 1 });

  const orders = {
    eachChild: {
      of: 'r',
      table: 'orders',
      by: 'client_id',
      as: 'o',
      steps: [items('o', { client: 'r.name', order_id: 'o.id' })],
    },
  };
  const downward = await run(t, over('clients', {}, orders));
  expect(downward.records.flat).toEqual(counts(0, 0, expected.filter(([, client]) => client).length));
  expect(downward.steps.filter(({ label }) => label.startsWith('eachChild')).map(({ calls }) => calls)).toEqual([1, 1]);
});

on('sqlite', 'a record with more children than are held in memory has them all', async (t) => {
  await t.sql(`${FAMILY}; INSERT INTO orders VALUES (1, NULL), (2, NULL), (3, NULL);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50010) INSERT INTO items SELECT i, CASE WHEN i < 3 THEN i * 2 - 1 ELSE 2 END, 1 FROM n`);
  const add = { add: { to: 'set', fields: { id: 'i.id', order_id: 'r.id' } } };
  const loop = { eachChild: { of: 'r', table: 'items', by: 'order_no', as: 'i', steps: [add] } };
  await run(t, [{ prepare: { as: 'set', table: 'flat' } }, ...over('orders', {}, loop), { commit: 'set' }]);
  await t.has('SELECT order_id, count(*) FROM flat GROUP BY 1', '1|1', '2|50008', '3|1');
});

on('sqlite', 'children that the loop has just written are found', async (t) => {
  await t.sql(`${FAMILY}; INSERT INTO orders VALUES (1, NULL), (2, NULL), (3, NULL)`);
  const child = { upsert: { table: 'items', fields: { id: 'r.id', order_no: 'r.id' } } };
  const loop = {
    eachChild: {
      of: 'r',
      table: 'items',
      by: 'order_no',
      as: 'i',
      steps: [{ upsert: { table: 'flat', fields: { id: 'i.id' } } }],
    },
  };
  await run(t, over('orders', {}, child, loop));
  await t.has('SELECT id FROM flat', '1', '2', '3');
});

on('postgres', 'a search keeps no lock that a later step would wait for', async (t) => {
  await t.sql(A);
  t.template({
    source: { format: 'params' },
    parameters: { x: 1 },
    lockTimeout: '1s',
    statements: { import: 'TRUNCATE a' },
  });
  expect((await run(t, [...over('a', {}, NOTE), { import: { template: 'feed' } }])).errors).toEqual([]);
  await t.has('SELECT (SELECT count(*) FROM a), count(*) FROM seen', '0|4');
});

on('mysql', 'a parent is found whatever the case, where the database takes them for equal', async (t) => {
  await t.sql(`${FAMILY}; INSERT INTO clients VALUES (1, 'c', 'pt')`);
  const parents = { country: { by: 'land', table: 'lands' } };
  await run(
    t,
    over('clients', { parents }, { upsert: { table: 'flat', fields: { id: 'r.id', land: 'r.country.name' } } }),
  );
  await t.has('SELECT land FROM flat', 'Portugal');
});

on(SERVERS, 'a search that fails for one record leaves the connection fit for the next', async (t) => {
  await t.sql(A);
  const inner = [
    { search: { as: 'one', query: 'SELECT (SELECT id FROM a WHERE id <= 2 AND id >= {r.id}) AS id' } },
    { each: { of: 'one', as: 'o', steps: [NOTE] } },
  ];
  expect(await run(t, over('a', {}, ...inner))).toMatchObject({
    status: 'partial',
    errors: [{ step: 'search one', record: 'a id=1' }],
  });
  await t.has('SELECT id FROM seen ORDER BY id', '2', '3', '4');
});

const ODD_KEYS: [kind: 'sqlite' | 'postgres', parent: string, child: string, values: [string, string]][] = [
  ['sqlite', 'integer', '', ['1', '1']],
  ['sqlite', 'integer', '', ['1', "'1'"]],
  ['sqlite', 'text COLLATE NOCASE', 'text', ["'abc'", "'ABC'"]],
  ['postgres', 'char(4)', 'varchar(4)', ["'ab'", "'ab'"]],
];
for (const [kind, parent, child, [key, pointer]] of ODD_KEYS) {
  on(kind, `a child ${pointer} of type ${child || 'none'} is found by a key of type ${parent}`, async (t) => {
    await t.sql(`${A}; CREATE TABLE p (code ${parent} PRIMARY KEY); CREATE TABLE c (id integer PRIMARY KEY, pid ${child} REFERENCES p (code));
      INSERT INTO p VALUES (${key}); INSERT INTO c VALUES (7, ${pointer})`);
    const note = { upsert: { ...NOTE.upsert, fields: { id: 'c.id' } } };
    await run(t, over('p', {}, { eachChild: { of: 'r', table: 'c', by: 'pid', as: 'c', steps: [note] } }));
    await t.has('SELECT id FROM seen', '7');
  });
}
