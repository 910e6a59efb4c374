import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { suggestion } from '../names.js';
import { Stop } from '../problems.js';
import { quoted } from '../wording.js';
import type { Workspace } from '../workspace/workspace.js';
import { type Located, readYaml } from '../workspace/yaml-file.js';
import { type Template, templateSchema } from './schema.js';

export const YAML = /\.ya?ml$/i;

export interface LoadedTemplate extends Located<Template> {
  /** Where the paths in it start. */
  folder: string;
  /** It was made by a program, and has no file to be found in again. */
  isInline?: boolean;
}

export const folderOf = (workspace: Workspace) => join(workspace.folder, 'templates');

export function templateFiles(workspace: Workspace): { name: string; file: string }[] {
  const folder = folderOf(workspace);
  const files = existsSync(folder) ? readdirSync(folder).filter((file) => YAML.test(file)) : [];
  return files.sort().map((file) => ({ name: file.replace(YAML, ''), file }));
}

/** Finds a template by its name in the workspace, or by its path. `shown` is how messages name it. */
export function findTemplate(workspace: Workspace, nameOrPath: string): { path: string; shown: string } {
  if ((/[\\/]/.test(nameOrPath) || YAML.test(nameOrPath)) && existsSync(nameOrPath))
    return { path: resolve(nameOrPath), shown: nameOrPath };
  const files = templateFiles(workspace);
  const named = files.find(({ name, file }) => name === nameOrPath || file === nameOrPath);
  if (named) return { path: join(folderOf(workspace), named.file), shown: `templates/${named.file}` };
  const remedy =
    suggestion(
      nameOrPath,
      files.map(({ name }) => name),
    ) || ' Make one with lading template new, or import with --table';
  throw new Stop(`There is no template ${quoted(nameOrPath)}.${remedy}`);
}

export async function loadTemplate(workspace: Workspace, nameOrPath: string): Promise<LoadedTemplate> {
  const { path, shown } = findTemplate(workspace, nameOrPath);
  return { ...(await readYaml(path, shown, templateSchema)), folder: dirname(path) };
}
