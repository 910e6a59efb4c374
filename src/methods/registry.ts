// What a template may call: its methods, its statements that are methods, and the workspace's listeners.

import { isSameMethod } from '../config/method-names.js';
import type { Path } from '../config/schema-issues.js';
import type { LoadedTemplate } from '../config/template/load.js';
import type { Template } from '../config/template/schema.js';
import type { Workspace } from '../config/workspace.js';
import { type IssueCollector, LadingError } from '../core/errors.js';
import type { Script } from '../targets/target.js';
import { builtInNamed, openMethod, type Settings, settingsFor } from './catalog.js';
import type { Method } from './method.js';
import { Plugins } from './plugins/plugins.js';

/** These methods cannot be statements: they have their own transactions, which would block the import's. */
const NO_STATEMENTS = ['Score/Calculate', 'Task/Create', 'Workflow/Start'];

/** Whether a name such as `contacts/Save` stands for saving the template's records. */
export const isSave = (name: string, { records }: Template) =>
  records.some((record) =>
    [record.name ?? record.table, record.table].some((each) => isSameMethod(`${each}/Save`, name)),
  );

export class MethodRegistry {
  /** Whether a row can save the records. */
  canSave = true;
  /** What a row does unless it chooses. Without one, it saves the records. */
  defaultMethod: Method | undefined;
  /** Those that a row can choose. */
  readonly listed: Method[] = [];
  readonly statements = new Map<keyof Script, Method>();

  private constructor(readonly plugins: Plugins) {}

  /** Adds every error to `issues`. It opens no connection. */
  static async open(
    { value, folder, locate }: LoadedTemplate,
    workspace: Workspace,
    issues: IssueCollector,
  ): Promise<MethodRegistry | undefined> {
    const plugins = await issues.attempt(() => Plugins.load(workspace));
    if (!plugins) return undefined;
    const registry = new MethodRegistry(plugins);
    const { method, methods = [], statements = {} } = value;
    const sharers = [
      ...(method ? [method] : []),
      ...[...methods, ...Object.values(statements).filter((each) => typeof each === 'object')].flatMap((each) =>
        typeof each === 'string' ? each : each.with ? [] : each.method,
      ),
    ];
    const open = (name: string, own: Settings | undefined, path: Path) =>
      issues.attempt(async () => {
        const base = own ? [...path, 'with'] : ['with'];
        const origin = { workspace, folder, locate: (setting?: string) => locate(setting ? [...base, setting] : base) };
        return openMethod(
          name,
          own ?? (await settingsFor(value.with ?? {}, name, sharers)),
          plugins,
          origin,
          locate(path),
        );
      }, locate(path));

    if (method && !isSave(method, value)) {
      registry.defaultMethod = await open(method, undefined, ['method']);
      registry.canSave = false;
    }
    for (const [i, each] of methods.entries()) {
      const { method: name, with: own } = typeof each === 'string' ? { method: each, with: undefined } : each;
      registry.canSave ||= isSave(name, value);
      if (isSave(name, value) || (method && !own && isSameMethod(name, method))) continue;
      const opened = await open(name, own, ['methods', i]);
      if (opened && registry.rowMethods.some((other) => other.name === opened.name))
        issues.errors.push({
          ...locate(['methods', i]),
          code: 'invalid_setting',
          message: `${opened.name} is given twice. Keep one`,
        });
      if (opened) registry.listed.push(opened);
    }
    for (const role of ['validate', 'preview', 'import', 'results'] as const) {
      const statement = statements[role];
      if (typeof statement !== 'object') continue;
      const name = builtInNamed(statement.method);
      const path = ['statements', role];
      const opened = await issues.attempt(() => {
        if (name && (role === 'validate' || role === 'preview' || NO_STATEMENTS.includes(name)))
          throw new LadingError(
            'invalid_setting',
            `${name} cannot be the ${role} statement. To run it for each row, use "mode: rows" and "method"`,
          );
        return open(statement.method, statement.with, path);
      }, locate(path));
      if (opened) registry.statements.set(role, opened);
    }
    return registry;
  }

  get rowMethods(): Method[] {
    return [...(this.defaultMethod ? [this.defaultMethod] : []), ...this.listed];
  }

  close(): void {
    for (const method of [...this.rowMethods, ...this.statements.values()]) method.close?.();
  }
}
