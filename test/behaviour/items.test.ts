import { expect, test } from 'vitest';
import { NO_LINE, NumberedItems } from '../../src/targets/items.js';
import { loadAs } from '../support/sources.js';
import { ALL, on } from '../support/trial.js';

test('a row can have several items, also across batches, and an item can have no row', () => {
  const items = new NumberedItems();
  expect([items.add([2, 5, 5]), items.add([5, 6, NO_LINE, NO_LINE])]).toEqual([
    [1, 2, 3],
    [4, 5, 6, 7],
  ]);
  expect([1, 3, 5, 7].map((item) => items.lineOf(item))).toEqual([2, 5, 6, NO_LINE]);
  expect([1, 3, 5, 7].map((item) => items.siblingsOf(item))).toEqual([[1], [2, 3, 4], [5], [7]]);
});

on(ALL, "an error that names another row gives that row's line, and not its item's number", async (t) => {
  await t.sql(`CREATE TABLE loans (id $ID, amount integer); CREATE TABLE borrowers (id $ID, loan_id integer,
    name varchar(9) UNIQUE, FOREIGN KEY (loan_id) REFERENCES loans (id))`);
  const options = t.template({
    records: [
      { name: 'Loan', table: 'loans', key: [] },
      { name: 'Borrower', table: 'borrowers', key: [] },
    ],
  });
  const loan = (...names: string[]) =>
    `<LoanItem><Amount>1</Amount>${names.map((name) => `<BorrowerItem><Name>${name}</Name></BorrowerItem>`).join('')}</LoanItem>`;
  const file = `<ImportCollection>${loan('Ada', 'Bo')}${loan('Cy')}${loan('Cy')}</ImportCollection>`;
  const { errors } = await loadAs(t, 'in.xml', file, options);
  expect(errors).toMatchObject([{ code: 'unique_violation', line: 3, message: expect.stringContaining('on line 2,') }]);
});
