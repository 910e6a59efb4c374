import { BadFile, Stop } from '../../problems.js';
import { listed, quoted } from '../../wording.js';
import type { SourceSettings } from '../source.js';
import type { Punctuation } from './tokenizer.js';

const DELIMITERS = [',', ';', '\t', '|'];
const NOT_TABLES: [start: RegExp, kind: string][] = [
  [/^\s*<(?:\?xml|!|[a-z][\w:-]*(?:\s[^>]*)?>\s*(?:<|$))/im, 'XML or HTML'],
  [/^\s*(?:\{\s*["}]|\[\s*[{["\]])/, 'JSON'],
];

export interface Layout {
  punctuation: Punctuation;
  /** Lines before this one are no part of the table. */
  firstLine: number;
}

/** Finds the delimiter and the table's first line from the start of a file's text. */
export function layoutOf(name: string, start: string, settings: SourceSettings): Layout {
  const { quote = '"', header = true } = settings;
  const lines = start.split(/\r\n?|\n/);
  const [, kind] = NOT_TABLES.find(([pattern]) => pattern.exec(start)?.index === 0) ?? [];
  if (kind && header === true) throw new BadFile(`${name} holds ${kind}, not a table. Export the data as CSV`);

  const declared = /^"?sep=(.)"?$/i.exec(lines[0] ?? '')?.[1];
  const firstLine = typeof header === 'number' ? header : declared ? 2 : 1;
  const delimiter = settings.delimiter ?? declared ?? commonest(name, lines.slice(firstLine - 1).join('\n'), quote);
  const { escape: mark = quote } = settings;
  if (delimiter === quote || delimiter === mark)
    throw new Stop('The delimiter must differ from the quote and the escape');
  return { punctuation: { delimiter, quote, escape: mark }, firstLine };
}

/** The delimiter that stands most often outside quotes in the first row; of equals, the one that the second row bears out. */
function commonest(name: string, text: string, quote: string): string {
  const bare =
    quote === ''
      ? text
      : text
          .split(quote)
          .map((part, i) => (i % 2 === 0 ? part : '_'))
          .join('');
  const [first = '', second = ''] = bare.split('\n').filter((line) => line.trim() !== '');
  const count = (line: string, delimiter: string) => line.split(delimiter).length - 1;
  const present = DELIMITERS.filter((delimiter) => count(first, delimiter) > 0);
  const steady = present.filter((delimiter) => count(first, delimiter) === count(second, delimiter));
  const candidates = steady.length > 0 ? steady : present;
  const most = Math.max(...candidates.map((delimiter) => count(first, delimiter)));
  const best = candidates.filter((delimiter) => count(first, delimiter) === most);
  if (best.length > 1) {
    throw new BadFile(
      `${name} could be split at any of ${listed(best.map(quoted))}. Name one with --delimiter (source.delimiter)`,
    );
  }
  return best[0] ?? ',';
}
