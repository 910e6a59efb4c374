import { readFile } from 'node:fs/promises';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { LadingError, messageOf, systemCodeOf } from '../../core/errors.js';

/** A file that a template names. `shown` is what messages call it. */
export interface NamedFile {
  path: string;
  shown: string;
}

const DECLARED_ENCODING = /^(<\?xml\s[^>]*?)encoding\s*=\s*["']([^"'>]*)["']/;

/** Once text is decoded, the encoding that it declares would only make a parser decode it wrongly again. */
export function withoutEncoding(xml: string): string {
  return xml.replace(/^\ufeff/, '').replace(DECLARED_ENCODING, '$1');
}

/** The text of a stylesheet or a schema, decoded by its byte order mark, else by its declaration, else as UTF-8. */
export async function readMarkup(file: NamedFile, kind: 'stylesheet' | 'schema'): Promise<string> {
  const refuse = (message: string) => new LadingError([{ file: file.shown, message }]);
  const bytes = await readFile(file.path).catch((error: unknown) => {
    if (systemCodeOf(error) === 'ENOENT') throw refuse(`There is no ${kind} ${file.shown}. Check the path`);
    throw refuse(`Cannot read the ${kind} ${file.shown}: ${messageOf(error)}`);
  });
  const declared = DECLARED_ENCODING.exec(bytes.toString('latin1', 0, 1024))?.[2] ?? 'utf-8';
  // A declaration that reads as ASCII is not in UTF-16, whatever it says. .NET writes such files.
  const encoding = getBOMEncoding(bytes) ?? (/^utf-?16/i.test(declared) ? 'utf-8' : declared);
  try {
    return withoutEncoding(new TextDecoder(encoding, { fatal: true }).decode(bytes));
  } catch {
    throw refuse(`The ${kind} cannot be read as ${encoding} text. Save it as UTF-8, and have its declaration say so`);
  }
}
