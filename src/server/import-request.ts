// What an upload is to the template that it is sent to: a file, or parameters.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cellOf, parseData } from '../automation/pipelines/data.js';
import { formatOf, type SourceSettings, takesNoFile } from '../config/schemas/source.js';
import { quoted } from '../core/wording.js';
import type { ImportOptions } from '../run/options.js';
import { shownText, TypedValue } from '../values/typed.js';
import { type Client, requireRole } from './auth/authenticator.js';
import type { Form, Upload } from './http/bodies.js';
import { HttpError } from './http/errors.js';
import { forbidSourceSettings } from './options.js';

const MAX_JSON_BYTES = 2 ** 20;

export interface ImportRequest {
  file?: string;
  options: ImportOptions;
}

const isUnnamedJson = (file: Upload['file']) => file?.isUnnamed && file.path.endsWith('.json');

/** A form or JSON with no name, as against a file. */
export const isSubmission = ({ file, form }: Upload) => (file ? isUnnamedJson(file) === true : form.size > 0);

async function formIn({ path, size }: NonNullable<Upload['file']>, decimal: string | undefined): Promise<Form> {
  const data = size > MAX_JSON_BYTES ? undefined : parseData(await readFile(path, 'utf8'), 'The body');
  if (!(data instanceof Map))
    throw new HttpError(400, 'The template takes parameters. Send one JSON object of up to 1MB');
  // A parameter is text, in which 1.234 would be read as over a thousand.
  for (const [name, value] of decimal === ',' ? data : [])
    if (value instanceof TypedValue && value.kind === 'number' && value.text.includes('.'))
      throw new HttpError(
        400,
        `Numbers are read with a decimal comma here. Send ${quoted(name)} as text with one, or add decimal=.`,
      );
  return new Map([...data].map(([name, value]) => [name, shownText(cellOf(value))]));
}

function withParams(options: ImportOptions, form: Form): ImportOptions {
  // In a parameter, {Name} would stand for a column. What people type in a form is only text.
  const params = Object.fromEntries([...form].map(([name, value]) => [name, value.replaceAll('{', '{{')]));
  forbidSourceSettings(params);
  return { ...options, params: { ...options.params, ...params } };
}

/** `source` is the template's, if one is named. `folder` is the request's own. */
export async function importRequestOf(
  { file, form }: Upload,
  options: ImportOptions,
  source: SourceSettings = {},
  client: Client,
  folder: string,
): Promise<ImportRequest> {
  if (takesNoFile(source)) {
    if (file?.size && !isUnnamedJson(file))
      throw new HttpError(400, 'The template reads no file. Send a form, a JSON object, or nothing');
    const params = file?.size ? await formIn(file, options.source?.decimal ?? source.decimal) : form;
    if (params.size > 0 && formatOf(source) === 'query') requireRole(client, 'admin', "Giving a query's parameters");
    return { options: withParams(options, params) };
  }
  // The template's own format is that of its files. JSON with no name, and a form, are what they say they are.
  const asJson =
    formatOf(source) === 'raw' ? options : { ...options, source: { format: 'json' as const, ...options.source } };
  if (file) {
    if (form.size > 0) requireRole(client, 'admin', 'Sending fields beside a file');
    return { file: file.path, options: withParams(isUnnamedJson(file) ? asJson : options, form) };
  }
  const path = join(folder, 'form.json');
  await writeFile(path, form.size > 0 ? JSON.stringify(Object.fromEntries(form)) : '');
  return { file: path, options: asJson };
}
