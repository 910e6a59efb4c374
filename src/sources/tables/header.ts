// Tells a table's header from the titles and notes above it.

import { InvalidFileError, type Issue, LadingError } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { looseName } from '../../core/names.js';
import { counted, figure, quoted } from '../../core/wording.js';
import { MAX_COLUMNS } from '../source.js';

/** How many rows that are not empty are looked at. */
export const SAMPLE_ROWS = 60;
export const NEEDS_NAMES = new LadingError('A file with no header needs --columns (source.columns) to name them');

export interface SampleRow {
  line: number;
  cells: string[];
}

const filledCells = ({ cells }: SampleRow) => cells.map((cell) => cell.trim()).filter(Boolean);

const isWord = (text: string) => /^(?!\d+[-/.,:]\d).*\p{L}/su.test(text);

function looksLikeHeader(row: SampleRow): boolean {
  const words = filledCells(row);
  return new Set(words).size === words.length && words.every(isWord);
}

/** Notes can be as full as a row of the table. Then the header is the last of the rows of words, if it is the fullest. */
function headerBelowNotes(rows: SampleRow[]): SampleRow | undefined {
  const data = rows.findIndex((row) => !filledCells(row).every(isWord));
  if (data < 3) return undefined;
  const header = at(rows, data - 1);
  const { length } = filledCells(header);
  return looksLikeHeader(header) && rows.slice(0, data - 1).every((row) => filledCells(row).length < length)
    ? header
    : undefined;
}

/** With no names to go by: the first row, unless that is far emptier than the table, and a row of distinct words follows. */
function guessHeaderByShape(rows: SampleRow[]): SampleRow {
  const counts = rows.map((row) => filledCells(row).length);
  const usual = Math.max(...counts.filter((count) => counts.filter((other) => other >= count).length > 1), 0);
  const full = rows.find((_, i) => at(counts, i) * 2 > usual) ?? at(rows, 0);
  const header = (full !== rows[0] && headerBelowNotes(rows)) || full;
  const below = rows.filter(({ line }) => line >= header.line);
  const narrow = below.filter((row) => filledCells(row).length * 2 <= usual && row.cells.length < header.cells.length);
  return looksLikeHeader(header) && narrow.length * 2 < below.length ? header : at(rows, 0);
}

/** The early row that best fits the expected names. `fit` is how many of them it has. */
export function findHeader(
  rows: SampleRow[],
  expected: string[],
): (SampleRow & { fit: number; warnings: Issue[] }) | undefined {
  if (rows.length === 0) return undefined;
  const known = new Set(expected.map(looseName));
  const judged = rows.map((row) => {
    const filled = filledCells(row);
    return {
      ...row,
      filled: filled.length,
      fit: new Set(filled.map(looseName).filter((name) => known.has(name))).size,
    };
  });
  const rivalsOf = (row: (typeof judged)[number]) =>
    judged.filter(({ line, filled }) => line < row.line && filled >= row.filled);
  // One name can stand in a row of data by chance, so it does not outweigh an earlier row that is as full.
  const plausible = judged.filter(
    (row) =>
      row.fit > 1 || (row.fit === 1 && (rivalsOf(row).length === 0 || judged.every(({ filled }) => filled === 1))),
  );
  const [best] = plausible.sort((a, b) => b.fit - a.fit || (a.fit === 1 ? b.filled - a.filled : 0) || a.line - b.line);
  const header = best ?? { ...at(judged, rows.indexOf(guessHeaderByShape(rows))), fit: 0 };
  const [earlier, next] = judged.filter(({ line, filled }) => line < header.line && filled === header.filled);
  if (earlier && next && earlier.fit > 1 && earlier.fit * 2 >= header.fit) {
    throw new InvalidFileError(
      `Lines ${earlier.line} and ${header.line} both look like a header, and differ. Split the file, or name one with --header LINE (source.header)`,
    );
  }
  // A title has a cell or two. What is about as full as the header may be a part of the table.
  const least = Math.min(header.filled, Math.max(Math.floor(header.filled / 2) + 1, 3));
  const rival = judged.find(({ line, filled }) => line < header.line && filled >= least);
  const message = `The header was found on line ${header.line}, so this row above it is not imported. If that is wrong, give --header LINE (source.header)`;
  return { ...header, warnings: rival ? [{ line: rival.line, message }] : [] };
}

export function checkColumnCount(name: string, columns: number): void {
  if (columns > MAX_COLUMNS)
    throw new InvalidFileError(`${name} has ${figure(columns)} columns, and the limit is ${figure(MAX_COLUMNS)}`);
}

/** Names from the settings go by position, so nothing else would show that the columns have moved, or that the header is a row. */
export function headerWarnings(header: string[] | undefined, names: (string | null)[] | undefined): Issue[] {
  if (!header || !names?.length) return [];
  const written = header.map((heading) => looseName(heading.trim()));
  const places = names.map((name) => (name ? written.indexOf(looseName(name)) : -1));
  if (places.every((place) => place < 0) && header.some((heading) => /^[-+]?\d[\d.,/-]*$/.test(heading.trim()))) {
    const remedy = 'If it is a row, give --header false (source.header, or ColNameHeader=False in a schema.ini)';
    return [{ message: `The first row is taken for the header, though it has numbers. ${remedy}` }];
  }
  return names.flatMap((name, cell) => {
    if (!name || at(places, cell) < 0 || written[cell] === looseName(name)) return [];
    const message = `Column ${cell + 1} is read as ${quoted(name)}, and the header has that name on column ${at(places, cell) + 1}. Check the order of the columns`;
    return { column: name, message };
  });
}

/** A table's headings: the `names` that the settings give, or else its header's. */
export function headingsOf(
  file: string,
  header: string[] | undefined,
  names: (string | null)[] | undefined,
): (string | null)[] {
  checkColumnCount(file, header?.length ?? 0);
  if (header && names && names.length !== header.length) {
    throw new InvalidFileError(
      `${file} has ${counted(header.length, 'column')}, and source.columns names ${names.length}. Name each, or null to skip it`,
    );
  }
  return names ?? header?.map((heading) => heading.trim()) ?? [];
}
