import { dirname } from 'node:path';
import type { Workspace } from '../workspace.js';
import type { Located } from '../yaml-file.js';
import { YamlFolder } from '../yaml-folder.js';
import { type Template, templateSchema } from './schema.js';

export const TEMPLATES = new YamlFolder('template', 'Make one with lading template new', {
  setting: 'table',
  purpose: 'To import without a template',
});
export const { folderOf, files: templateFiles, find: findTemplate } = TEMPLATES;

export interface LoadedTemplate extends Located<Template> {
  /** The folder that its paths are relative to. */
  folder: string;
  /** A program made it, so there is no file to load it from again. */
  isInline?: boolean;
}

export async function loadTemplate(workspace: Workspace, nameOrPath: string): Promise<LoadedTemplate> {
  const { path, shown } = findTemplate(workspace, nameOrPath);
  const { readYaml } = await import('../yaml-file.js');
  return { ...(await readYaml(path, shown, templateSchema)), folder: dirname(path) };
}
