// Where a write filled an empty table, the order of the ids gives each record's line, and the journal needs no join.
import type { Journal, ManifestRecord } from '../../journal.js';
import { OUTCOME_LETTERS } from '../../outcomes.js';
import { fingerprintColumns, insertedFingerprint, manifestRecord, recordedIdentity } from '../journal/recorder.js';
import type { Session } from '../session.js';
import type { StagingLayout } from '../stage/layout.js';
import { putDigits } from '../stage/tsv.js';

const [TAB, LF] = [9, 10];
/** A row has at least four bytes, and its line adds at most eleven. */
const GROWTH = 4;

/** Whether records that are inserted in the file's order get rising ids, and no trigger or rule writes to the table. */
export function assignsIdsInOrder(layout: StagingLayout): boolean {
  const { table, slots } = layout;
  return (
    table.risingId !== undefined &&
    table.writeTimeChecks.length === 0 &&
    !slots.some(({ column }) => column.counter) &&
    recordedIdentity(layout).length > 0
  );
}

/** Returns a function that puts the next line number before each row. A chunk may end in the middle of a row. */
function lineNumberer(lines: Iterator<number, void>): (chunk: Buffer) => Buffer {
  let isAtStart = true;
  return (chunk) => {
    const bytes = Buffer.allocUnsafe(chunk.length * GROWTH + 32);
    let end = 0;
    for (let i = 0; i < chunk.length; ) {
      if (isAtStart) {
        end = putDigits(bytes, end, lines.next().value ?? 0);
        bytes[end++] = TAB;
      }
      let byte = 0;
      while (i < chunk.length && byte !== LF) {
        byte = chunk[i++] as number;
        bytes[end++] = byte;
      }
      isAtStart = byte === LF;
    }
    return bytes.subarray(0, end);
  };
}

/**
 * Journals every record of the table as inserted by the next of `lines`, each of which has inserted one.
 * Returns nothing if the table has any other record, as when the application has just added one.
 */
export async function journalInIdOrder(
  layout: StagingLayout,
  session: Session,
  { journal, position }: { journal: Journal; position: number },
  lines: Iterator<number, void>,
  inserted: number,
): Promise<ManifestRecord | undefined> {
  const { dialect, table } = layout;
  const identity = recordedIdentity(layout).map((column) => dialect.exactText(`t.${column.sql}`, column));
  const part = journal.open(`rows-${position}`);
  const numbered = lineNumberer(lines);
  const count = await session.dump(
    `SELECT '${OUTCOME_LETTERS.inserted}', ${insertedFingerprint(dialect, fingerprintColumns(layout))}, ${identity} FROM ${table.sql} t ORDER BY t.${table.risingId?.sql}`,
    (chunk) => part.write(numbered(chunk)),
  );
  part.end();
  return count === inserted ? manifestRecord(layout, position, []) : undefined;
}
