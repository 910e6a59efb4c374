// Tells a table's header from the titles and notes above it.
import { at } from '../lists.js';
import { looseName } from '../names.js';
import { BadFile, type Problem, Stop } from '../problems.js';
import { counted, figure } from '../wording.js';
import { MAX_COLUMNS } from './source.js';

/** How many rows that are not empty are looked at. */
export const EARLY_ROWS = 60;
export const NEEDS_NAMES = new Stop('A file with no header needs --columns (source.columns) to name them');

export interface EarlyRow {
  line: number;
  cells: string[];
}

const filledOf = ({ cells }: EarlyRow) => cells.map((cell) => cell.trim()).filter(Boolean);

/** With no names to go by: the first row, unless that is far emptier than the table, and a row of distinct words follows. */
function byShape(rows: EarlyRow[]): EarlyRow {
  const counts = rows.map((row) => filledOf(row).length);
  const usual = Math.max(...counts.filter((count) => counts.filter((other) => other >= count).length > 1), 0);
  const header = rows.find((_, i) => at(counts, i) * 2 > usual) ?? at(rows, 0);
  const words = filledOf(header);
  const isHeader =
    new Set(words).size === words.length && words.every((word) => /^(?!\d+[-/.,:]\d).*\p{L}/su.test(word));
  const below = rows.filter(({ line }) => line >= header.line);
  const narrow = below.filter((row) => filledOf(row).length * 2 <= usual && row.cells.length < header.cells.length);
  return isHeader && narrow.length * 2 < below.length ? header : at(rows, 0);
}

/** The early row that best fits the expected names. `fit` is how many of them it has. */
export function findHeader(
  rows: EarlyRow[],
  expected: string[],
): (EarlyRow & { fit: number; warnings: Problem[] }) | undefined {
  if (rows.length === 0) return undefined;
  const known = new Set(expected.map(looseName));
  const judged = rows.map((row) => {
    const filled = filledOf(row);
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
  const header = best ?? { ...at(judged, rows.indexOf(byShape(rows))), fit: 0 };
  const [rival] = header.filled > 2 ? rivalsOf(header) : [];
  const message = `The header was found on line ${header.line}, so this row above it is not imported. If that is wrong, give --header LINE (source.header)`;
  return { ...header, warnings: rival ? [{ line: rival.line, message }] : [] };
}

export function refuseTooWide(name: string, columns: number): void {
  if (columns > MAX_COLUMNS)
    throw new BadFile(`${name} has ${figure(columns)} columns, and the limit is ${figure(MAX_COLUMNS)}`);
}

/** A table's headings: the `names` that the settings give, or else its header's. */
export function headingsOf(
  file: string,
  header: string[] | undefined,
  names: (string | null)[] | undefined,
): (string | null)[] {
  refuseTooWide(file, header?.length ?? 0);
  if (header && names && names.length !== header.length) {
    throw new BadFile(
      `${file} has ${counted(header.length, 'column')}, and source.columns names ${names.length}. Name each, or null to skip it`,
    );
  }
  return names ?? header?.map((heading) => heading.trim()) ?? [];
}
