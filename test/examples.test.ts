import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { clientFor } from './support/database.js';
import { on, ROOT, Trial } from './support/trial.js';

on('sqlite', 'the commands in the README of examples/formats run every template, and land these rows', async (t) => {
  cpSync(join(ROOT, 'examples/formats'), t.folder, { recursive: true });
  for (const name of ['node_modules', 'package.json']) symlinkSync(join(ROOT, name), join(t.folder, name));
  execFileSync(join(ROOT, 'node_modules/.bin/tsx'), ['setup.ts'], { cwd: t.folder });
  const used: string[] = [];
  for (const [, command = ''] of readFileSync(join(t.folder, 'README.md'), 'utf8').matchAll(/^lading ([^#\n]*)/gm)) {
    const result = JSON.parse((await t.start([...command.trim().split(' '), '--json']).done).stdout);
    expect(result, command).toMatchObject({ status: 'completed', errors: [] });
    used.push(`${result.template}.yaml`);
  }
  expect(used.sort()).toEqual(
    readdirSync(join(t.folder, 'templates'))
      .filter((name) => name.endsWith('.yaml'))
      .sort(),
  );

  const url = `sqlite:${join(t.folder, 'shop.db')}`;
  const shop = new Trial('sqlite', t.folder, url, await clientFor(url));
  t.later(() => shop.client.close());
  await shop.has(
    'SELECT * FROM products',
    'ROPE|Rope, 50 m|82.5|120|2025-03-09|∅',
    'WINCH|Winch|1234.5|3|2025-03-25|withdrawn.json',
    'TAPE|Duct tape|2.4|∅|2025-02-01|∅',
  );
  await shop.has('SELECT * FROM order_lines', '0101|ROPE|2|Hull', '0101|WINCH|1|Hull', '0102|ROPE|5|Leeds');
  await shop.has(
    'SELECT name, email FROM contacts JOIN clients c ON c.id = client_id',
    'Anchor Ltd|ada@example.com',
    'Anchor Ltd|bo@example.com',
  );
  await shop.has('SELECT * FROM regions', 'North|0.3', 'South|7');
});
