// Trials with files of any name, and with none.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type ImportOptions, type ImportResult, importFile, plan } from '../../src/index.js';
import { said, type Trial } from './trial.js';

export type Content = string | Buffer;

/** Plans and then imports a path or a URL, or no file, and holds the import to the plan. */
export async function loadFrom(t: Trial, from: string | undefined, given: ImportOptions = {}): Promise<ImportResult> {
  const options = { workspace: t.folder, to: t.url, ...(given.template ? {} : { table: 't' }), ...given };
  const { status, rows, records, errors } = await plan(from, options);
  const result = await importFile(from, options);
  expect(result).toMatchObject({ status, rows, records, errors });
  return result;
}

export const loadAs = (t: Trial, name: string, content: Content, options?: ImportOptions) =>
  loadFrom(t, t.file(name, content), options);

export const completed = { status: 'completed', errors: [] };
export const refused = (cause: RegExp, status = 'validation_error') => ({
  status,
  errors: expect.arrayContaining([expect.objectContaining(said(cause))]),
});
export const warned = (cause: RegExp) => ({ warnings: expect.arrayContaining([expect.objectContaining(said(cause))]) });

/** For `toMatchObject`: a file that is refused for one cause, which the setting would remove. */
export const refusedWithout = (setting: string, code: string) => ({
  status: 'validation_error',
  errors: [{ code, remedy: { setting } }],
});

export async function rejectsOf(t: Trial, run: ImportResult): Promise<string> {
  const rejects = join(t.folder, `${run.run}.rejects.csv`);
  await t.show(run, { rejects });
  return readFileSync(rejects, 'utf8');
}

/** A stylesheet with one template, for the root. */
export const stylesheetOf = (body: string, top = '') =>
  `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">${top}<xsl:template match="/">${body}</xsl:template></xsl:stylesheet>`;
