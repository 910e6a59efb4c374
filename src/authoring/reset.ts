import { readFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { parse } from 'yaml';
import { findTemplate } from '../config/template/load.js';
import { Workspace } from '../config/workspace.js';
import { LadingError } from '../core/errors.js';
import { replaceTemplate } from './folder.js';
import { outlineOf } from './outline.js';
import { removeSetting } from './remove-setting.js';
import { completed, failed, type TemplateResult, type WorkspaceOptions } from './result.js';

/** Whether the two texts have the same settings, apart from those that a reset deletes. */
function keepsOtherSettings(before: string, after: string): boolean {
  const read = (text: string) => parse(text, { logLevel: 'error' }) ?? {};
  try {
    const { source: _, ...wanted } = read(before);
    if (Array.isArray(wanted.records)) for (const record of wanted.records) delete record?.fields;
    return isDeepStrictEqual(read(after), wanted);
  } catch {
    return false;
  }
}

/** Deletes a template's `source` and each record's `fields`, and leaves the rest as it is written. It never throws. */
export async function resetTemplate(name: string, options: WorkspaceOptions = {}): Promise<TemplateResult> {
  try {
    const { path, shown } = findTemplate(await Workspace.open(options.workspace), name);
    const { records } = await outlineOf(path, shown);
    const before = await readFile(path, 'utf8');
    let text = removeSetting(before, [], 'source');
    for (const i of records.keys()) text = removeSetting(text, ['records', i], 'fields');
    if (!keepsOtherSettings(before, text)) {
      const message =
        'Deleting "source" and "fields" would change other settings, as when they hold an anchor. Delete them by hand';
      throw new LadingError('unsupported', message, { file: shown });
    }
    await replaceTemplate(path, shown, text);
    return completed([shown]);
  } catch (error) {
    return failed(error);
  }
}
