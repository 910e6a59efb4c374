// Compares the rows of a file that has grown with the rows of its earlier, shorter content.
import { cellsOf } from '../../sources/batches.js';
import type { Source } from '../../sources/source.js';
import { type Cell, shownText } from '../../values/typed.js';

interface Row {
  line: number;
  cells: Cell[];
  /** False for a row that the source itself fails or skips. */
  isData: boolean;
}

export interface Comparison {
  /** The first line of the longer file that the shorter one does not have in the same form. */
  firstNewLine: number;
  /** The lines from there on where the shorter file has a data row. Usually that is one row, which was cut short. */
  cutLines: number[];
  /** The headings whose values differ, if exactly one row was cut. */
  cutColumns?: string[];
}

async function* rowsIn(source: Source): AsyncGenerator<Row, undefined> {
  for await (const batch of source.batches()) {
    const rows = batch.lines.map((line, row): Row => ({ line, cells: cellsOf(batch, row), isData: true }));
    const others = batch.failures.map(({ line, cells }): Row => ({ line, cells, isData: false }));
    yield* [...rows, ...others].sort((a, b) => a.line - b.line);
  }
}

export async function compareRows(shorter: Source, longer: Source): Promise<Comparison> {
  // In JSON Lines, the added items can bring new columns.
  const positions = longer.headings.map((heading, cell) =>
    shorter.headings[cell] === heading ? cell : shorter.headings.indexOf(heading),
  );
  const changedColumns = (before: Row, after: Row) =>
    longer.headings.filter(
      (heading, cell): heading is string =>
        heading !== null &&
        shownText(before.cells[positions[cell] ?? -1] ?? null) !== shownText(after.cells[cell] ?? null),
    );
  const rest = rowsIn(longer);
  const comparison: Comparison = { firstNewLine: 1, cutLines: [] };
  let hasDiverged = false;
  try {
    for await (const before of rowsIn(shorter)) {
      let columns: string[] | undefined;
      if (!hasDiverged) {
        const { value: after } = await rest.next();
        if (after?.line === before.line && after.isData === before.isData) columns = changedColumns(before, after);
        hasDiverged = columns?.length !== 0;
        comparison.firstNewLine = hasDiverged ? Math.min(before.line, after?.line ?? Infinity) : before.line + 1;
      }
      if (!hasDiverged || !before.isData) continue;
      comparison.cutLines.push(before.line);
      comparison.cutColumns = columns;
    }
  } finally {
    await rest.return(undefined);
  }
  return comparison;
}
