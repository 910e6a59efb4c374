// Makes the examples' databases anew.
import { readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import Sqlite from 'better-sqlite3';

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));

rmSync(here('.lading'), { recursive: true, force: true });
for (const name of ['shop', 'legacy']) {
  rmSync(here(`${name}.db`), { force: true });
  new Sqlite(here(`${name}.db`)).exec(readFileSync(here(`${name}.sql`), 'utf8')).close();
}
