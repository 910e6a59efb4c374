// npm run build && npx tsx bench/services.ts [SERVICE...] [--rows 1000000] [--read-first]
// Imports a file of 12 columns into the fake of each service, and gives the command's calls and peak memory.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs, promisify } from 'node:util';
import { FakeMarketo } from '../test/fakes/marketo.js';
import { FakeQuickbase } from '../test/fakes/quickbase.js';
import { FakeSalesforce } from '../test/fakes/salesforce.js';
import { scrambled, writeRows } from './harness.js';

const COMMAND = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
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

const { values, positionals } = parseArgs({
  options: { rows: { type: 'string' }, 'read-first': { type: 'boolean' } },
  allowPositionals: true,
});
const rows = Number(values.rows ?? 1_000_000);
const folder = mkdtempSync(join(tmpdir(), 'lading-bench-'));
const figures: Record<string, object> = {};
try {
  const file = writeRows(join(folder, 'parts.csv'), HEADER.join(), rows, rowOf);
  for (const [name, make] of Object.entries(SERVICES)) {
    if (positionals.length > 0 && !positionals.includes(name)) continue;
    const { fake, table } = make();
    await fake.start();
    // The fake forgets each batch as the next comes, or it would need far more memory than what it measures.
    fake.onCall = ({ body }) => void (body.length > 100_000 && table.remove({}));
    const template = { records: [{ table: table.name, key: ['SKU'], readFirst: values['read-first'] }] };
    writeFileSync(join(folder, 'lading.yaml'), JSON.stringify({ connections: { main: fake.connection } }));
    writeFileSync(join(folder, 'parts.yaml'), JSON.stringify(template));
    const argv = [
      '-f',
      '%M %U',
      '-o',
      'peak',
      process.execPath,
      COMMAND,
      'import',
      file,
      '--template',
      './parts.yaml',
      '--json',
    ];
    const { stdout } = await promisify(execFile)('/usr/bin/time', argv, { cwd: folder }).finally(() => fake.stop());
    if (JSON.parse(stdout).rows.imported !== rows || fake.breaches.length > 0)
      throw new Error(`${stdout}${fake.breaches}`);
    const [kilobytes = 0, seconds] = readFileSync(join(folder, 'peak'), 'utf8').split(' ').map(Number);
    figures[name] = { calls: fake.calls.length, 'peak MB': Math.round(kilobytes / 1024), 'CPU seconds': seconds };
  }
  console.table(figures);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
