import { expect } from 'vitest';
import { importFile } from '../../src/index.js';
import { completed, loadAs, refused, rejectsOf, warned } from '../support/sources.js';
import { ALL, counts, linesOf, on, range, type Trial } from '../support/trial.js';

const item = (kind: string, fields: Record<string, string | number>, inner = '') =>
  `<${kind}Item>${inner}${Object.entries(fields)
    .map(([name, value]) => `<${name}>${value}</${name}>`)
    .join('')}</${kind}Item>`;
const collection = (...items: string[]) => `<ImportCollection>${items.join('')}</ImportCollection>`;
const borrower = (Name: string, Age: string | number = 30) => item('Borrower', { Name, Age });
const loan = (Amount: number, ...inner: string[]) =>
  item('Loan', { Amount }, `<Borrowers>${inner.join('')}</Borrowers>`);
const PAIRS = 'SELECT amount, name FROM loans l LEFT JOIN borrowers b ON b.loan_id = l.id ORDER BY amount, name';

async function loans(t: Trial, key: { loan?: string[]; borrower?: string[] } = { loan: [], borrower: [] }) {
  await t.sql(`CREATE TABLE loans (id $ID, amount integer); CREATE TABLE borrowers (id $ID, loan_id integer, name varchar(9),
    age integer CHECK (age > 0), FOREIGN KEY (loan_id) REFERENCES loans (id))`);
  return t.template({
    records: [
      { name: 'Borrower', table: 'borrowers', key: key.borrower },
      { name: 'Loan', table: 'loans', key: key.loan },
    ],
  });
}

on(ALL, 'nested items land under keyless parents, also equal ones, and are undone', async (t) => {
  const file = collection(
    `<LoanCollection>${loan(1, borrower('Ada'), borrower('Bo'))}${loan(1, borrower('Cy'))}</LoanCollection>`,
    loan(2),
  );
  const result = await loadAs(t, 'in.xml', file, await loans(t));
  expect(result).toMatchObject({
    ...completed,
    warnings: [],
    rows: { read: 3 },
    records: { Loan: counts(3), Borrower: counts(3) },
  });
  await t.has('SELECT loan_id, name FROM borrowers ORDER BY name', '1|Ada', '1|Bo', '2|Cy');
  expect(await t.undo(result)).toMatchObject({ status: 'undone' });
  await t.has(PAIRS);
});

on(ALL, 'a nested item that fails takes its whole row with it, which a retry or the rejects bring back', async (t) => {
  const options = await loans(t, { loan: ['amount'], borrower: ['loan_id', 'name'] });
  const file = collection(
    loan(1, borrower('Ada')),
    loan(2, borrower('Bo'), borrower('Cy', 'old')),
    loan(3, borrower('Di', -1), borrower('Ed')),
    loan(4),
  );
  const result = await loadAs(t, 'in.xml', file, options);
  expect(result).toMatchObject({
    rows: { read: 4, imported: 2, failed: 2 },
    records: { Loan: counts(2), Borrower: counts(1) },
  });
  expect(linesOf(result)).toEqual([2, 3]);
  await t.has(PAIRS, '1|Ada', '4|∅');
  const outcomes: string[] = [];
  for await (const { line, outcome } of (await t.show(result, { rows: true })).outcomes ?? [])
    outcomes.push(`${line} ${outcome}`);
  expect(outcomes).toEqual(['1 inserted', '2 failed', '3 failed', '4 inserted']);
  const rejects = await rejectsOf(t, result);

  const records = [
    { name: 'Loan', table: 'loans', key: ['amount'] },
    { name: 'Borrower', table: 'borrowers', key: ['loan_id', 'name'], fields: { name: 'Name' } },
  ];
  t.template({ records });
  expect(await t.retry(result, { lines: [3] })).toMatchObject({ ...completed, rows: { read: 1, imported: 1 } });
  await t.has(PAIRS, '1|Ada', '3|Di', '3|Ed', '4|∅');
  expect(await loadAs(t, 'rejects.csv', rejects, options)).toMatchObject({ ...completed, rows: { read: 2 } });
  await t.has(PAIRS, '1|Ada', '2|Bo', '2|Cy', '3|Di', '3|Ed', '4|∅');
});

on(ALL, 'the foreign key may be in the outer item, which then holds one at most', async (t) => {
  await t.sql(`CREATE TABLE places (id $ID, city varchar(9));
    CREATE TABLE people (name varchar(9) PRIMARY KEY, home integer, FOREIGN KEY (home) REFERENCES places (id))`);
  const options = t.template({
    records: [
      { name: 'Person', table: 'people' },
      { name: 'Place', table: 'places', key: ['city'] },
    ],
  });
  const person = (Name: string, ...cities: string[]) =>
    item('Person', { Name }, cities.map((City) => item('Place', { City })).join(''));
  const file = collection(person('Ada', 'Hull'), person('Bo'), person('Cy', 'Ely', 'Rye'), person('Di', 'Hull'));
  expect(await loadAs(t, 'in.xml', file, options)).toMatchObject({
    errors: [{ line: 3 }],
    records: { Place: counts(1) },
  });
  await t.has(
    'SELECT name, city FROM people LEFT JOIN places ON id = home ORDER BY name',
    'Ada|Hull',
    'Bo|∅',
    'Di|Hull',
  );
});

