import { parse } from 'node:path';
import { loadTemplate, templateFiles } from '../../config/template/load.js';
import type { Workspace } from '../../config/workspace.js';
import { LadingError } from '../../core/errors.js';
import { listed } from '../../core/wording.js';
import { decompressedName } from '../../sources/input/gzip.js';
import type { Input } from '../../sources/input/input.js';
import type { ImportOptions } from '../options.js';
import { bestMatches, detect } from './detect.js';
import { NEEDS_FILE } from './generated-input.js';
import { resolveSetup, type Setup, templateForTable } from './setup.js';

export interface TemplateChoice {
  setup: Setup;
  /** The template's name, if there is a template. */
  template?: string;
  create: boolean;
}

/** Settles what a run goes by: the template or table that is named, else the template that fits, else a table of the file's name. */
export async function chooseTemplate(
  workspace: Workspace,
  input: Input | undefined,
  options: ImportOptions,
): Promise<TemplateChoice> {
  const { table, create = false } = options;
  if (table) return { setup: resolveSetup(workspace, templateForTable(table, workspace), options), create };

  if (options.template)
    return {
      setup: resolveSetup(workspace, await loadTemplate(workspace, options.template), options),
      template: options.template,
      create,
    };
  if (!input) throw NEEDS_FILE;

  const { matches: fits, errors: obstacles } = await detect(workspace, input, options);
  // One of the templates that could not be tried may be the one that was meant.
  if (obstacles.length > 0)
    throw new LadingError([
      { message: 'The template cannot be detected while one is broken. Mend it, or name one with --template' },
      ...obstacles,
    ]);
  const best = bestMatches(fits);
  if (best.length > 1)
    throw new LadingError(`Several templates fit the file equally: ${listed(best)}. Name one with --template`);
  const [template] = best;
  if (template)
    return {
      setup: resolveSetup(workspace, await loadTemplate(workspace, template), options),
      template,
      create,
    };

  const cause = templateFiles(workspace).length > 0 ? 'No template fits the file' : 'Say where the rows go';
  const refusal = new LadingError(`${cause}: name a template with --template, or a table with --table`);
  if (input.name === 'stdin') throw refusal;
  const setup = resolveSetup(workspace, templateForTable(parse(decompressedName(input.name)).name, workspace), options);
  if (!setup.connection.embedded && !create) throw refusal;
  return { setup, create: true };
}
