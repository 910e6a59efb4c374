// Imports a file of 12 columns into the fake of each service, and gives the command's calls and peak memory.
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { FakeMarketo } from '../test/fakes/marketo.js';
import { FakeQuickbase } from '../test/fakes/quickbase.js';
import { FakeSalesforce } from '../test/fakes/salesforce.js';
import { type Bench, command, scrambled, writeRows } from './harness.js';

const TEXTS = ['Name', 'Mail', 'Street', 'City', 'Zip', 'Note'];
const HEADER = ['SKU', ...TEXTS, 'Qty', 'Price', 'Cost', 'Made', 'Active'];

const fieldsOf = (text: string, number: string, boolean: string) => ({
  ...Object.fromEntries(TEXTS.map((name) => [name, text])),
  ...{ Qty: number, Price: 'currency', Cost: 'currency', Made: 'date', Active: boolean },
});

const SERVICES = {
  quickbase() {
    const fake = new FakeQuickbase();
    return {
      fake,
      table: fake.table('bq1parts', {
        SKU: { type: 'text', unique: true },
        ...fieldsOf('text', 'numeric', 'checkbox'),
      }),
    };
  },
  salesforce() {
    const fake = new FakeSalesforce();
    return {
      fake,
      table: fake.object('Part__c', {
        SKU: { type: 'string', externalId: true },
        ...fieldsOf('string', 'int', 'boolean'),
      }),
    };
  },
  marketo() {
    const fake = new FakeMarketo();
    return {
      fake,
      table: fake.table('leads', {
        SKU: { type: 'string', searchable: true },
        ...fieldsOf('string', 'integer', 'boolean'),
      }),
    };
  },
};

function rowOf(i: number): string {
  const n = scrambled(i);
  const texts = [
    `Part ${n}`,
    `p${i}@example.com`,
    `${n % 999} Long Street`,
    `City ${n % 500}`,
    n % 100_000,
    'Packed by hand',
  ];
  const made = `2025-0${1 + (n % 9)}-1${n % 10}`;
  return [`SKU-${n}`, ...texts, n % 1000, ((n % 99_999) / 100).toFixed(2), (n % 500) / 4, made, n % 2].join();
}

export async function services({ folder, rows }: Bench): Promise<void> {
  const file = writeRows(join(folder, 'parts.csv'), HEADER.join(), rows, rowOf);
  const figures: Record<string, object> = {};
  for (const [name, make] of Object.entries(SERVICES)) {
    const { fake, table } = make();
    await fake.start();
    // The fake forgets each batch as the next comes, or it would need far more memory than what it measures.
    fake.onCall = ({ body }) => void (body.length > 100_000 && table.remove({}));
    writeFileSync(join(folder, 'lading.yaml'), JSON.stringify({ connections: { main: fake.connection } }));
    const argv = [
      '-f',
      '%M %U',
      '-o',
      'peak',
      ...command('import', file, '--table', table.name, '--key', 'SKU', '--json'),
    ];
    const { stdout } = await promisify(execFile)('/usr/bin/time', argv, { cwd: folder }).finally(() => fake.stop());
    if (JSON.parse(stdout).rows.imported !== rows || fake.breaches.length > 0)
      throw new Error(`${stdout}${fake.breaches}`);
    const [kilobytes = 0, seconds] = readFileSync(join(folder, 'peak'), 'utf8').split(' ').map(Number);
    figures[name] = { calls: fake.calls.length, 'peak MB': Math.round(kilobytes / 1024), 'CPU seconds': seconds };
  }
  console.table(figures);
}
