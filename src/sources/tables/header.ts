// Finds a table's header below any titles and notes.

import { InvalidFileError, type Issue, LadingError } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { looseName } from '../../core/names.js';
import { counted, figure, quoted } from '../../core/wording.js';
import { MAX_COLUMNS } from '../source.js';

/** How many non-empty rows are searched for the header. */
export const SAMPLE_ROWS = 60;
export const NEEDS_NAMES = new LadingError('invalid_setting', 'A file with no header needs names for its columns', {
  remedy: { setting: 'columns', purpose: 'To name them' },
});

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

/**
 * Notes can have as many cells as a data row. The header is then the last row of words before the data, if it has the
 * most cells.
 */
function headerBelowNotes(rows: SampleRow[]): SampleRow | undefined {
  const data = rows.findIndex((row) => !filledCells(row).every(isWord));
  if (data < 3) return undefined;
  const header = at(rows, data - 1);
  const { length } = filledCells(header);
  return looksLikeHeader(header) && rows.slice(0, data - 1).every((row) => filledCells(row).length < length)
    ? header
    : undefined;
}

/**
 * For when no expected name matches. Takes the first row, unless that is much emptier than the table and a row of
 * distinct words follows.
 */
function guessHeaderByShape(rows: SampleRow[]): SampleRow {
  const counts = rows.map((row) => filledCells(row).length);
  const usual = Math.max(...counts.filter((count) => counts.filter((other) => other >= count).length > 1), 0);
  const full = rows.find((_, i) => at(counts, i) * 2 > usual) ?? at(rows, 0);
  const header = (full !== rows[0] && headerBelowNotes(rows)) || full;
  const below = rows.filter(({ line }) => line >= header.line);
  const narrow = below.filter((row) => filledCells(row).length * 2 <= usual && row.cells.length < header.cells.length);
  return looksLikeHeader(header) && narrow.length * 2 < below.length ? header : at(rows, 0);
}

/** The sample row that best matches the expected names. `matches` is how many of them it has. */
export function findHeader(
  rows: SampleRow[],
  expected: string[],
): (SampleRow & { matches: number; warnings: Issue[] }) | undefined {
  if (rows.length === 0) return undefined;
  const expectedNames = new Set(expected.map(looseName));
  const scored = rows.map((row) => {
    const filled = filledCells(row);
    return {
      ...row,
      filled: filled.length,
      matches: new Set(filled.map(looseName).filter((name) => expectedNames.has(name))).size,
    };
  });
  const fullerRowsAbove = (row: (typeof scored)[number]) =>
    scored.filter(({ line, filled }) => line < row.line && filled >= row.filled);
  // A data row can contain one expected name by chance, so one match does not beat an earlier row with as many cells.
  const plausible = scored.filter(
    (row) =>
      row.matches > 1 ||
      (row.matches === 1 && (fullerRowsAbove(row).length === 0 || scored.every(({ filled }) => filled === 1))),
  );
  const [best] = plausible.sort(
    (a, b) => b.matches - a.matches || (a.matches === 1 ? b.filled - a.filled : 0) || a.line - b.line,
  );
  const header = best ?? { ...at(scored, rows.indexOf(guessHeaderByShape(rows))), matches: 0 };
  const [earlier, next] = scored.filter(({ line, filled }) => line < header.line && filled === header.filled);
  if (earlier && next && earlier.matches > 1 && earlier.matches * 2 >= header.matches) {
    throw new InvalidFileError(
      'ambiguous_layout',
      `Lines ${earlier.line} and ${header.line} both look like a header, and differ. Split the file if it has two tables`,
      { remedy: { setting: 'header', purpose: "To name the header's line" } },
    );
  }
  // A title has one or two cells. A row with about as many cells as the header may be data, so it gets a warning.
  const minFilled = Math.min(header.filled, Math.max(Math.floor(header.filled / 2) + 1, 3));
  const droppedRow = scored.find(({ line, filled }) => line < header.line && filled >= minFilled);
  if (!droppedRow) return { ...header, warnings: [] };
  const warning: Issue = {
    code: 'data_ignored',
    line: droppedRow.line,
    message: `The header was found on line ${header.line}, so this row above it is not imported`,
    remedy: { setting: 'header', purpose: 'To name another line as the header' },
  };
  return { ...header, warnings: [warning] };
}

export function checkColumnCount(name: string, columns: number): void {
  if (columns > MAX_COLUMNS)
    throw new InvalidFileError(
      'limit_exceeded',
      `${name} has ${figure(columns)} columns, and the limit is ${figure(MAX_COLUMNS)}`,
    );
}

/**
 * Names from the settings apply by position, so these warnings are the only sign that columns have moved, or that the
 * header is a data row.
 */
export function headerWarnings(header: string[] | undefined, names: (string | null)[] | undefined): Issue[] {
  if (!header || !names?.length) return [];
  const actual = header.map((heading) => looseName(heading.trim()));
  const indexes = names.map((name) => (name ? actual.indexOf(looseName(name)) : -1));
  if (indexes.every((index) => index < 0) && header.some((heading) => /^[-+]?\d[\d.,/-]*$/.test(heading.trim()))) {
    const message = 'The first row is read as the header, although it has numbers';
    const purpose = 'If it is data (ColNameHeader=False in a schema.ini)';
    return [{ code: 'header_mismatch', message, remedy: { setting: 'header', value: 'false', purpose } }];
  }
  return names.flatMap((name, cell) => {
    if (!name || at(indexes, cell) < 0 || actual[cell] === looseName(name)) return [];
    const message = `Column ${cell + 1} is read as ${quoted(name)}, and the header has that name on column ${at(indexes, cell) + 1}. Check the order of the columns`;
    return { code: 'header_mismatch', column: name, message };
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
      'header_mismatch',
      `${file} has ${counted(header.length, 'column')}, and the settings name ${names.length}`,
      { remedy: { setting: 'columns', purpose: 'To name each, with null for one to skip' } },
    );
  }
  return names ?? header?.map((heading) => heading.trim()) ?? [];
}
