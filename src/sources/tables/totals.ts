// Detects the totals row at the end of a report, and skips it if it is the sum of the rows.
import type { Issue } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { ColumnFormat, type Mark } from '../../values/column-format.js';
import { type Numeral, readNumeral } from '../../values/numerals.js';
import { type Cell, shownText } from '../../values/typed.js';
import { ParseError } from '../../values/types.js';
import { cellsOf, mapBatches, skippedRow, withExcludedRows } from '../batches.js';
import type { ExcludedRow, RowBatch, Source } from '../source.js';

const LABEL = /^\W*(?:grand )?totals?\b/i;
/** How many notes, such as who printed it, may follow the totals. */
const MAX_NOTES = 20;
const SCALE = 12;
const NUMBER_FORMATS = (['.', ','] as Mark[]).map((decimal) => new ColumnFormat({ decimal }, false));
const MISMATCH: Issue = {
  code: 'totals_mismatch',
  message: 'The row looks like totals, and none of its numbers is the sum of its column. Check that no row is missing',
  remedy: { setting: 'totals', value: 'false', purpose: 'If it is a record' },
};

type Row = Pick<ExcludedRow, 'line' | 'cells'>;

function numeralOf(cell: Cell, format: ColumnFormat): Numeral | undefined {
  if (cell === null || (typeof cell !== 'string' && cell.kind !== 'number')) return undefined;
  const numeral =
    typeof cell === 'string' ? readNumeral(cell.trim(), '', format) : readNumeral(cell.text, '', at(NUMBER_FORMATS, 0));
  return numeral instanceof ParseError ? undefined : numeral;
}

const scaledInteger = ({ negative, whole, fraction }: Numeral) =>
  BigInt(`${negative ? '-' : ''}${whole}${fraction.slice(0, SCALE).padEnd(SCALE, '0')}`);

function looksLikeTotals([label = '', ...others]: Cell[]): boolean {
  return (
    LABEL.test(shownText(label)) && others.every((cell) => NUMBER_FORMATS.some((format) => numeralOf(cell, format)))
  );
}

const containsRow = ({ lines, failures }: RowBatch, row: Row | undefined) =>
  lines.some((line) => line === row?.line) || failures.some(({ line }) => line === row?.line);

/** The last rows of a batch that are not skipped, last first. */
function lastRows(batch: RowBatch, count: number): Row[] {
  const { lines, failures } = batch;
  const from = Math.max(lines.length - count, 0);
  const rows = lines.slice(from).map((line, i) => ({ line, cells: cellsOf(batch, from + i) }));
  const failed = failures.filter(({ skipped }) => !skipped).slice(-count);
  return [...rows, ...failed].sort((a, b) => b.line - a.line).slice(0, count);
}

/**
 * Reads the file a second time, so that only a file with a totals row pays for summing. The total may be rounded, as
 * a spreadsheet shows it.
 */
async function isSum(
  source: Source,
  totals: Row,
  minValues: number,
  isSubtotal: (row: Row) => boolean,
): Promise<boolean> {
  const width = source.headings.length;
  const columnSums = totals.cells.slice(0, width).flatMap((cell, column) =>
    NUMBER_FORMATS.flatMap((format) => {
      const total = numeralOf(cell, format);
      return total ? { column, format, total, sum: 0n, skipped: 0n, subtotals: 0n, count: 0 } : [];
    }),
  );
  for await (const batch of source.batches()) {
    const { lines, cells, failures } = batch;
    const subtotalRows = lines.map((line, row) => isSubtotal({ line, cells: cellsOf(batch, row) }));
    for (const columnSum of columnSums) {
      const add = (to: 'sum' | 'skipped' | 'subtotals', cell: Cell = '') => {
        const numeral = cell === '' ? undefined : numeralOf(cell, columnSum.format);
        if (!numeral) return;
        columnSum[to] += scaledInteger(numeral);
        columnSum.count++;
      };
      for (const [row, line] of lines.entries())
        if (line < totals.line) add(subtotalRows[row] ? 'subtotals' : 'sum', cells[row * width + columnSum.column]);
      for (const excluded of failures)
        if (excluded.line < totals.line) add(excluded.skipped ? 'skipped' : 'sum', excluded.cells[columnSum.column]);
    }
  }
  // The total may or may not include the skipped rows, and rows that start with "Total" may be subtotals or data.
  return columnSums.some(({ total, sum, skipped, subtotals, count }) => {
    const decimals = Math.min(total.fraction.length || 6, 6);
    const differences = [sum, sum + skipped, sum + subtotals, sum + skipped + subtotals].map(
      (each) => each - scaledInteger(total),
    );
    return (
      count >= minValues &&
      differences.some(
        (difference) => (difference < 0n ? -difference : difference) * 2n <= 10n ** BigInt(SCALE - decimals),
      )
    );
  });
}

export function withTotals(source: Source, nulls: string[] = []): Source {
  const blanks = new Set(['', '-', '–', '—', ...nulls]);
  const isFilled = (cell: Cell) => !blanks.has(shownText(cell).trim());
  const filledCells = ({ cells }: Row) => cells.filter((cell, i) => source.headings[i] !== null && isFilled(cell));
  const isTotals = (row: Row) => looksLikeTotals(filledCells(row));
  const hasNumber = (row: Row) =>
    filledCells(row).some((cell) => NUMBER_FORMATS.some((format) => numeralOf(cell, format)));
  const isNote = (row: Row) =>
    filledCells(row).length < source.headings.length &&
    (filledCells(row).length === 1 || (filledCells(row).length === 2 && !hasNumber(row)));
  return mapBatches(source, async function* (batches) {
    // Batches are buffered only while one of them may contain the totals row.
    const buffered: RowBatch[] = [];
    let totals: Row | undefined;
    let isLast = false;
    for await (const batch of batches) {
      buffered.push(batch);
      const tail = buffered.toReversed().flatMap((each) => lastRows(each, MAX_NOTES + 1));
      // With no number, only the very last row can be the totals.
      const canBeTotals = (row: Row) => isTotals(row) && (row === tail[0] || hasNumber(row));
      const last = tail.slice(0, MAX_NOTES + 1).find((row) => !isNote(row) || canBeTotals(row));
      totals = last && canBeTotals(last) ? last : undefined;
      isLast = totals === tail[0];
      const from = totals ? buffered.findIndex((each) => containsRow(each, totals)) : buffered.length;
      yield* buffered.splice(0, from);
    }
    if (!totals) return;
    const { line } = totals;
    // If notes follow, require two summed values: a data row can equal the one before it by chance, and later rows
    // would be lost as notes.
    const isVerified = await isSum(source, totals, isLast ? 0 : 2, isTotals);
    const sums = filledCells(totals).slice(1).map(shownText).join();
    const classify = (row: Row): ExcludedRow[] => {
      if (isVerified && row.line < line && isTotals(row) && filledCells(row).slice(1).map(shownText).join() === sums)
        return [skippedRow(row.line, row.cells, 'it repeats the totals')];
      if (!isVerified || row.line < line) return row.line === line ? [{ ...MISMATCH, line, cells: row.cells }] : [];
      const what = row.line === line ? 'the totals row' : 'a note below the totals';
      return [skippedRow(row.line, row.cells, `it is ${what}`)];
    };
    for (const batch of buffered) yield withExcludedRows(batch, lastRows(batch, MAX_NOTES + 1).flatMap(classify));
  });
}