on(ALL, 'a SubscriberID finds its record again, and moves with its item', async (t) => {
  const options = await loans(t, {});
  const known = (kind: string, id: string, fields: object, inner = '') =>
    item(kind, { SubscriberID: id, ...fields }, inner);
  const file = (ada: number) =>
    collection(
      ...[1, 2].map((n) =>
        known('Loan', `L${n}`, { Amount: n }, n === ada ? known('Borrower', 'B', { Name: 'Ada' }) : ''),
      ),
    );
  await loadAs(t, 'in.xml', file(1), options);
  expect(await loadAs(t, 'in.xml', file(2), options)).toMatchObject({
    records: { Loan: counts(0, 0, 2), Borrower: counts(0, 1) },
  });
  await t.has(PAIRS, '1|∅', '2|Ada');
});

on(ALL, 'items nested in their own kind are linked level by level, with what is in them', async (t) => {
  await t.sql(`CREATE TABLE shelves (id $ID, name varchar(9), parent integer, FOREIGN KEY (parent) REFERENCES shelves (id));
    CREATE TABLE books (title varchar(9) PRIMARY KEY, shelf integer, FOREIGN KEY (shelf) REFERENCES shelves (id))`);
  const book = { name: 'Book', table: 'books', fields: { title: 'Title', shelf: { ref: 'Shelf' } } };
  const options = t.template({ records: [{ name: 'Shelf', table: 'shelves', key: ['name'] }, book] });
  const shelf = (Name: string, ...inner: string[]) =>
    item('Shelf', { Name }, item('Book', { Title: `on ${Name}` }) + inner.join(''));
  const file = collection(shelf('a', shelf('b', shelf('c')), shelf('d')), shelf('e', shelf('much too long')));
  const tree =
    'SELECT s.name, p.name, title FROM shelves s LEFT JOIN shelves p ON p.id = s.parent JOIN books ON shelf = s.id ORDER BY title';
  if (t.kind === 'sqlite')
    await t.sql(
      "CREATE TRIGGER short BEFORE INSERT ON shelves WHEN length(new.name) > 9 BEGIN SELECT raise(ABORT, 'long'); END",
    );
  const result = await importFile(t.file('in.xml', file), { ...options, workspace: t.folder, to: t.url });
  expect(result).toMatchObject({ errors: [{ line: 2 }], records: { Shelf: counts(4), Book: counts(4) } });
  await t.has(tree, 'a|∅|on a', 'b|a|on b', 'c|b|on c', 'd|a|on d');
  const mended = await loadAs(t, 'rejects.csv', (await rejectsOf(t, result)).replaceAll('much too long', 'f'), options);
  await t.has(`${tree} DESC LIMIT 2`, 'f|e|on f', 'e|∅|on e');
  for (const run of [mended, result]) expect(await t.undo(run)).toMatchObject({ status: 'undone' });
  await t.has('SELECT * FROM shelves');
});

on('sqlite', 'items keep their parents across batches, and through an item that no record takes', async (t) => {
  const file = collection(
    ...range(1200, (i) => loan(i, `<GroupItem>${borrower('x', i + 1)}</GroupItem>`, borrower('y', i + 1))),
  );
  expect(await loadAs(t, 'in.xml', file, await loans(t))).toMatchObject(warned(/<GroupItem> is not imported/));
  await t.has('SELECT count(*) FROM loans l JOIN borrowers ON loan_id = l.id AND age = amount + 1', '2400');
  await loadAs(t, 'in.xml', collection(loan(-1, `<GroupItem>${borrower('z')}</GroupItem>`)), { template: 'feed' });
  await t.has('SELECT name FROM loans l JOIN borrowers ON loan_id = l.id WHERE amount = -1', 'z');
});

on('sqlite', 'what cannot be linked or placed is refused by name', async (t) => {
  const options = await loans(t);
  const load = (...items: string[]) => loadAs(t, 'in.xml', collection(...items), options);
  expect(await load(loan(1, loan(2)))).toMatchObject(refused(/no foreign key links loans and loans/, 'error'));
  expect(await load(item('Lender', { Name: 'x' }))).toMatchObject(refused(/named after no record/));
  expect(await load('<Loan><Amount>1</Amount></Loan>')).toMatchObject(refused(/is in no item/));
  await t.sql('DROP TABLE borrowers; CREATE TABLE borrowers (name text)');
  expect(await load(loan(1, borrower('Ada')))).toMatchObject(refused(/no foreign key links/, 'error'));
  await t.has('SELECT count(*) FROM loans', '0');
});
