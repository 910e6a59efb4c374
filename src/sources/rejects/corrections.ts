// Corrections to a stored file's failed rows, laid over it as it is read.

import { LadingError } from '../../core/errors.js';
import { suggestion } from '../../core/names.js';
import { quoted } from '../../core/wording.js';
import type { DetectedFormat } from '../../values/column-format.js';
import type { Cell } from '../../values/typed.js';
import type { Notation } from '../../values/types.js';
import { cellsOf, filterRows, mapBatches } from '../batches.js';
import type { RowBatch, Source } from '../source.js';
import { applyColumnFormat } from './file.js';

export interface Mend {
  line: number;
  /** Where a row of import XML has nested items: which, from 0 for the row's own. */
  item?: number;
  /** By column. A row whose fields could not be told apart stays failed unless all its columns are given. */
  cells: Record<string, string>;
}

/** The columns that hold values, with their places in a row. Import XML starts with two that give an item's kind and depth. */
export const valueColumns = ({ headings, items }: Source) =>
  headings.flatMap((heading, cell) => (heading === null || (items && cell < 2) ? [] : { heading, cell }));

type ByColumn = Record<string, DetectedFormat>;

/** How the whole file wrote each column. A setting that is `stated` since may overturn that, and what a retry's `own` rows show may not. */
export function formatsForRetry(whole: ByColumn, stated: Notation = {}, own: ByColumn = {}): ByColumn {
  const of = (heading: string): DetectedFormat => ({
    mark: stated.decimal ?? whole[heading]?.mark ?? own[heading]?.mark,
    order: stated.dateFormat ? undefined : (whole[heading]?.order ?? own[heading]?.order),
  });
  return Object.fromEntries(Object.keys({ ...whole, ...own }).map((heading) => [heading, of(heading)]));
}

/** Only some lines of the source. Later mends are laid over earlier ones. */
export function applyCorrections(source: Source, only: Set<number>, mends: Mend[], settled: ByColumn = {}): Source {
  const columns = valueColumns(source);
  const names = columns.map(({ heading }) => heading);
  const byLine = new Map<number, Map<string, string>[]>();
  for (const { line, item = 0, cells } of mends) {
    const unknown = Object.keys(cells).find((name) => !names.includes(name));
    if (unknown !== undefined)
      throw new LadingError(
        `The mend of line ${line} names ${quoted(unknown)}, which is no column.${suggestion(unknown, names)}`,
      );
    const items = byLine.get(line) ?? [];
    items[item] = new Map([...(items[item] ?? []), ...Object.entries(cells)]);
    byLine.set(line, items);
  }

  function rowOf(line: number, cells: Cell[], given?: Map<string, string>) {
    const own = source.headings.map((_, cell): Cell => (cells[cell] === undefined ? '' : cells[cell]));
    for (const { heading, cell } of columns) {
      const value = given?.get(heading) ?? (own[cell] as Cell);
      own[cell] = applyColumnFormat(value, settled[heading] ?? {});
    }
    return { line, cells: own };
  }

  function mend(batch: RowBatch): RowBatch {
    const seen = new Map<number, number>();
    const rows = batch.lines.map((line, row) => {
      const item = seen.get(line) ?? 0;
      seen.set(line, item + 1);
      return rowOf(line, cellsOf(batch, row), byLine.get(line)?.[item]);
    });
    for (const [line, count] of seen)
      if ((byLine.get(line)?.length ?? 0) > count)
        throw new LadingError(`The mend of line ${line} names an item that the row lacks. Its last is ${count - 1}`);
    const failures = batch.failures.filter(({ line, cells, skipped }) => {
      const given = byLine.get(line)?.[0];
      if (skipped || source.items || !names.every((name) => given?.has(name))) return true;
      rows.push(rowOf(line, cells, given));
      return false;
    });
    rows.sort((a, b) => a.line - b.line);
    return { ...batch, lines: rows.map(({ line }) => line), cells: rows.flatMap(({ cells }) => cells), failures };
  }

  return mapBatches(source, async function* (batches) {
    for await (const batch of batches) yield mend(filterRows(batch, (line) => only.has(line)));
  });
}
