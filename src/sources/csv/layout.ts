import type { SourceSettings } from '../../config/schemas/source.js';
import { InvalidFileError, type Issue, LadingError } from '../../core/errors.js';
import { listed, quoted } from '../../core/wording.js';
import { findHeader, SAMPLE_ROWS, type SampleRow } from '../tables/header.js';
import { type CsvDialect, eachRow, Tokenizer } from './tokenizer.js';

const DELIMITERS = [',', ';', '\t', '|'];
const NOT_TABLES: [start: RegExp, kind: string, format: string][] = [
  [/^\s*<(?:\?xml|!|[a-z][\w:-]*(?:\s[^>]*)?>\s*(?:<|[\r\n]|$))/i, 'XML or HTML', 'xml'],
  [/^\s*(?:\{\s*["}]|\[\s*[{["\]])/, 'JSON', 'json'],
];

export interface CsvLayout {
  dialect: CsvDialect;
  /** Lines before this one are no part of the table. */
  firstLine: number;
  warnings: Issue[];
}

function sampleRows(start: string, punctuation: CsvDialect, from: number): SampleRow[] {
  const rows: SampleRow[] = [];
  const row = eachRow((line, cells) => {
    if (line >= from && cells.some((cell) => cell.trim() !== '')) rows.push({ line, cells });
  });
  new Tokenizer(punctuation, { row, unclosedQuote() {} }).push(start, true);
  return rows.slice(0, SAMPLE_ROWS);
}

/** Tries each delimiter, and gives the header that fits best, or else that the most rows are as wide as. */
function bestHeader(start: string, choices: CsvDialect[], from: number, expected: string[]) {
  const tries = choices.flatMap((punctuation) => {
    const rows = sampleRows(start, punctuation, from);
    const header = findHeader(rows, expected);
    const width = header?.cells.length ?? 0;
    const followers =
      width > 1 ? rows.filter(({ cells, line }) => cells.length === width && line > (header?.line ?? 0)).length : 0;
    return header ? { ...header, followers, delimiter: punctuation.delimiter, first: rows[0]?.line } : [];
  });
  return tries.sort((a, b) => b.fit - a.fit || b.followers - a.followers || a.line - b.line)[0];
}

/** Finds the delimiter and the table's first line from the start of a file's text. */
export function detectLayout(name: string, start: string, settings: SourceSettings, expected: string[]): CsvLayout {
  const { quote = '"', escape: mark = quote, header = true } = settings;
  const lines = start.split(/\r\n?|\n/);
  const [, kind, format] = NOT_TABLES.find(([pattern]) => pattern.test(start)) ?? [];
  if (kind && header === true)
    throw new InvalidFileError(
      `${name} holds ${kind}, not CSV. Check the file, or give --format ${format} (source.format)`,
    );

  const declared = /^"?sep=(.)"?[,;]*$/i.exec(lines[0] ?? '')?.[1];
  const named = settings.delimiter ?? declared;
  if (named === quote || named === mark)
    throw new LadingError('The delimiter must differ from the quote and the escape');
  const from = typeof header === 'number' ? header : declared ? 2 : 1;
  const choices = (named ? [named] : DELIMITERS).map((delimiter) => ({ delimiter, quote, escape: mark }));
  const best = header === true ? bestHeader(start, choices, from, expected) : undefined;
  // A first row that fits nothing is left for the reader to judge, with whatever unreadable lines stand before it.
  const firstLine = best && (best.fit > 0 || best.line !== best.first) ? best.line : from;
  const delimiter =
    named ??
    (best && best.fit > 1
      ? best.delimiter
      : mostFrequentDelimiter(name, lines.slice(firstLine - 1).join('\n'), quote, settings.columns?.length));
  return { dialect: { delimiter, quote, escape: mark }, firstLine, warnings: best?.warnings ?? [] };
}

/** The number of fields that most early rows have. A file's first and last records often have others. */
export function usualWidth(start: string, { dialect: punctuation, firstLine }: CsvLayout): number | undefined {
  const widths = sampleRows(start, punctuation, firstLine).map(({ cells }) => cells.length);
  const rowsOf = (width: number) => widths.filter((other) => other === width).length;
  return widths.toSorted((a, b) => rowsOf(b) - rowsOf(a) || b - a)[0];
}

/** The delimiter that stands most often outside quotes in the first row; before that, one that the second row bears out and that gives `width` fields. */
function mostFrequentDelimiter(name: string, text: string, quote: string, width = 0): string {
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
  const asNamed = steady.filter((delimiter) => count(first, delimiter) === width - 1);
  const candidates = [asNamed, steady].find(({ length }) => length > 0) ?? present;
  const most = Math.max(...candidates.map((delimiter) => count(first, delimiter)));
  const best = candidates.filter((delimiter) => count(first, delimiter) === most);
  if (best.length > 1) {
    throw new InvalidFileError(
      `${name} could be split at any of ${listed(best.map(quoted))}. Name one with --delimiter (source.delimiter)`,
    );
  }
  return best[0] ?? ',';
}
