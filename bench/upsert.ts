// One table of twelve columns: against a hand-written upsert, against its own plan, and with a tenth of the rows bad.
import { join } from 'node:path';
import { type Bench, type Contender, command, lading, race, scrambled, script, writeRows } from './harness.js';

export const FIELDS = 'ref,consignee,contact,port,postcode,state,crates,weight,booked,sailed,insured,remark'.split(',');
export const table = (name: string, key: string, rule = '') => `TABLE ${name} (${key}, consignee varchar(80) NOT NULL,
  contact varchar(120), port varchar(60), postcode varchar(10), state varchar(12), crates integer ${rule}, weight decimal(10,2),
  booked date, sailed $DATETIME, insured boolean, remark varchar(200))`;
export const KEY = 'id $ID, ref varchar(20) NOT NULL UNIQUE';
export const DIGEST =
  'SELECT count(*), sum(crates), sum(round(weight * 100)), count(DISTINCT sailed), sum(length(state) + length(remark)) FROM shipments';

const PORTS = ['Rotterdam', 'Gdańsk', 'Valparaíso', 'Busan', 'Durban'];
const REMARKS = ['dry', 'chilled', '"stack, then strap"', '"marked ""top"""', 'keep upright'];

export function shipment(i: number, state: string, crates?: string): string {
  const n = scrambled(i);
  const two = (value: number) => String(value).padStart(2, '0');
  const day = `2026-${two((n % 12) + 1)}-${two(((n >>> 7) % 28) + 1)}`;
  const place = [`Consignee ${n % 997}`, `desk${i}@example.com`, PORTS[n % 5], String(n % 100_000).padStart(5, '0')];
  const load = [
    crates ?? (n % 40) + 1,
    `${(n >>> 9) % 900}.${two(n % 100)}`,
    day,
    `${day} ${two(n % 24)}:${two(n % 60)}:00`,
    n & 1,
  ];
  return [`S${n.toString(36)}`, ...place, state, ...load, REMARKS[(n >>> 13) % 5]].join();
}

function upsertScript({ kind }: Bench, file: string): string {
  const each = (format: (field: string) => string) => FIELDS.slice(1).map(format).join(', ');
  const insert = `INSERT INTO shipments (${FIELDS}) SELECT * FROM incoming`;
  const onConflict = `WHERE true ON CONFLICT (ref) DO UPDATE SET ${each((field) => `${field} = excluded.${field}`)}
    WHERE (${each((field) => `shipments.${field}`)}) IS DISTINCT FROM (${each((field) => `excluded.${field}`)})`;
  const steps = {
    postgres: `\\copy incoming FROM '${file}' CSV HEADER\n${insert} ${onConflict}`,
    sqlite: `.import --csv --skip 1 --schema temp ${file} incoming\n${insert} ${onConflict}`,
    mysql: `LOAD DATA LOCAL INFILE '${file}' INTO TABLE incoming FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES;
      ${insert} ON DUPLICATE KEY UPDATE ${each((field) => `shipments.${field} = VALUES(${field})`)}`,
  };
  return `CREATE TEMPORARY ${table('incoming', 'ref varchar(20)')};\n${steps[kind]};`;
}

const FLAGS = ['--table', 'shipments', '--key', 'ref'];
export const IMPORT = lading(...FLAGS);

export function daysOf({ folder, rows }: Bench) {
  return {
    'first load': writeRows(join(folder, 'day1.csv'), FIELDS.join(), rows, (i) => shipment(i, 'booked')),
    'next day': writeRows(join(folder, 'day2.csv'), FIELDS.join(), rows * 1.01, (i) =>
      shipment(i, i % 25 ? 'booked' : 'sailed'),
    ),
  };
}

export function upsert(bench: Bench): Promise<void> {
  const days = daysOf(bench);
  const contenders = { 'hand-written upsert': script(bench.kind, (file) => upsertScript(bench, file)), lading: IMPORT };
  return race(bench, { schema: `CREATE ${table('shipments', KEY)}`, days, contenders, digest: DIGEST });
}

/** A plan leaves the table as it was, so each day has a race of its own, and no digest. */
export async function plan(bench: Bench): Promise<void> {
  const days = daysOf(bench);
  const planned: Contender = (url, file) => [command('plan', file, '--to', url, '--json', ...FLAGS)];
  const common = {
    schema: `CREATE ${table('shipments', KEY)}`,
    contenders: { import: IMPORT, plan: planned },
    digest: 'SELECT 1',
  };
  await race(bench, { ...common, days: { 'first load': days['first load'] } });
  await race(bench, {
    ...common,
    days: { 'next day': days['next day'] },
    prepare: (url) => IMPORT(url, days['first load']),
  });
}

/** Half of the bad rows fail on their value, and half on a check that only the database has. */
export function badRows(bench: Bench): Promise<void> {
  const { folder, rows } = bench;
  const bad = (i: number) => (i % 20 === 0 ? 'many' : i % 20 === 10 ? '-1' : undefined);
  const clean = writeRows(join(folder, 'clean.csv'), FIELDS.join(), rows, (i) =>
    shipment(i, bad(i) ? 'spare' : 'booked'),
  );
  const spoilt = writeRows(join(folder, 'spoilt.csv'), FIELDS.join(), rows, (i) => shipment(i, 'booked', bad(i)));
  return race(bench, {
    schema: `CREATE ${table('shipments', KEY, 'CHECK (crates > 0)')}`,
    days: { 'first load': clean },
    contenders: { 'clean file': IMPORT, '10% bad rows': (url) => IMPORT(url, spoilt) },
    digest: `${DIGEST} WHERE state = 'booked'`,
  });
}
