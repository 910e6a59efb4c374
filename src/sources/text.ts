import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { BadFile, Stop } from '../problems.js';
import { quoted } from '../wording.js';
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

/** Yields a file's text in pieces, each with the share of the file read so far. */
export async function* textOf(input: Input, encoding = 'utf-8'): AsyncGenerator<[text: string, fraction: number]> {
  if (!normalizeEncoding(encoding) || normalizeEncoding(encoding) === 'replacement') {
    throw new Stop(`${quoted(encoding)} is not an encoding. Give a name such as utf-8, windows-1252 or utf-16le`);
  }
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let position = 0;
  for await (const chunk of input.chunks()) {
    if (!decoder) {
      const [, kind] = SIGNATURES.find(([start]) => chunk.toString('latin1', 0, start.length) === start) ?? [];
      if (kind) throw new BadFile(`${input.name} is ${kind}, not a table in text. Save or unpack it as CSV`);
      decoder = new TextDecoder(getBOMEncoding(chunk) ?? encoding, { fatal: true });
    }
    position += chunk.length;
    let text: string;
    try {
      text = decoder.decode(chunk, { stream: position < input.size });
    } catch {
      throw new BadFile(
        `${input.name} has bytes that are not ${decoder.encoding} text. If it is a CSV file, name its encoding with ` +
          '--encoding (source.encoding); Excel on Windows often saves windows-1252',
      );
    }
    yield [text, position / input.size];
  }
}
