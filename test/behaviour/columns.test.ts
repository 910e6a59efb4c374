// What a template adds to a file's columns: wildcards, parameters, formulas and the matrix.
import { expect } from 'vitest';
import { ALL, csv, on, range, said, type Trial } from '../support/trial.js';

on('sqlite', 'wildcards rename, the narrowest first, and may match nothing', async (t) => {
  await t.sql(
    'CREATE TABLE t (id integer PRIMARY KEY, city text, ship_city text, ship_zip text, bill_city text, net_total text)',
  );
  const fields = {
    '*': '*',
    'ship_*': { from: 'Delivery *', required: true },
    'bill_*': 'Invoice *',
    '*_total': '* sum',
  };
  const result = await t.load(
    csv('ID,City,DELIVERY-CITY,Delivery Zip,Delivery Note,Net Sum', '1,a,b,01,c,5', '2,a,,,,'),
    t.template({ records: [{ table: 't', fields }] }),
  );
  expect(result).toMatchObject({
    errors: [{ line: 3, column: 'DELIVERY-CITY' }],
    warnings: [{ column: 'Delivery Note' }],
  });
  await t.has('SELECT * FROM t', '1|a|b|01|∅|5');
});

on('sqlite', 'parameters fill what is absent or blank, and can set the source', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, region text, tag text, phone text, meta text)');
  const options = t.template({
    parameters: 'Region=R%26D&Tag={{{ID}}-{region}&Phone=+49 100%&source.delimiter=:',
    records: [{ table: 't' }],
  });
  await t.load(csv('ID:Region', '1:East', '2: '), options);
  const result = await t.load(csv('ID', '3'), {
    ...options,
    params: { region: 'North', Meta: '{"a": 1}', Regoin: 'x' },
  });
  expect(result.warnings).toMatchObject([said(/parameter "Regoin" feeds nothing/)]);
  await t.has(
    'SELECT * FROM t',
    '1|East|{1}-East|+49 100%|∅',
    '2|R&D|{2}-R&D|+49 100%|∅',
    '3|North|{3}-North|+49 100%|{"a": 1}',
  );
  expect(await t.load(csv('No', '4'), options)).toMatchObject({
    status: 'validation_error',
    errors: [said(/"ID", which the parameter Tag needs/)],
  });
  expect((await t.load(csv('ID', '4'), { ...options, params: { 'source.delimeter': ';' } })).errors).toMatchObject([
    said(/Did you mean "delimiter"/),
  ]);
  await t.load(csv('ID', '5'), t.template('parameters: {Tag: 007, Region: 1.10}\nrecords: [{table: t}]'));
  await t.has('SELECT region, tag FROM t WHERE id = 5', '1.10|007');
});

on(ALL, "formulas read the file's notation, and their results are never ambiguous", async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, qty integer, total decimal(9,3), due date, label varchar(9))');
  const fields = {
    total: { formula: '{Qty} * {Price}' },
    due: { formula: 'DATEADD({Day}, 1, "month")' },
    label: { formula: 'UPPER({Name})', required: true },
    '*': '*',
  };
  const options = t.template({ source: { decimal: ',', dateFormat: 'DD.MM.YYYY' }, records: [{ table: 't', fields }] });
  const result = await t.load(
    csv('id;Qty;Price;Day;Name', '1;3;0,411;31.01.2024;a', '2;;1;;b', '3;1;x;;c', '4;1;1;;'),
    options,
  );
  expect(result.errors).toMatchObject([
    { line: 4, column: 'Price', value: 'x' },
    { line: 5, ...said(/required/) },
  ]);
  await t.has('SELECT * FROM t ORDER BY id', '1|3|1.233|2024-02-29|A', '2|∅|∅|∅|B');
});

on('sqlite', 'a column that only a formula reads must show its decimal mark too', async (t) => {
  await t.sql('CREATE TABLE t (n integer)');
  const options = t.template({ records: [{ table: 't', key: [], fields: { n: { formula: '{x} * 1000' } } }] });
  expect(await t.load(csv('x', '1.234'), options)).toMatchObject({
    status: 'validation_error',
    errors: [{ column: 'x' }],
  });
});

