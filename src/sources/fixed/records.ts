import { InvalidFileError } from '../../core/errors.js';
import { isBlank, type LineBatch } from '../input/lines.js';
import type { TextChunks } from '../input/text.js';

const SURROGATE = /[\ud800-\udfff]/;

/** Widths count characters, of which a string's own length takes some for two. */
export const charactersOf = (text: string) => (SURROGATE.test(text) ? [...text] : text);
export const asString = (part: string | string[]) => (typeof part === 'string' ? part : part.join(''));

/** Records of one exact length, which may hold line ends. One that follows a record is no part of the next. */
export async function* splitRecords(name: string, pieces: TextChunks, length: number): AsyncGenerator<LineBatch> {
  let [rest, first] = ['', 1];
  for await (const [piece, fraction] of pieces) {
    const text = charactersOf(rest + piece);
    const texts: string[] = [];
    let start = 0;
    for (;;) {
      while (text[start] === '\r' || text[start] === '\n') start++;
      if (start + length > text.length) break;
      texts.push(asString(text.slice(start, start + length)));
      start += length;
    }
    rest = asString(text.slice(start));
    yield { first, texts, fraction };
    first += texts.length;
  }
  if (!isBlank(rest))
    throw new InvalidFileError(
      `${name} ends in the middle of record ${first}. It was probably cut short. Ask for it again`,
    );
}
