import { InvalidFileError } from '../../core/errors.js';
import { figure } from '../../core/wording.js';
import { MAX_ROW_LENGTH } from '../source.js';
import type { TextChunks } from './text.js';

export interface LineBatch {
  /** The line number of `texts[0]`. */
  first: number;
  texts: string[];
  fraction: number;
  /** The batch is the file's last line, and that has no line end. */
  lacksLineEnd?: boolean;
}

export const rowTooLongError = (line: number) =>
  new InvalidFileError(
    'limit_exceeded',
    `The row on line ${line} is longer than the limit of ${figure(MAX_ROW_LENGTH)} characters. Check its quotes and line end`,
  );

/** Splits text at LF, CR or CRLF. */
export async function* splitLines(chunks: TextChunks): AsyncGenerator<LineBatch> {
  let [rest, first, afterCr] = ['', 1, false];
  for await (const [chunk, fraction] of chunks) {
    if (chunk === '') continue;
    const text = afterCr && chunk[0] === '\n' ? chunk.slice(1) : chunk;
    const texts = text.includes('\r') ? text.split(/\r\n?|\n/) : text.split('\n');
    afterCr = chunk.endsWith('\r');
    texts[0] = rest + texts[0];
    rest = texts.pop() ?? '';
    if (rest.length > MAX_ROW_LENGTH) throw rowTooLongError(first + texts.length);
    yield { first, texts, fraction };
    first += texts.length;
  }
  if (rest !== '') yield { first, texts: [rest], fraction: 1, lacksLineEnd: true };
}

/** Old programs end a file with Ctrl-Z. */
export const END_OF_FILE = '\x1a';

export const isBlank = (text: string) => text === END_OF_FILE || text.trim() === '';
