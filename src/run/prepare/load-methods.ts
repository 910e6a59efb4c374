import { isSameMethod } from '../../config/method-names.js';
import type { LoadedTemplate } from '../../config/template/load.js';
import type { Template } from '../../config/template/schema.js';
import type { Workspace } from '../../config/workspace.js';
import type { Issue } from '../../core/errors.js';
import type { CompiledTemplate } from '../../mapping/compile/compiled-template.js';
import type { Plugins } from '../../methods/plugins/plugins.js';
import type { Target } from '../../targets/target.js';

/** Such a template runs without a connection to its database. */
export const needsNoDatabase = ({ mode, records, method = '', methods, statements }: Template) =>
  mode === 'rows' &&
  records.length === 0 &&
  !methods &&
  !statements &&
  ['Document/Generate', 'Message/Send'].some((name) => isSameMethod(name, method));

async function strayListeners(
  plugins: Plugins,
  { template, records }: CompiledTemplate,
  target: Target,
): Promise<Issue[]> {
  const own = [
    ...template.records.map(({ name, table }) => name ?? table),
    ...records.flatMap(({ table }) => [table.name, table.id]),
  ];
  if (plugins.strayListeners(own).length === 0) return [];
  return plugins.strayListeners([...own, ...(await target.tables()).map(({ name }) => name)]);
}

/** Gives a recipe the methods and listeners that its template calls for. Any other import loads none of them. */
export async function loadMethods(
  recipe: CompiledTemplate,
  loaded: LoadedTemplate,
  workspace: Workspace,
  target: Target,
): Promise<void> {
  const { template, issues: findings, script, mapsFromStaging: remaps } = recipe;
  const refuse = (setting: string, message: string) => findings.errors.push({ ...loaded.locate([setting]), message });
  const hasCalls = Object.values(template.statements ?? {}).some((statement) => typeof statement === 'object');
  const isRows = template.mode === 'rows';
  if (!isRows && !hasCalls) return;
  const { MethodRegistry } = await import('../../methods/registry.js');
  const repertoire = await MethodRegistry.open(loaded, workspace, findings);
  recipe.methods = repertoire;

  if (isRows && (remaps || script.import.some((step) => typeof step !== 'number')))
    refuse(
      'statements',
      'In rows mode each row has its own transaction, so no statement can do the importing or change {Staging}. Use a listener, or bulk mode',
    );
  if (repertoire?.canSave === false && template.records.length > 0) {
    const name = `${template.records[0]?.name ?? template.records[0]?.table}/Save`;
    findings.warnings.push({
      ...loaded.locate(['records']),
      message: `The records are not saved, since "method" takes the place of that. To let a row choose it, list ${name} in "methods"`,
    });
  }
  if (repertoire && isRows && recipe.records.length > 0 && target.capabilities.transactions)
    findings.warnings.push(...(await strayListeners(repertoire.plugins, recipe, target)));
  if (target.capabilities.transactions) return;
  if (hasCalls) refuse('statements', 'A statement needs a database, and the connection is a service. Remove it');
  if (isRows && template.records.length > 0)
    refuse(
      'mode',
      'Rows mode saves each row in a transaction, which a service lacks. Use bulk mode: the service runs its own logic on each record',
    );
}
