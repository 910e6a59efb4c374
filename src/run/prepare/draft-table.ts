import { compileTemplate } from '../../mapping/compile/compiled-template.js';
import { inferNewTable } from '../../mapping/new-table.js';
import type { Source } from '../../sources/source.js';
import type { Table } from '../../targets/target.js';
import { TargetCatalog } from './catalog.js';
import type { Setup } from './setup.js';

/**
 * Drafts the template's missing table from the file, and puts it in the catalog. Returns it with the template to use,
 * in which a new table needs no key. Returns nothing if no table is missing.
 */
export async function draftIfMissing(
  catalog: TargetCatalog,
  { template, parameters }: Setup,
  open: () => Promise<Source>,
  lock: (table: Table) => Promise<void>,
): Promise<{ table: Table; name: string; template: Setup['template'] } | undefined> {
  const { target } = catalog;
  const isMissing = async (name: string) => 'others' in (await target.describe(name));
  for (const [i, { table: name }] of template.value.records.entries()) {
    if (!(await isMissing(name))) continue;
    const keyed = {
      ...template,
      value: { ...template.value, records: template.value.records.map((record) => ({ key: [], ...record })) },
    };
    const compileWith = (table: Table) => {
      const trial = new TargetCatalog(target);
      trial.known.set(name, table);
      return compileTemplate(keyed, parameters, trial);
    };
    const table = await target.draft(
      await inferNewTable(keyed.value, await open(), template.locate(['records', i]), compileWith),
    );
    // Another import may be making the same table.
    await lock(table);
    if (!(await isMissing(name))) return undefined;
    catalog.known.set(name, table);
    return { table, name, template: keyed };
  }
  return undefined;
}
