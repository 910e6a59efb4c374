// Makes the shop's database afresh, then plans and imports a file that has one bad row.
import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import Database from 'better-sqlite3';

process.chdir(fileURLToPath(new URL('.', import.meta.url)));
rmSync('shop.db', { force: true });
new Database('shop.db').exec(readFileSync('schema.sql', 'utf8')).close();

for (const command of ['plan orders.csv', 'import orders.csv']) {
  console.log(`\n$ lading ${command}`);
  const { status } = spawnSync(process.execPath, ['../../dist/cli/main.js', ...command.split(' ')], {
    stdio: 'inherit',
  });
  // 2 says that the good rows landed and some failed, which is what this file is meant to show.
  if (status !== 2) process.exit(1);
}
console.log(`
The files and the database are in examples/shop. To mend the failed row in the web app, run this and open the link that it prints:

  npx lading serve --workspace examples/shop`);
