import type { History } from '../history/history.js';
import { failuresOf } from '../history/outcomes.js';
import type { RunRecord } from '../history/record.js';
import { unrepeatableLines } from '../history/unrepeatable.js';
import type { StoredReading, StoredSetup } from '../imports/setup.js';
import { cellsOf, rowsOf } from '../sources/batches.js';
import { markedRun, markOf } from '../sources/held-rows.js';
import { Input } from '../sources/input.js';
import { openSource } from '../sources/open.js';
import { noteOn, REJECT_COLUMNS, rejectsLine } from '../sources/rejects.js';
import type { Cell } from '../values/typed.js';

/** The text of a run's rejects file. */
export async function* rejectsOf(history: History, run: RunRecord, storedFile: string): AsyncGenerator<string> {
  const folder = history.keptFolderOf(run);
  const unrepeatable = await unrepeatableLines(history, run);
  const failures = await failuresOf(folder);
  const settings = (await folder.load<StoredSetup>('setup'))?.snapshot.source;
  const { settled = {}, ...around } = (await folder.load<StoredReading>('reading')) ?? {};
  const input = await Input.open(storedFile, undefined, run.file);
  try {
    const source = await openSource(input, settings, around);
    const { headings } = source;
    const delimiter = source.found?.delimiter === ';' ? ';' : ',';
    const columns = headings.flatMap((heading, cell) => (heading === null ? [] : { heading, cell }));
    const habitsOf = (heading: string) =>
      (Object.hasOwn(settled, heading) && settled[heading]) || { mark: settings?.decimal };
    // The byte order mark tells a spreadsheet, and Lading, that this is UTF-8.
    yield `\ufeff${rejectsLine([...columns.map(({ heading }) => heading), ...REJECT_COLUMNS], delimiter)}`;
    for await (const whole of source.batches()) {
      const batch = rowsOf(whole, (line) => failures.get(line)?.outcome === 'failed');
      const rows = [...batch.lines.map((line, row) => ({ line, cells: cellsOf(batch, row) })), ...batch.failures];
      for (const { line, cells } of rows.sort((a, b) => a.line - b.line)) {
        const { column, message } = failures.get(line)?.error ?? { message: '' };
        const own = columns.map(({ cell }): Cell => (cells[cell] === undefined ? '' : cells[cell]));
        const notes = columns.map(({ heading }, i) =>
          noteOn(heading, own[i] as Cell, habitsOf(heading), heading === column),
        );
        // A row that came from a rejects file keeps its mark.
        const mark = markOf(unrepeatable.has(line) ? run.run : markedRun(source, cells));
        const error = (column ? `${column}: ${message}` : message) + mark + notes.join('');
        // Surplus fields stay beyond the last column, so that the row fails again until someone has looked at them.
        yield rejectsLine([...own, String(line), error, ...cells.slice(headings.length)], delimiter);
      }
    }
  } finally {
    await input.close();
  }
}
