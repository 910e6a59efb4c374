import { Workspace } from '../config/workspace.js';
import type { Issue } from '../core/errors.js';
import { redacted } from '../core/secrets.js';
import { checkOptions, type ImportOptions } from '../run/options.js';
import { bestMatches, detect } from '../run/prepare/detect.js';
import { Input } from '../sources/input/input.js';
import { failureOf, type TemplateResult } from './result.js';

export interface DetectResult extends Pick<TemplateResult, 'status' | 'errors'> {
  /** The names of the templates that fit the file, best first. */
  templates: string[];
  /** The one that an import would take. There is none if several fit equally, or if one could not be tried. */
  best?: string;
  warnings: Issue[];
}

/** Tells which templates fit a file, by its headings. It does not reject. */
export async function detectTemplates(
  file: string,
  options: Pick<ImportOptions, 'workspace' | 'to' | 'source' | 'params'> = {},
): Promise<DetectResult> {
  let input: Input | undefined;
  try {
    checkOptions(options);
    const workspace = await Workspace.open(options.workspace);
    input = await Input.open(file);
    const { matches: fits, errors: obstacles } = await detect(workspace, input, options);
    const warnings = redacted(obstacles);
    const [best, rival] = obstacles.length > 0 ? [] : bestMatches(fits);
    return {
      status: 'completed',
      templates: fits.map(({ name }) => name),
      best: rival ? undefined : best,
      errors: [],
      warnings,
    };
  } catch (error) {
    return { ...failureOf(error), templates: [], warnings: [] };
  } finally {
    await input?.close();
  }
}
