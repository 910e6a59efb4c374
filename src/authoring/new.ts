import { isAbsolute, relative, sep } from 'node:path';
import { FILE_SETTINGS } from '../config/schemas/source.js';
import { folderOf } from '../config/template/load.js';
import { type Connection, Workspace } from '../config/workspace.js';
import { LadingError } from '../core/errors.js';
import { suggestion } from '../core/names.js';
import { quoted } from '../core/wording.js';
import { findField } from '../mapping/compile/records.js';
import { checkOptions, type ImportOptions } from '../run/options.js';
import { resolveSourcePaths } from '../run/prepare/setup.js';
import { Input } from '../sources/input/input.js';
import { connect } from '../targets/connect.js';
import type { Table, Target } from '../targets/target.js';
import { draftOf, draftWarnings } from './draft/draft.js';
import { renderTemplate } from './draft/render.js';
import { readSample } from './draft/sample.js';
import { fieldNamesOf } from './editor/sample-session.js';
import { addTemplate, checkNewName, sampleName } from './folder.js';
import { completed, failed, type TemplateResult } from './result.js';

const LOCK_TIMEOUT = 30_000;
/** A server's URL with no place for a secret, or for a path that would start elsewhere in a template. */
const BARE_URL = /^\w+:\/\/(?:[\w.-]+@)?[\w.-]+(?::\d+)?\/[\w.-]*(?:\?sslmode=[\w-]+)?$/;
const URL_LEFT_OUT =
  'The URL is not written, as it may hold a password. Put it in lading.yaml and set "connection" to its name, or give --to each time';

export interface NewTemplateOptions
  extends Pick<ImportOptions, 'workspace' | 'table' | 'key' | 'append' | 'to' | 'create' | 'source'> {
  /** A file like those that will be imported, or `-` for standard input. */
  sample: string;
}

export interface NewTemplateResult extends TemplateResult {
  /** The links that were made. Each column that has none is in `warnings`. */
  links: { field: string; column: string }[];
  /** Empty to append, and null if it is left to choose. */
  key: string[] | null;
}

/** A service upserts only by some fields. */
function validateKey(target: Target, table: Table, names: string[]): void {
  if (!target.unsupportedSettings) return;
  const key = [...new Set(names.map((name) => findField(name, table.fields, table.name, {})))];
  const [obstacle] = target.unsupportedSettings({ table, key, lookups: [], where: false, bulk: false });
  if (obstacle) throw new LadingError(obstacle.message);
}

async function describeTable({ url, folder, embedded }: Connection, name: string, create: boolean, key?: string[]) {
  const target = await connect(url, { folder, intent: 'plan', create: create || embedded, lockTimeout: LOCK_TIMEOUT });
  let found: Table | { others: string[] };
  try {
    found = await target.describe(name);
    if (key && !('others' in found)) validateKey(target, found, key);
  } catch (error) {
    throw error instanceof LadingError ? error : target.translateError(error);
  } finally {
    await Promise.allSettled([target.close()]);
  }
  if (!('others' in found)) return found;
  const { makesTables } = target.capabilities;
  if (create && makesTables) return undefined;
  throw new LadingError(
    `There is no table ${quoted(name)}.${suggestion(name, found.others)} Name one with --table${makesTables ? ', or add --create for a table that the import will make' : ''}`,
  );
}

/** How a template in `folder` says what `--to` said; null if it must not. */
function connectionFor(to: string | undefined, folder: string): string | null | undefined {
  if (!to?.includes(':')) return to;
  const file = /^sqlite:(?:\/\/)?(.+)$/is.exec(to)?.[1];
  if (file === undefined) return BARE_URL.test(to) ? to : null;
  return isAbsolute(file) ? to : `sqlite:${relative(folder, file).replaceAll(sep, '/')}`;
}

/** Writes `templates/NAME.yaml` for a sample and a table, and stores the sample beside it. It does not reject. */
export async function newTemplate(name: string, options: NewTemplateOptions): Promise<NewTemplateResult> {
  let input: Input | undefined;
  try {
    const { sample: file, ...settings } = options;
    checkOptions(settings);
    if (!file) throw new LadingError('Name a file like those that will be imported with --sample');
    const { table = name, to, create = false, source = {} } = settings;
    const workspace = await Workspace.open(settings.workspace);
    checkNewName(workspace, name);
    input = await Input.open(file);
    const found = await describeTable(
      workspace.connection(to, '.'),
      table,
      create,
      settings.append ? [] : settings.key,
    );
    const sample = await readSample(input, resolveSourcePaths(source), found ? fieldNamesOf(found) : []);
    const { layout } = sample;
    for (const path of FILE_SETTINGS) layout[path] &&= relative(folderOf(workspace), layout[path]).replaceAll(sep, '/');
    const draft = draftOf(sample, table, found, settings.append ? [] : settings.key);

    const stored = sampleName(name, input.name);
    const connection = connectionFor(to, folderOf(workspace));
    const text = renderTemplate(draft, { sample: stored, connection });
    const files = await addTemplate(workspace, name, text, { file: stored, input });
    return {
      ...completed(files, [...draftWarnings(draft), ...(connection === null ? [{ message: URL_LEFT_OUT }] : [])]),
      links: draft.links.map(({ field, column }) => ({ field: field.name, column: column.heading })),
      key: draft.key ?? null,
    };
  } catch (error) {
    return { ...failed(error), links: [], key: null };
  } finally {
    await Promise.allSettled([input?.close()]);
  }
}
