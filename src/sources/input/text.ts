import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { InvalidFileError, LadingError } from '../../core/errors.js';
import { figure, quoted } from '../../core/wording.js';
import type { Input } from './input.js';

const SIGNATURES: [start: string, kind: string][] = [
  ['PK\x03\x04', 'a zip archive or a workbook'],
  ['\xd0\xcf\x11\xe0', 'an Office document'],
  ['\x1f\x8b', 'compressed with gzip'],
  ['%PDF-', 'a PDF document'],
  ['\x89PNG', 'a picture'],
  ['\xff\xd8\xff', 'a picture'],
  ['SQLite format 3\0', 'an SQLite database'],
];

/** What kind of file starts with these bytes, if it is a known one that is not text. */
export const binaryKindOf = (start: string) => SIGNATURES.find(([signature]) => start.startsWith(signature))?.[1];

/** Text in pieces, each with the share of it that has been read so far. */
export type TextChunks = AsyncIterable<[text: string, fraction: number]>;

export async function* readText(input: Input, encoding = 'utf-8'): AsyncGenerator<[text: string, fraction: number]> {
  if (!normalizeEncoding(encoding) || normalizeEncoding(encoding) === 'replacement') {
    throw new LadingError(
      `${quoted(encoding)} is not an encoding. Give a name such as utf-8, windows-1252 or utf-16le`,
    );
  }
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let position = 0;
  for await (const chunk of input.chunks()) {
    if (!decoder) {
      const kind = binaryKindOf(chunk.toString('latin1', 0, 16));
      if (kind)
        throw new InvalidFileError(
          `${input.name} is ${kind}, not text. Unpack it or save it as CSV; if it is a workbook, give --format xlsx`,
        );
      decoder = new TextDecoder(getBOMEncoding(chunk) ?? encoding, { fatal: true });
    }
    position += chunk.length;
    let text: string;
    try {
      text = decoder.decode(chunk, { stream: position < input.size });
    } catch {
      throw new InvalidFileError(
        `${input.name} has bytes that are not ${decoder.encoding} text. Name its encoding with ` +
          '--encoding (source.encoding); Excel on Windows often saves windows-1252',
      );
    }
    yield [text, position / input.size];
  }
}

/** The first piece of a file's text. */
export async function readFirstChunk(input: Input, encoding?: string): Promise<string> {
  for await (const [text] of readText(input, encoding)) return text;
  return '';
}

/** `purpose` continues "…, which is the limit for". */
export async function readAllText(name: string, pieces: TextChunks, most: number, purpose: string): Promise<string> {
  let whole = '';
  for await (const [text] of pieces) {
    whole += text;
    if (whole.length > most)
      throw new InvalidFileError(
        `${name} has more than ${figure(most)} characters, which is the limit for ${purpose}. Split it`,
      );
  }
  return whole;
}

export const emptyFileError = (name: string, where = '') =>
  new InvalidFileError(`${name} is empty${where}. Check that it was saved or sent in full`);
