import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { csv, on, ROOT } from './support/trial.js';

const PROGRAM = `import { importFile, type Status } from 'lading';
const status: Status = (await importFile('people.csv', { key: ['email'] })).status;
// @ts-expect-error: the types are real, and not any
await importFile('people.csv', { limit: 'all' });
console.log(status);
`;

const STYLESHEET = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/"><xsl:copy-of select="."/></xsl:template>
</xsl:stylesheet>`;

on('sqlite', "the package's files, with only its declared dependencies, import, serve and have types", async (t) => {
  const run = (program: string, ...words: string[]) =>
    execFileSync(program, words, { cwd: t.folder, encoding: 'utf8' });
  const home = join(t.folder, 'node_modules/lading');
  const { bin, dependencies, files } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  // Packing would build again, under the other tests' feet. This copies what it would take.
  for (const name of ['package.json', ...files]) cpSync(join(ROOT, name), join(home, name), { recursive: true });
  for (const name of [...Object.keys(dependencies), '@types/node']) {
    const link = join(t.folder, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), link);
  }
  const command = join(home, bin.lading);
  t.file('people.csv', csv('email,name', 'ada@example.com,Ada'));
  expect(run(process.execPath, command, 'import', 'people.csv', '--key', 'email')).toContain('Imported 1 row');

  t.file('program.mts', PROGRAM);
  run(join(ROOT, 'node_modules/.bin/tsc'), 'program.mts', '--strict', '--module', 'nodenext', '--types', 'node');
  expect(run(process.execPath, 'program.mjs')).toBe('completed\n');

  // Saxon is optional, so it is not among the dependencies.
  t.file('copy.xsl', STYLESHEET);
  t.file('templates/copied.yaml', 'source: {xslt: ../copy.xsl}\nrecords: [{table: people, key: [email]}]\n');
  const importCopied = ['import', 'people.csv', '--template', 'copied'];
  // The test runner's NODE_PATH would lead to the Saxon that the other tests use.
  const options = { cwd: t.folder, encoding: 'utf8', env: { ...process.env, NODE_PATH: '' } } as const;
  const resultOf = (words: string[]) =>
    JSON.parse(spawnSync(process.execPath, [command, ...words, '--json'], options).stdout);
  const missing = { code: 'dependency_missing', message: expect.stringContaining('npm install saxon-js@2.7') };
  expect(resultOf(importCopied)).toMatchObject({ status: 'error', errors: [missing] });
  expect(resultOf(['check'])).toMatchObject({ errors: [missing] });
  symlinkSync(join(ROOT, 'node_modules/saxon-js'), join(t.folder, 'node_modules/saxon-js'));
  expect(resultOf(importCopied)).toMatchObject({ status: 'completed', rows: { read: 1 } });

  const server = spawn(process.execPath, [command, 'serve', '--port', '0', '--json'], { cwd: t.folder });
  t.later(() => server.kill() && once(server, 'exit'));
  const { url } = JSON.parse(String(await once(server.stdout, 'data')));
  const page = await fetch(url);
  expect(page.headers.get('content-security-policy')).toContain("script-src 'self'");
  const script = await fetch(url + /src="(.*?)"/.exec(await page.text())?.[1]);
  expect([script.status, script.headers.get('content-type')]).toEqual([200, expect.stringContaining('javascript')]);
  expect((await fetch(`${url}/assets/..%2f..%2f..%2fpackage.json`)).ok).toBe(false);
});
