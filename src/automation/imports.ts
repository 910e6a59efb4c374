import { readFile } from 'node:fs/promises';
import { findTemplate, templateFiles } from '../config/template/load.js';
import { Workspace } from '../config/workspace.js';
import { redacted } from '../core/secrets.js';
import type { ImportOptions } from '../run/options.js';
import { toLadingError } from '../run/prepare/catalog.js';
import { chooseTemplate } from '../run/prepare/choose-template.js';
import { type ImportResult, type PlanResult, stoppedResult } from '../run/result.js';
import { Run } from '../run/run.js';
import { Input } from '../sources/input/input.js';

/** Whether the options ask for a queue, if they say. */
export const asksForQueue = ({ async, queue }: ImportOptions) => async ?? (queue === undefined ? undefined : true);

/** A glance at the templates' text, which spares most imports from choosing theirs twice. */
async function mayBeAsync({ workspace: path, template, table }: ImportOptions): Promise<boolean> {
  const workspace = await Workspace.open(path);
  const names = table ? [] : template ? [template] : templateFiles(workspace).map(({ name }) => name);
  const texts = await Promise.all(names.map((name) => readFile(findTemplate(workspace, name).path, 'utf8')));
  return texts.some((text) => text.includes('async'));
}

async function isAsync(input: Input | undefined, options: ImportOptions): Promise<boolean> {
  const { setup } = await chooseTemplate(await Workspace.open(options.workspace), input, options);
  return setup.template.value.async === true;
}

/** `importFile`, for a file that may be open already and a run that may have its id. */
export async function importAs(
  id: string | undefined,
  file: string | Input | undefined,
  options: ImportOptions,
): Promise<ImportResult> {
  const asked = asksForQueue(options);
  // Whatever is wrong with the settings, the run says it best.
  if (!(asked ?? (await mayBeAsync(options).catch(() => false))))
    return new Run('import', file, options, { id }).execute();
  let input: Input | undefined;
  try {
    input = typeof file === 'string' ? await Input.open(file, options.signal) : file;
    if (asked ?? (await isAsync(input, options).catch(() => false)))
      return await (await import('./queue/enqueue.js')).enqueue(input, options, { id });
    return await new Run('import', input, options, { id }).execute();
  } catch (error) {
    const { status, issues: problems } = toLadingError(error, undefined);
    return stoppedResult(status, redacted(problems));
  } finally {
    if (input !== file) await input?.close();
  }
}

/**
 * Imports a file, a URL, or standard input for `-`, in one transaction. A template that reads a query or parameters takes none.
 * It does not reject: bad input, a fault and an aborted signal all end in the result's `status` and `errors`.
 */
export function importFile(file: string | undefined, options: ImportOptions = {}): Promise<ImportResult> {
  return importAs(undefined, file, options);
}

/** Tells what `importFile` would do with the same arguments, and writes nothing. */
export function plan(file: string | undefined, options: ImportOptions = {}): Promise<PlanResult> {
  return new Run('plan', file, options).execute() as Promise<PlanResult>;
}
