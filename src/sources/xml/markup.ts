import { readFile } from 'node:fs/promises';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { LadingError, messageOf, systemCodeOf } from '../../core/errors.js';
import type { NamedFile } from '../source.js';

const DECLARED_ENCODING = /^(<\?xml\s[^>]*?)encoding\s*=\s*["']([^"'>]*)["']/;

/** Removes the encoding from the declaration of decoded text, so that a parser does not decode it a second time. */
export function withoutEncoding(xml: string): string {
  return xml.replace(/^\ufeff/, '').replace(DECLARED_ENCODING, '$1');
}

/** The text of a stylesheet or a schema, decoded by its byte order mark, else by its declaration, else as UTF-8. */
export async function readMarkup(file: NamedFile, kind: 'stylesheet' | 'schema'): Promise<string> {
  const fail = (message: string) => new LadingError('unreadable_setting_file', message, { file: file.shown });
  const bytes = await readFile(file.path).catch((error: unknown) => {
    if (systemCodeOf(error) === 'ENOENT') throw fail(`There is no ${kind} ${file.shown}. Check the path`);
    throw fail(`Cannot read the ${kind} ${file.shown}: ${messageOf(error)}`);
  });
  const declared = DECLARED_ENCODING.exec(bytes.toString('latin1', 0, 1024))?.[2] ?? 'utf-8';
  // A declaration that is readable as ASCII cannot be in UTF-16, although .NET writes that claim.
  const encoding = getBOMEncoding(bytes) ?? (/^utf-?16/i.test(declared) ? 'utf-8' : declared);
  try {
    return withoutEncoding(new TextDecoder(encoding, { fatal: true }).decode(bytes));
  } catch {
    throw fail(`The ${kind} cannot be read as ${encoding} text. Save it as UTF-8, and have its declaration say so`);
  }
}
