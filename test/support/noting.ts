import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { configure } from './serving.js';
import type { Trial } from './trial.js';

/** The method notes its row and its process, fails on 13 until there is a file `lucky`, and waits for a file that its row names. */
const PLUGIN = `import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
const at = (name) => new URL(name, import.meta.url);
export default (lading) => lading.method('Row/Note', async ({ n, after }, { signal }) => {
  if (n === '13' && !existsSync(at('lucky'))) throw new Error('unlucky');
  appendFileSync(at('notes'), n + ' ' + process.pid + '\\n');
  while (after && !existsSync(at(after))) await sleep(20, undefined, { signal });
});`;

export function noting(t: Trial, settings: object, workspace: object = {}) {
  t.file('plugin.mjs', PLUGIN);
  configure(t, { plugins: [join(t.folder, 'plugin.mjs')], ...workspace });
  t.template({ mode: 'rows', allow: ['invoke'], method: 'Row/Note', async: true, ...settings });
  const path = join(t.folder, 'notes');
  const notes = () =>
    (existsSync(path) ? readFileSync(path, 'utf8') : '')
      .split('\n')
      .filter(Boolean)
      .map((line) => line.split(' '));
  return {
    notes,
    numbers: () =>
      notes()
        .map(([n]) => Number(n))
        .sort((a, b) => a - b),
  };
}
