// Rows with one key give the record that they would give one by one.
import { expect } from 'vitest';
import { ALL, csv, linesOf, on, range, said } from '../support/trial.js';

const fields = { origin: { on: 'insert' }, seen: { on: 'update' }, '*': '*' };

for (const mode of ['bulk', 'rows']) {
  on(ALL, `the first row fills an on: insert field, and later ones an on: update field, in ${mode} mode`, async (t) => {
    await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, origin varchar(9) DEFAULT 'none', seen varchar(9) DEFAULT 'never', v varchar(9));
      INSERT INTO t VALUES (5, 'old', 'old', 'old')`);
    const file = csv(
      'id,origin,seen,v',
      ...['1,first,a,a', '1,second,b,b', '2,,a,a', '2,second,,', '3,-,a,a', '3,second,-,b'],
      ...['4,only,a,a', '5,first,a,a', '5,second,,b', '6,,,a', '6,-,,b'],
    );
    const options = t.template({ mode, source: { nulls: ['-'] }, records: [{ table: 't', fields }] });
    const [change] = (await t.plan(file, options)).changes;
    expect(change?.fields).toMatchObject({ origin: { to: 'first' }, seen: { to: 'b' }, v: { to: 'b' } });
    const run = await t.load(file, options);
    const records = ['1|first|b|b', '2|none|never|a', '3|∅|∅|b', '4|only|never|a', '5|old|a|b', '6|none|never|b'];
    await t.has('SELECT * FROM t ORDER BY id', ...records);
    await t.undo(run);
    await t.has('SELECT * FROM t', '5|old|old|old');
  });

  on(ALL, `only the row that would insert fails for an on: insert field, in ${mode} mode`, async (t) => {
    await t.sql(
      `CREATE TABLE t (id integer PRIMARY KEY, origin varchar(9) NOT NULL CHECK (origin <> 'bad'), seen varchar(9))`,
    );
    const file = csv('id,origin,seen', '1,,a', '1,bad,b', '1,bad,c', '1,good,d', '1,bad,e', '1,,', '2,good,', '2,bad,');
    const result = await t.load(file, t.template({ mode, records: [{ table: 't', fields }] }));
    expect(linesOf(result)).toEqual([2, 3, 4]);
    await t.has('SELECT * FROM t ORDER BY id', '1|good|e', '2|good|∅');
  });

  on(ALL, `a warning names the rows that disagree about a parent, in ${mode} mode`, async (t) => {
    await t.sql(`CREATE TABLE clients (id $ID, code varchar(9) UNIQUE, name varchar(9));
      CREATE TABLE orders (num integer PRIMARY KEY CHECK (num > 0), client_id integer)`);
    const order = { table: 'orders', fields: { num: 'num', client_id: { ref: 'clients' } } };
    const options = t.template({ mode, records: [{ table: 'clients' }, order] });
    const warnings = async (...rows: string[]) => {
      const file = csv('code,name,num', ...rows);
      const planned = await t.plan(file, options);
      const result = await t.import(file, options);
      expect(result.warnings).toEqual(planned.warnings.filter(({ message }) => !message.startsWith('A plan')));
      return result.warnings;
    };
    // A blank and a failed row say nothing.
    expect(await warnings('a,Acme,-1', 'a,Acme,1', 'b,,2', 'a,Acme,3', 'b,Bolt,4', 'b,Other,-5', 'a,ACME,6')).toEqual([
      { line: 8, column: 'name', ...said(/name of one record of clients: line 3 has "Acme", line 8 has "ACME"\./) },
    ]);
    const many = await warnings(...range(50, (i) => `c${i % 25},n${i},${i + 10}`));
    expect([many.length, many[0]?.line, many.at(-1)]).toEqual([21, 27, said(/in 5 more cases/)]);
  });
}