on('sqlite', 'a new table takes its types from formulas and parameters', async (t) => {
  const options = t.template({
    parameters: 'Day=2025-03-09',
    records: [{ table: 't', fields: { total: { formula: '{a} * 2' }, '*': '*' } }],
  });
  await t.load(csv('a', '1.25'), { ...options, create: true });
  await t.has("SELECT name, type FROM pragma_table_info('t')", 'total|DECIMAL', 'a|DECIMAL', 'Day|DATE');
});

async function withMatrix(t: Trial, ...rules: string[]) {
  await t.sql('CREATE TABLE IF NOT EXISTS t (id integer PRIMARY KEY, team text, state text)');
  t.file('templates/rules.csv', csv(...rules));
  return t.template({ matrix: 'rules.csv', records: [{ table: 't' }] });
}

on('sqlite', 'the rule with the highest weight wins, then the first, and adds or replaces columns', async (t) => {
  const options = await withMatrix(
    t,
    'State*5,Amount*0.5,Day,=Team,=State',
    ',,,general,',
    '"ca, OR",,,west,',
    'CA,,,second,',
    'OR,>=500,,large,Oregon',
    ',1..9.5,,small,',
    '007,,,agent,',
    '<>NY,,<2020-01-01,early,',
  );
  const rows = [
    '1,NY,,',
    '2,CA,x,',
    '3,OR,499.99999999999999999,',
    '4,OR,500.00,',
    '5,,9.50,',
    '6,7,0,',
    '7,TX,,2019-12-31',
    '8,NY,,2019-12-31',
    '9,OR,many,',
  ];
  const result = await t.load(csv('id,State,Amount,Day', ...rows), options);
  expect(result).toMatchObject({ errors: [{ line: 10, column: 'Amount', value: 'many' }], warnings: [] });
  await t.has(
    'SELECT team, state FROM t',
    'general|NY',
    'west|CA',
    'west|OR',
    'large|Oregon',
    'small|∅',
    'general|7',
    'early|TX',
    'general|NY',
  );
  expect(await t.load(csv('id,State', '1,x'), options)).toMatchObject({
    status: 'validation_error',
    errors: [{ column: 'Amount' }, { column: 'Day' }],
  });
});

on('sqlite', 'a matrix of many rules', async (t) => {
  const options = await withMatrix(t, 'Zip,=Team', ...range(50_000, (i) => `z${i},t${i}`));
  await t.import(csv('id,Zip', ...range(50_000, (i) => `${i},z${i}`)), options);
  await t.has("SELECT count(*) FROM t WHERE team = 't' || id", '50000');
});

on('sqlite', 'a malformed matrix is refused with its own lines', async (t) => {
  const file = 'templates/rules.csv';
  const errors = async (...rules: string[]) => (await t.load(csv('id,A', '1,1'), await withMatrix(t, ...rules))).errors;
  expect(await errors('A*many,B')).toMatchObject([{ file, line: 1, ...said(/malformed/) }, said(/no output/)]);
  expect(await errors('A,=Team', '>=x,t', '9..1,t', 'one', '">1,<5",t', '">=1,000",t')).toMatchObject(
    range(5, (i) => ({ file, line: i + 2 })),
  );
  const missing = await t.load(csv('id', '1'), t.template('records: [{table: t}]\nmatrix: none.csv'));
  expect(missing.errors).toMatchObject([{ file: 'templates/feed.yaml', line: 2, ...said(/no file/) }]);
});

on('sqlite', 'a parameter made of nothing but blanks is blank', async (t) => {
  await t.sql('CREATE TABLE t (code text PRIMARY KEY, name text)');
  const result = await t.load(
    csv('No,name', ',Ann', '1,Bo'),
    t.template({ parameters: 'code=acme-{No}', records: [{ table: 't' }] }),
  );
  expect(result.errors).toMatchObject([{ line: 2, ...said(/key is blank/) }]);
});

on('sqlite', "a template's own 1.250 is never read as a thousand and more", async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, n decimal, m decimal)');
  const fields = { n: { formula: 'TRIM({p} / 8)' }, '*': '*' };
  const options = t.template({ source: { decimal: ',' }, parameters: 'm=1.250', records: [{ table: 't', fields }] });
  const result = await t.load(csv('id;p;m', '1;9;1', '2;8;', '3;8;2.500'), options);
  expect(result.errors).toMatchObject([said(/1\.125.*could have/), { line: 3, column: 'm' }]);
  await t.has('SELECT * FROM t', '3|1|2500');
});
