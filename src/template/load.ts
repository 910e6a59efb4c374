import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { suggestion } from '../names.js';
import { Stop } from '../problems.js';
import { quoted } from '../wording.js';
import type { Workspace } from '../workspace/workspace.js';
import { type Located, readYaml } from '../workspace/yaml-file.js';
import { type Template, templateSchema } from './schema.js';

const YAML = /\.ya?ml$/i;

export interface LoadedTemplate extends Located<Template> {
  /** Where the paths in it start. */
  folder: string;
}

/** Finds a template by its name in the workspace, or by its path. `shown` is how messages name it. */
export function findTemplate(workspace: Workspace, nameOrPath: string): { path: string; shown: string } {
  const folder = join(workspace.folder, 'templates');
  const files = existsSync(folder) ? readdirSync(folder).filter((file) => YAML.test(file)) : [];
  const isPath = /[\\/]/.test(nameOrPath) || YAML.test(nameOrPath);
  const named = files.find((file) => file === nameOrPath || file.replace(YAML, '') === nameOrPath);
  const [path, shown] =
    isPath && existsSync(nameOrPath)
      ? [resolve(nameOrPath), nameOrPath]
      : named
        ? [join(folder, named), `templates/${named}`]
        : [];
  if (!path || !shown) {
    const names = files.map((file) => file.replace(YAML, ''));
    const remedy = suggestion(nameOrPath, names) || ' Write one as templates/NAME.yaml, or import with --table';
    throw new Stop(`There is no template ${quoted(nameOrPath)}.${remedy}`);
  }
  return { path, shown };
}

export async function loadTemplate(workspace: Workspace, nameOrPath: string): Promise<LoadedTemplate> {
  const { path, shown } = findTemplate(workspace, nameOrPath);
  return { ...(await readYaml(path, shown, templateSchema)), folder: dirname(path) };
}
