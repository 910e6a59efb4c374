// The row of sums that reports end with.
import { at } from '../../core/lists.js';
import { ColumnFormat, type Mark } from '../../values/column-format.js';
import { type Numeral, readNumeral } from '../../values/numerals.js';
import { type Cell, shownText } from '../../values/typed.js';
import { ParseError } from '../../values/types.js';
import { cellsOf, mapBatches, withExcludedRows } from '../batches.js';
import type { ExcludedRow, RowBatch, Source } from '../source.js';

const LABEL = /^\W*(?:grand )?totals?\b/i;
/** How many notes, such as who printed it, may follow the totals. */
const MAX_NOTES = 20;
const SCALE = 12;
const NUMBER_FORMATS = (['.', ','] as Mark[]).map((decimal) => new ColumnFormat({ decimal }, false));
const NO_SUM =
  'The row looks like totals, and none of its numbers is the sum of its column. Check that no row is missing; if it is a record, give --no-totals (source.totals: false)';

type Row = Pick<ExcludedRow, 'line' | 'cells'>;

function numeralOf(cell: Cell, habits: ColumnFormat): Numeral | undefined {
  if (cell === null || (typeof cell !== 'string' && cell.kind !== 'number')) return undefined;
  const numeral =
    typeof cell === 'string' ? readNumeral(cell.trim(), '', habits) : readNumeral(cell.text, '', at(NUMBER_FORMATS, 0));
  return numeral instanceof ParseError ? undefined : numeral;
}

const unitsOf = ({ negative, whole, fraction }: Numeral) =>
  BigInt(`${negative ? '-' : ''}${whole}${fraction.slice(0, SCALE).padEnd(SCALE, '0')}`);

function looksLikeTotals([label = '', ...others]: Cell[]): boolean {
  return (
    LABEL.test(shownText(label)) && others.every((cell) => NUMBER_FORMATS.some((habits) => numeralOf(cell, habits)))
  );
}

const has = ({ lines, failures }: RowBatch, row: Row | undefined) =>
  lines.some((line) => line === row?.line) || failures.some(({ line }) => line === row?.line);

/** The last rows of a batch that are not skipped, last first. */
function lastRows(batch: RowBatch, count: number): Row[] {
  const { lines, failures } = batch;
  const from = Math.max(lines.length - count, 0);
  const rows = lines.slice(from).map((line, i) => ({ line, cells: cellsOf(batch, from + i) }));
  const strays = failures.filter(({ skipped }) => !skipped).slice(-count);
  return [...rows, ...strays].sort((a, b) => b.line - a.line).slice(0, count);
}

/** Reads the file again, so that a file with no totals pays for no sums. A total may be rounded, as sheets show them. */
async function isSum(source: Source, totals: Row, fewest: number, isSubtotal: (row: Row) => boolean): Promise<boolean> {
  const width = source.headings.length;
  const tallies = totals.cells.slice(0, width).flatMap((cell, column) =>
    NUMBER_FORMATS.flatMap((habits) => {
      const total = numeralOf(cell, habits);
      return total ? { column, habits, total, sum: 0n, skipped: 0n, subtotals: 0n, count: 0 } : [];
    }),
  );
  for await (const batch of source.batches()) {
    const { lines, cells, failures } = batch;
    const isSub = lines.map((line, row) => isSubtotal({ line, cells: cellsOf(batch, row) }));
    for (const tally of tallies) {
      const add = (to: 'sum' | 'skipped' | 'subtotals', cell: Cell = '') => {
        const numeral = cell === '' ? undefined : numeralOf(cell, tally.habits);
        if (!numeral) return;
        tally[to] += unitsOf(numeral);
        tally.count++;
      };
      for (const [row, line] of lines.entries())
        if (line < totals.line) add(isSub[row] ? 'subtotals' : 'sum', cells[row * width + tally.column]);
      for (const stray of failures)
        if (stray.line < totals.line) add(stray.skipped ? 'skipped' : 'sum', stray.cells[tally.column]);
    }
  }
  // Whoever made the file did not know which of its rows skipIf would leave out, and a row that starts with Total may be a record.
  return tallies.some(({ total, sum, skipped, subtotals, count }) => {
    const decimals = Math.min(total.fraction.length || 6, 6);
    const gaps = [sum, sum + skipped, sum + subtotals, sum + skipped + subtotals].map((each) => each - unitsOf(total));
    return count >= fewest && gaps.some((gap) => (gap < 0n ? -gap : gap) * 2n <= 10n ** BigInt(SCALE - decimals));
  });
}

export function withTotals(source: Source, nulls: string[] = []): Source {
  const blanks = new Set(['', '-', '–', '—', ...nulls]);
  const isFilled = (cell: Cell) => !blanks.has(shownText(cell).trim());
  const filledOf = ({ cells }: Row) => cells.filter((cell, i) => source.headings[i] !== null && isFilled(cell));
  const isTotals = (row: Row) => looksLikeTotals(filledOf(row));
  const hasNumber = (row: Row) =>
    filledOf(row).some((cell) => NUMBER_FORMATS.some((habits) => numeralOf(cell, habits)));
  const isNote = (row: Row) =>
    filledOf(row).length < source.headings.length &&
    (filledOf(row).length === 1 || (filledOf(row).length === 2 && !hasNumber(row)));
  return mapBatches(source, async function* (batches) {
    // Batches are held back only while one of them may end in the totals.
    const held: RowBatch[] = [];
    let totals: Row | undefined;
    let isLast = false;
    for await (const batch of batches) {
      held.push(batch);
      const tail = held.toReversed().flatMap((each) => lastRows(each, MAX_NOTES + 1));
      // With no number, only the very last row can be the totals.
      const fits = (row: Row) => isTotals(row) && (row === tail[0] || hasNumber(row));
      const last = tail.slice(0, MAX_NOTES + 1).find((row) => !isNote(row) || fits(row));
      totals = last && fits(last) ? last : undefined;
      isLast = totals === tail[0];
      const from = totals ? held.findIndex((each) => has(each, totals)) : held.length;
      yield* held.splice(0, from);
    }
    if (!totals) return;
    const { line } = totals;
    // A record can equal the one before it by chance, and the rows after it would then be lost as notes.
    const isTrue = await isSum(source, totals, isLast ? 0 : 2, isTotals);
    const sums = filledOf(totals).slice(1).map(shownText).join();
    const verdictOn = (row: Row): ExcludedRow[] => {
      if (isTrue && row.line < line && isTotals(row) && filledOf(row).slice(1).map(shownText).join() === sums)
        return [{ ...row, skipped: true, message: 'Skipped, because it repeats the totals' }];
      if (!isTrue || row.line < line) return row.line === line ? [{ ...row, message: NO_SUM }] : [];
      const what = row.line === line ? 'the totals row' : 'a note below the totals';
      return [{ ...row, skipped: true, message: `Skipped, because it is ${what}` }];
    };
    for (const batch of held) yield withExcludedRows(batch, lastRows(batch, MAX_NOTES + 1).flatMap(verdictOn));
  });
}
