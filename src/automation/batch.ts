import { resolve } from 'node:path';
import type { Template } from '../config/template/schema.js';
import type { ImportOptions } from '../run/options.js';
import { type ImportResult, stoppedResult } from '../run/result.js';
import { executeRun } from './imports.js';

export interface BatchOptions
  extends Omit<ImportOptions, 'template' | 'table' | 'key' | 'append' | 'create' | 'blanks' | 'mode'> {
  /** Such as `Message/Send`. */
  method: string;
  /** The method's settings. Their paths start at the current folder. */
  with?: Record<string, unknown>;
  /** A SELECT whose results are the rows, in place of a file. */
  query?: string;
  /** Checks every row, and calls nothing. */
  plan?: boolean;
}

/** Calls a method for each row of a file, or each result of a query, with no template. It never throws. */
export async function batch(
  file: string | undefined,
  { method, with: settings, query, plan, ...options }: BatchOptions,
): Promise<ImportResult> {
  if ((file === undefined) === (query === undefined))
    return stoppedResult('error', [
      { code: 'invalid_option', message: 'A batch takes its rows from a file or from a query. Give one of them' },
    ]);
  if (!method)
    return stoppedResult('error', [
      {
        code: 'invalid_option',
        message: 'A batch needs a method, such as Message/Send',
        remedy: { setting: 'method', purpose: 'To name one' },
      },
    ]);
  const value: Template = {
    records: [],
    mode: 'rows',
    allow: ['invoke'],
    method,
    with: settings,
    source: query === undefined ? undefined : { format: 'query', query },
  };
  const template = { value, folder: resolve('.'), locate: () => ({}), isInline: true };
  return executeRun(plan ? 'plan' : 'import', file, options, { template });
}
