import { InvalidFileError } from '../../core/errors.js';
import { figure } from '../../core/wording.js';
import { MAX_ROW_LENGTH } from '../source.js';
import type { TextChunks } from './text.js';

export interface LineBatch {
  /** The number of the first of them. */
  first: number;
  texts: string[];
  fraction: number;
  /** It is the text's last line, and no line end follows it. */
  lacksLineEnd?: boolean;
}

export const rowTooLongError = (line: number) =>
  new InvalidFileError(
    `The row on line ${line} is longer than the limit of ${figure(MAX_ROW_LENGTH)} characters. Check its quotes and line end`,
  );

/** Cuts text into lines, whatever ends them. */
export async function* splitLines(pieces: TextChunks): AsyncGenerator<LineBatch> {
  let [rest, first, afterCr] = ['', 1, false];
  for await (const [piece, fraction] of pieces) {
    if (piece === '') continue;
    const text = afterCr && piece[0] === '\n' ? piece.slice(1) : piece;
    const texts = text.includes('\r') ? text.split(/\r\n?|\n/) : text.split('\n');
    afterCr = piece.endsWith('\r');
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
