// What a stylesheet sees of each format, and what a geocoder adds.
import { expect } from 'vitest';
import { fakeCensus, fakeNominatim } from '../fakes/geocoders.js';
import { completed, loadAs, loadFrom, refused, refusedWithout, stylesheetOf, warned } from '../support/sources.js';
import { csv, on, range, type Trial } from '../support/trial.js';
import { workbookOf } from '../support/workbook.js';

/** A template whose stylesheet makes a row of each node of `rows`. */
async function picking(t: Trial, rows: string, value: string, source = {}) {
  await t.sql('CREATE TABLE IF NOT EXISTS t (v text)');
  const body = `<r><xsl:for-each select="${rows}"><i><v><xsl:value-of select="${value}"/></v></i></xsl:for-each></r>`;
  t.file('templates/pick.xsl', stylesheetOf(body, '<xsl:param name="Sales_Team"/>'));
  return t.template({ source: { xslt: 'pick.xsl', ...source }, records: [{ table: 't', key: [] }] });
}

on('sqlite', "a stylesheet sees a table's rows without its titles and totals, and the parameters", async (t) => {
  const options = await picking(t, '/Rows/Row', 'concat(Client_Code, Qty__kg_, $Sales_Team)');
  const book = workbookOf([
    ['Sales'],
    ['Client Code', 'Qty (kg)', 'Year 2025'],
    [' <a> ', 1.5, 2],
    ['b&', 2, 3],
    ['Total', 3.5, 5],
  ]);
  expect(await loadAs(t, 'in.xlsx', book, { ...options, params: { 'Sales Team': '!' } })).toMatchObject({
    ...completed,
    warnings: [expect.objectContaining({ line: 5 })],
  });
  await t.has('SELECT v FROM t', '<a>1.5!', 'b&2!');
});

on('sqlite', "a stylesheet sees JSON's arrays as repeated elements, XML as it is, and a query as rows", async (t) => {
  await loadAs(t, 'in.json', '{"a b":[{"n":9007199254740993},{"n":true}]}', await picking(t, '/Root/a_b', 'n'));
  await loadAs(t, 'in.xml', '<feed><x n="3"/></feed>', await picking(t, '/feed/x', '@n'));
  await loadFrom(t, undefined, await picking(t, '/Rows/Row', 'n', { query: 'SELECT 4 AS n' }));
  await t.has('SELECT v FROM t', '9007199254740993', 'true', '3', '4');
});

on(
  'sqlite',
  'a number that a stylesheet computes has a decimal point, and one that it copies is read as the file is',
  async (t) => {
    await t.sql('CREATE TABLE t (v decimal)');
    const options = await picking(
      t,
      '/Rows/Row',
      'concat(Copied, substring(Halved div 2, 1, 9 * not(string(Copied))))',
      { decimal: ',' },
    );
    expect(await t.import(csv('Copied;Halved', '1.234;2', ';"2.25"'), options)).toMatchObject(completed);
    await t.has('SELECT v FROM t', '1234', '1.125');
  },
);

on('sqlite', 'a row that cannot be read stops a stylesheet, which might have summed it', async (t) => {
  const options = await picking(t, '/Rows', 'sum(Row/n)');
  expect(await t.load(csv('id,n', '1,2', '2'), options)).toMatchObject(refused(/needs every row/));
  expect(await loadAs(t, 'in.json', '{"a":1', options)).toMatchObject(refused(/cut short/));
  await t.has('SELECT v FROM t');
});

const SITES = 'CREATE TABLE t (id integer PRIMARY KEY, latitude real, longitude real, geocode_status text)';
const PLACES = { '9 Elm St': ['42.730', '-73.690'] as [string, string], '5 Oak St': 'Tie' as const };

on('sqlite', 'addresses are asked for once, in one batch, and no match leaves the coordinates blank', async (t) => {
  const census = await fakeCensus(PLACES);
  t.later(census.close);
  await t.sql(SITES);
  const geocode = { provider: 'census', url: census.url, street: 'Street', zip: 'Zip' };
  const options = t.template({ source: { decimal: ',' }, geocode, records: [{ table: 't' }] });
  const rest = range(6000, (i) => `${i + 5};${i} Long Road;12180`);
  const file = csv('id;Street;Zip', '1;9 Elm St;12180', '2;5 Oak St;', '3;;12180', '4;9 ELM  ST;12180', ...rest);
  expect(await t.load(file, options)).toMatchObject({ ...completed, warnings: [] });
  await t.has(
    'SELECT * FROM t WHERE id < 5',
    '1|42.73|-73.69|Match',
    '2|∅|∅|Tie',
    '3|∅|∅|No_Match',
    '4|42.73|-73.69|Match',
  );
  expect(census.requests.map(({ addresses }) => addresses.length)).toEqual([6002]);
  expect(census.violations).toEqual([]);
});

on('sqlite', 'a geocoder that refuses stops the run, and Nominatim is credited', async (t) => {
  const nominatim = await fakeNominatim(PLACES, { gapMs: 1 });
  t.later(nominatim.close);
  await t.sql(SITES);
  const geocode = { provider: 'nominatim', url: nominatim.url, street: 'at.street', perMinute: 6000 };
  const options = { ...t.template({ geocode, records: [{ table: 't' }] }), source: { format: 'json' as const } };
  const file = '[{"id":1,"at":{"street":"9 Elm St"}}]';
  nominatim.next.push(() => ({ status: 403 }));
  expect(await t.import(file, options)).toMatchObject(refused(/403/, 'error'));
  await t.has('SELECT * FROM t');
  expect(await t.load(file, options)).toMatchObject(warned(/OpenStreetMap/));
  await t.has('SELECT * FROM t', '1|42.73|-73.69|Match');
});

on('sqlite', 'a stylesheet adds and compares local numbers, unless it respells them itself', async (t) => {
  const load = async (file: string, rows: string, value: string, source = {}) =>
    t.load(file, { ...(await picking(t, rows, value, source)), force: true });
  const thousands = csv('k;a', 'x;1.200', 'y;1.300');
  expect(await load(thousands, '/Rows', 'sum(Row/a)')).toMatchObject(refusedWithout('decimal', 'ambiguous_number'));
  await load(thousands, '/Rows', 'sum(Row/a)', { decimal: ',' });
  await load(csv('k,a', '007,"$1,200.50"', '008,30'), '/Rows/Row[a > 1000]', 'k');
  await load(csv('k;a', 'x;1.200,5'), '/Rows/Row', "translate(a, ',.', '.') * 2");
  await t.has('SELECT v FROM t', '2500', '007', '2401');
});
