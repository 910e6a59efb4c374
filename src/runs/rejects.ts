import type { RunFolder } from '../history/folder.js';
import { failuresOf } from '../history/outcomes.js';
import { noteOn, REJECT_COLUMNS, rejectsLine } from '../sources/rejects.js';
import type { Cell } from '../values/typed.js';
import { reopen } from './failures.js';

/** The text of a run's rejects file. `name` is what its stored file was called. */
export async function* rejectsOf(folder: RunFolder, storedFile: string, name: string): AsyncGenerator<string> {
  const failures = await failuresOf(folder);
  const lines = new Set([...failures.keys()].filter((line) => failures.get(line)?.outcome === 'failed'));
  const { source, settings, settled, rows, close } = await reopen(folder, storedFile, name, lines);
  try {
    const { headings } = source;
    const delimiter = source.found?.delimiter === ';' ? ';' : ',';
    const columns = headings.flatMap((heading, cell) => (heading === null ? [] : { heading, cell }));
    const habitsOf = (heading: string) =>
      (Object.hasOwn(settled, heading) && settled[heading]) || { mark: settings?.decimal };
    // The byte order mark tells a spreadsheet, and Lading, that this is UTF-8.
    yield `\ufeff${rejectsLine([...columns.map(({ heading }) => heading), ...REJECT_COLUMNS], delimiter)}`;
    for await (const { line, cells } of rows) {
      const { column, message } = failures.get(line)?.error ?? { message: '' };
      const own = columns.map(({ cell }): Cell => (cells[cell] === undefined ? '' : cells[cell]));
      const notes = columns.map(({ heading }, i) =>
        noteOn(heading, own[i] as Cell, habitsOf(heading), heading === column),
      );
      const error = (column ? `${column}: ${message}` : message) + notes.join('');
      // Surplus fields stay beyond the last column, so that the row fails again until someone has looked at them.
      yield rejectsLine([...own, String(line), error, ...cells.slice(headings.length)], delimiter);
    }
  } finally {
    await close();
  }
}
