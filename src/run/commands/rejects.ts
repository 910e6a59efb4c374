import { unrepeatableLines } from '../../history/guards/unrepeatable-rows.js';
import type { History } from '../../history/history.js';
import { failuresOf } from '../../history/outcomes.js';
import type { RunRecord } from '../../history/record.js';
import { stillFailed } from '../../history/still-failed.js';
import { describeForSender } from '../../sources/rejects/error-text.js';
import { formatNote, formatRejectsLine, REJECT_COLUMNS } from '../../sources/rejects/file.js';
import { partlyDoneMark, partlyDoneRun } from '../../sources/rejects/partly-done.js';
import { formatTag } from '../../sources/rejects/tags.js';
import type { Cell } from '../../values/typed.js';
import { reopenStoredFile } from '../rejects/reopen.js';

/** The text of a run's rejects file. */
export async function* rejectsOf(
  history: History,
  run: RunRecord,
  storedFile: string,
  onlyLeft = false,
): AsyncGenerator<string> {
  const folder = history.requireFolder(run);
  const unrepeatable = await unrepeatableLines(history, run);
  const failures = await failuresOf(folder);
  const among = onlyLeft ? await stillFailed(history, run) : failures.keys();
  const lines = new Set([...among].filter((line) => failures.get(line)?.outcome === 'failed'));
  const { source, formatOf, repairedRows, close } = await reopenStoredFile(folder, storedFile, run.file, lines);
  try {
    const { headings } = source;
    const delimiter = source.detectedSettings?.delimiter === ';' ? ';' : ',';
    const columns = headings.flatMap((heading, cell) => (heading === null ? [] : { heading, cell }));
    // The byte order mark tells a spreadsheet, and Lading, that this is UTF-8.
    yield `\ufeff${formatRejectsLine([...columns.map(({ heading }) => heading), ...REJECT_COLUMNS], delimiter)}`;
    for await (const { line, cells } of repairedRows()) {
      const issue = failures.get(line)?.error ?? { message: '', column: undefined };
      const own = columns.map(({ cell }): Cell => (cells[cell] === undefined ? '' : cells[cell]));
      const notes = columns.map(({ heading }, i) =>
        formatNote(heading, own[i] as Cell, formatOf(heading), heading === issue.column),
      );
      // A row that came from a rejects file keeps its mark.
      const mark = partlyDoneMark(unrepeatable.has(line) ? run.run : partlyDoneRun(source, cells));
      const error = describeForSender(issue) + mark + formatTag(run.run, line) + notes.join('');
      // Surplus fields stay beyond the last column, so that the row fails again until someone has looked at them.
      yield formatRejectsLine([...own, String(line), error, ...cells.slice(headings.length)], delimiter);
    }
  } finally {
    await close();
  }
}
