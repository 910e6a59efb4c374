import { type Lading, type RowOutcome, showRun } from '../../src/index.js';
import type { Trial } from '../support/trial.js';

const shelf = globalThis as { plugins?: Map<string, (lading: Lading) => void> };

export function settings(
  t: Trial,
  { connections = {}, ...rest }: { connections?: object; [setting: string]: unknown },
): void {
  t.file('lading.yaml', JSON.stringify({ connections: { main: t.url, ...connections }, ...rest }));
}

/** Gives the workspace a plugin that is a function of the test's own. */
export function plugin(t: Trial, body: (lading: Lading) => void): void {
  shelf.plugins ??= new Map();
  shelf.plugins.set(t.folder, body);
  t.file('plugin.mjs', `export default (lading) => globalThis.plugins.get(${JSON.stringify(t.folder)})(lading);`);
  settings(t, { plugins: ['./plugin.mjs'] });
}

export const calling = (method: string, given?: object) => ({ mode: 'rows', allow: ['invoke'], method, with: given });

export async function outcomesOf(t: Trial, { run }: { run: string }): Promise<RowOutcome[]> {
  const shown = await showRun(run, { workspace: t.folder, rows: true });
  const all: RowOutcome[] = [];
  for await (const outcome of ('outcomes' in shown && shown.outcomes) || []) all.push(outcome);
  return all;
}
