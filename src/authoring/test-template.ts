import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { importFile, plan } from '../automation/imports.js';
import { takesNoFile } from '../config/schemas/source.js';
import { loadTemplate } from '../config/template/load.js';
import { Workspace } from '../config/workspace.js';
import { LadingError } from '../core/errors.js';
import { quoted } from '../core/wording.js';
import type { ImportOptions } from '../run/options.js';
import { type ImportResult, type PlanResult, stoppedResult } from '../run/result.js';
import { failureOf } from './result.js';

export interface TestTemplateOptions extends Omit<ImportOptions, 'template' | 'table'> {
  /** Imports the sample, in place of planning it. */
  import?: boolean;
}

export async function samplePathOf(name: string, workspace: string | undefined): Promise<string | undefined> {
  const { value, folder, locate } = await loadTemplate(await Workspace.open(workspace), name);
  if (takesNoFile(value.source)) return undefined;
  const path = value.sample && resolve(folder, value.sample);
  if (path && existsSync(path)) return path;
  const message = value.sample
    ? `There is no sample ${quoted(value.sample)}. Check the path, which starts at the template's folder`
    : 'The template has no sample. Put a file beside it, and name it with "sample: FILE"';
  throw new LadingError(value.sample ? 'unreadable_setting_file' : 'template_incomplete', message, locate(['sample']));
}

/** Plans a template's sample, or imports it. It never throws. */
export async function testTemplate(
  name: string,
  options: TestTemplateOptions = {},
): Promise<ImportResult | PlanResult> {
  const { import: imports, ...settings } = options;
  try {
    const sample = await samplePathOf(name, settings.workspace);
    return await (imports ? importFile : plan)(sample, { ...settings, template: name });
  } catch (error) {
    const { status, errors } = failureOf(error);
    return { ...stoppedResult(status, errors), ...(imports ? {} : { changes: [] }) };
  }
}
