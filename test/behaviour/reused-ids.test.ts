// A URN must not lead to another record that has been given the id of its own.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ALL, counts, csv, on, ROOT, said, type Trial } from '../support/trial.js';

const PEOPLE = 'SELECT name, iban FROM t ORDER BY id';
const file = (...rows: string[]) => csv('No,name,iban,city', ...rows);
const ADA = file('1,Ada,ADA-1,Leeds');
const DOUBT = [{ line: 2, ...said(/URN "acme-1".*reused id.*lading_subscriptions/) }];

async function replaceAdaByBo(t: Trial): Promise<void> {
  await t.sql({ sqlite: 'DELETE FROM t', postgres: 'TRUNCATE t RESTART IDENTITY', mysql: 'TRUNCATE t' });
  await t.sql(`INSERT INTO t (name, iban, city) VALUES ('Bo', 'BO-1', '${t.kind === 'sqlite' ? 'Leeds' : 'York'}')`);
}

for (const mode of ['bulk', 'rows']) {
  const start = async (t: Trial, more = {}, id = '$ID') => {
    await t.sql(`CREATE TABLE t (id ${id}, name varchar(9), iban varchar(9), city varchar(9), visits integer,
      status varchar(9) DEFAULT 'new', code varchar(9) UNIQUE)`);
    const options = t.template({ mode, records: [{ table: 't', urn: 'acme-{No}', ...more }] });
    await t.load(ADA, options);
    return options;
  };

  on(ALL, `a reused id fails the row until the URN is forgotten, in ${mode} mode`, async (t) => {
    const options = await start(t);
    await replaceAdaByBo(t);
    expect((await t.load(ADA, options)).errors).toMatchObject(DOUBT);
    const second = await t.load(file('1,Ada,ADA-1,Leeds', '2,Cy,CY-1,Hull'), options);
    expect(second.errors).toMatchObject(DOUBT);
    await t.sql("DELETE FROM lading_subscriptions WHERE urn = 'acme-1'");
    expect((await t.retry(second)).records).toEqual({ t: counts(1) });
    expect((await t.load(ADA, options)).records).toEqual({ t: counts(0, 0, 1) });
    await t.has(PEOPLE, 'Bo|BO-1', 'Cy|CY-1', 'Ada|ADA-1');
  });

  on(ALL, `the new record's own URN finds it by its key, and the old URN still fails, in ${mode} mode`, async (t) => {
    const options = await start(t, { key: ['iban'] });
    await replaceAdaByBo(t);
    for (const records of [counts(0, 1), counts(0, 0, 1)]) {
      const result = await t.load(file('1,Ada,ADA-1,Leeds', '2,Bob,BO-1,'), options);
      expect(result).toMatchObject({ errors: DOUBT, records: { t: records } });
    }
    await t.has(PEOPLE, 'Bob|BO-1');
  });

  on(ALL, `edits by the application, imports and undos leave the record known, in ${mode} mode`, async (t) => {
    const options = await start(t);
    const updates = async (text: string) => {
      const result = await t.load(text, options);
      expect(result).toMatchObject({ errors: [], records: { t: counts(0, 1) } });
      return result;
    };
    for (const edit of ["name = 'Ada L'", "iban = 'ADA-2', visits = 3, status = 'old'"]) {
      await t.sql(`UPDATE t SET ${edit}`);
      await updates(ADA);
    }
    await updates(file('1,Eve,EVE-1,Hull'));
    await t.undo(await updates(file('1,Ida,IDA-1,Bath')));
    await t.sql("UPDATE t SET code = 'c1'");
    await updates(ADA);
    await t.sql("UPDATE t SET name = 'x', iban = 'y', city = 'z'");
    await updates(ADA);
    await t.has(PEOPLE, 'Ada|ADA-1');
  });

  on(ALL, `a subscription with no hashes works, and gets them, in ${mode} mode`, async (t) => {
    const options = await start(t);
    await t.sql("DROP TABLE lading_record_hashes; UPDATE t SET name = 'x', iban = 'y', city = 'z'");
    expect((await t.load(file('1,x,y,z'), options)).records).toEqual({ t: counts(0, 0, 1) });
    await replaceAdaByBo(t);
    expect((await t.load(ADA, options)).errors).toMatchObject(DOUBT);
  });

  on(
    'sqlite',
    `a subscription of the first release finds its record, and is then protected, in ${mode} mode`,
    async (t) => {
      await t.sql(readFileSync(join(ROOT, 'test/fixtures/release-1/subscriptions.sql'), 'utf8'));
      const options = t.template({ mode, records: [{ table: 't', urn: 'acme-{No}' }] });
      expect((await t.load(file('1,Ada L,ADA-2,'), options)).records).toEqual({ t: counts(0, 1) });
      await replaceAdaByBo(t);
      expect((await t.load(ADA, options)).errors).toMatchObject(DOUBT);
    },
  );

  on('sqlite', `a value that the records shared does not make a new one the same, in ${mode} mode`, async (t) => {
    const options = await start(t);
    await t.sql('UPDATE t SET iban = NULL');
    await t.load(file('1,Ada,,Leeds', '2,Cy,,Leeds'), options);
    await replaceAdaByBo(t);
    expect((await t.load(ADA, options)).errors).toMatchObject(DOUBT);
  });

  on('sqlite', `an AUTOINCREMENT record can be edited freely, in ${mode} mode`, async (t) => {
    const options = await start(t, {}, 'INTEGER PRIMARY KEY AUTOINCREMENT');
    await t.sql("UPDATE t SET name = 'x', iban = 'y'");
    expect((await t.load(ADA, options)).records).toEqual({ t: counts(0, 1) });
  });
}
