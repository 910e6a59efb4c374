import { expect } from 'vitest';
import { importFile } from '../../src/index.js';
import type { Kind } from '../support/database.js';
import { linesOf, on } from '../support/trial.js';
import { workbookOf } from '../support/workbook.js';

const BOOK = workbookOf([
  ['id', 'Net "ratio"', 'note'],
  [1, 0.5, 'a'],
  [2, { error: '#DIV/0!' }, 'b'],
]);

const CASES: [kind: Kind, query: string, readsIt: boolean][] = [
  ['sqlite', 'SELECT\n*\nFROM {Staging}', true],
  ['sqlite', 'SELECT/* all */* FROM {Staging}', true],
  ['sqlite', 'SELECT DISTINCT id, * FROM {Staging}', true],
  ['sqlite', 'SELECT s . * FROM {Staging} s', true],
  ['sqlite', 'SELECT "Net ""ratio""" FROM {Staging}', true],
  ['postgres', 'SELECT to_jsonb(s) FROM {Staging} AS s', true],
  ['postgres', 'SELECT to_jsonb({Staging}) FROM {Staging}', true],
  ['postgres', 'TABLE {Staging}', true],
  ['mysql', 'SELECT `Net "ratio"` FROM {Staging}', true],
  ['sqlite', 'SELECT count(*), max(s.id * 2) FROM {Staging} s WHERE note IS NOT NULL', false],
  ['sqlite', 'SELECT note FROM {Staging}; SELECT * FROM t', false],
];

for (const [kind, results, readsIt] of CASES) {
  on(kind, `an error cell ${readsIt ? 'fails' : 'spares'} its row under ${JSON.stringify(results)}`, async (t) => {
    await t.sql('CREATE TABLE t (id integer PRIMARY KEY)');
    const options = t.template({ records: [{ table: 't' }], statements: { results } });
    const result = await importFile(t.file('in.xlsx', BOOK), { ...options, workspace: t.folder, to: t.url });
    expect(linesOf(result)).toEqual(readsIt ? [3] : []);
    await t.has('SELECT count(*) FROM t', readsIt ? '1' : '2');
  });
}
