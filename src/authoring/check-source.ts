// Finds the mistakes in a template's source that show without a file.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { NEEDS_QUERY } from '../imports/origin.js';
import type { Setup } from '../imports/setup.js';
import { type Findings, Stop } from '../problems.js';
import { fixedColumnsOf } from '../sources/fixed/source.js';
import { sectionsIn } from '../sources/schema-ini/file.js';
import { FILE_SETTINGS, formatOf } from '../sources/settings.js';
import { quoted } from '../wording.js';
import type { Workspace } from '../workspace/workspace.js';

export async function checkSource(workspace: Workspace, { template }: Setup, findings: Findings): Promise<void> {
  const {
    value: { source = {} },
    folder,
    locate,
  } = template;
  const attempt = (name: string, check: () => unknown) => findings.attempt(check, locate(['source', name]));
  for (const name of FILE_SETTINGS) {
    const shown = source[name];
    if (shown === undefined) continue;
    const path = resolve(folder, shown);
    await attempt(name, async () => {
      if (!existsSync(path))
        throw new Stop(`There is no file ${quoted(shown)}. Check the path, which starts at the template's folder`);
      if (name === 'schema') for (const read of (await sectionsIn({ path, shown })).values()) read();
      if (name === 'xslt') await (await import('../sources/xslt/transform.js')).checkStylesheet({ path, shown });
    });
  }
  const format = formatOf(source);
  if (format === 'fixed' && !source.schema) await attempt('columns', () => fixedColumnsOf(source));
  if (source.connection) await attempt('connection', () => workspace.connection(source.connection, folder));
  if (format === 'query' && !source.query) findings.errors.push({ ...locate(['source']), message: NEEDS_QUERY });
}
