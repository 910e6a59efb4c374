import { join } from 'node:path';
import { folderOf, loadTemplate, templateFiles } from '../config/template/load.js';
import { Workspace } from '../config/workspace.js';
import type { Issue } from '../core/errors.js';
import { outlineOf } from './outline.js';
import { failureOf, type TemplateResult, type WorkspaceOptions } from './result.js';

export interface TemplateSummary {
  name: string;
  label: string | null;
  description: string | null;
  tables: string[];
  /** The mistakes that keep the template from being used. */
  errors: Issue[];
}

export interface TemplateList extends Pick<TemplateResult, 'status' | 'errors'> {
  templates: TemplateSummary[];
}

async function summaryOf(workspace: Workspace, name: string, file: string): Promise<TemplateSummary> {
  const path = join(folderOf(workspace), file);
  const shown = `templates/${file}`;
  const outline = await outlineOf(path, shown).catch(() => undefined);
  const errors = await loadTemplate(workspace, path).then(
    () => [],
    (error) => failureOf(error).errors.map((each) => (each.file === path ? { ...each, file: shown } : each)),
  );
  const tables = [...new Set(outline?.records.flatMap(({ table }) => table ?? []))];
  return { name, label: outline?.label ?? null, description: outline?.description ?? null, tables, errors };
}

/** Lists the workspace's templates by name, including broken ones. It never throws. */
export async function listTemplates(options: WorkspaceOptions = {}): Promise<TemplateList> {
  try {
    const workspace = await Workspace.open(options.workspace);
    const templates: TemplateSummary[] = [];
    for (const { name, file } of templateFiles(workspace)) templates.push(await summaryOf(workspace, name, file));
    return { status: 'completed', templates, errors: [] };
  } catch (error) {
    return { ...failureOf(error), templates: [] };
  }
}
