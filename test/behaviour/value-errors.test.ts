// The code and the remedy that a bad value gives its row, or its file.
import { expect } from 'vitest';
import { csv, on } from '../support/trial.js';

on('postgres', 'each kind of bad value has its own code, and a remedy where a setting helps', async (t) => {
  await t.sql("CREATE TYPE size AS ENUM ('S', 'L')");
  await t.sql(
    'CREATE TABLE t (id integer PRIMARY KEY, n smallint, code varchar(2), size size, day date, twice integer)',
  );
  const fields = { '*': '*', twice: { formula: '{half} * 2' } };
  const { errors } = await t.load(
    csv(
      'id,n,code,size,day,half',
      '1,ten,,,,',
      '2,99999,,,,',
      '3,1.5,,,,',
      '4,,abc,,,',
      '5,,,XL,,',
      '6,,,,soon,',
      '7,,,,,ten',
      '8,,,,,0.25',
      ',1,,,,',
    ),
    t.template({ records: [{ table: 't', fields }] }),
  );
  expect(errors.map(({ code, remedy }) => [code, remedy?.setting])).toEqual([
    ['invalid_value', undefined],
    ['value_out_of_range', undefined],
    ['value_too_precise', 'round'],
    ['value_too_long', undefined],
    ['value_not_allowed', undefined],
    ['invalid_value', 'dateFormat'],
    ['formula_failed', undefined],
    ['value_too_precise', 'round'],
    ['key_blank', undefined],
  ]);
  for (const { message } of errors) expect(message).not.toContain('--');
});

on('sqlite', 'an ambiguous column stops the file, and suggests the setting that resolves it', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, n numeric, day date)');
  const errorsOf = async (...rows: string[]) => (await t.load(csv(...rows))).errors;
  expect(await errorsOf('id,n', '1,1.234')).toMatchObject([
    { code: 'ambiguous_number', column: 'n', remedy: { setting: 'decimal' } },
  ]);
  expect(await errorsOf('id,day', '1,03/04/2025')).toMatchObject([
    { code: 'ambiguous_date', column: 'day', remedy: { setting: 'dateFormat' } },
  ]);
  expect(await errorsOf('id,n', '1,$5', '2,€5')).toMatchObject([{ code: 'mixed_currencies', column: 'n' }]);
});
