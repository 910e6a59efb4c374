// A statement takes the rows that it is given for the whole file. Given a part, one that retires what the file lacks would
// retire all the rest.

import { isSameMethod } from '../../config/method-names.js';
import { type Issue, LadingError } from '../../core/errors.js';
import { overrideRemedy } from '../../core/remedies.js';
import { mentionsStaging } from '../../mapping/compile/script.js';
import { unquote } from '../../targets/sql/syntax/tokens.js';
import type { Located, Statement } from '../../targets/target.js';
import type { RowStream } from '../row-stream.js';

/** The built-in methods that can be statements. Neither writes to the database. */
const BUILT_IN = ['Document/Generate', 'Message/Send'];

/** The template's statements that need the whole file. */
export function writingStatementsOf({ bound: { script, compiled } }: RowStream): Located<Statement>[] {
  if (compiled.template.statements?.allowPartialFile) return [];
  // The rows of a query in the import statement go nowhere, so a function there is run for its effect.
  const imports = script.import
    .filter((step) => typeof step !== 'number')
    .filter((step) => step.writes || step.callsFunction);
  return [...imports, ...script.results.filter(({ writes }) => writes)].filter(
    ({ start }) => !BUILT_IN.some((name) => isSameMethod(name, start)),
  );
}

/** Why the statements are not given every row of a whole file, and what to do about it. */
function gapIn({ source, options, seen, bound }: RowStream): [cause: string, advice: string] | undefined {
  if (source.isRejects) return ['a rejects file has only the rows that failed', 'Correct and import the whole file'];
  if (options.lines) return ["this run has only some of the file's rows", 'Import the whole file again'];
  if (seen.unreadableLine !== undefined)
    return [`line ${seen.unreadableLine} cannot be read, so the statement would not see it`, 'Correct the file'];
  if (seen.rows === 0 && bound.compiled.template.source?.format !== 'raw')
    return ['the file has no rows', 'Check the file'];
  return undefined;
}

/** Whether a statement names a table that the template's records are merged into. */
function namesOwnTable({ parts }: Statement, { bound }: RowStream): boolean {
  const tokens = parts.flatMap((part) => (typeof part === 'string' ? unquote(part).toLowerCase() : []));
  return bound.records.some(({ table }) => tokens.includes(table.name.toLowerCase()));
}

const refusal = ({ place, start }: Located<Statement>, cause: string, advice: string): Issue => ({
  ...place,
  code: 'partial_file',
  message: `The statement ${start} writes to the database, and ${cause}. ${advice}, or set statements.allowPartialFile if the statement is safe for a part of a file`,
  remedy: overrideRemedy('partialFile', 'To allow it for this run only'),
});

/**
 * Stops a run whose statements would write from a part of its file. Call it once the file is read, and again before the
 * commit, since rows can fail later and a method shows only by running that it writes.
 */
export function refusePartialFile(rows: RowStream, intent: 'plan' | 'import'): void {
  const writers = writingStatementsOf(rows);
  const [first] = writers;
  const gap = first && gapIn(rows);
  if (gap) throw new LadingError([refusal(first, ...gap)]);
  const limited = intent === 'import' && limitIssue(rows);
  if (limited) throw new LadingError([limited]);
  if (!first || rows.options.counter.failed === 0) return;
  // A failed row stays in {Staging}, where a statement can see it. "DELETE FROM t; {Merge.t}" would just lose its record.
  const steps = rows.bound.script.import;
  const beforeMerge = steps.slice(0, steps.findLastIndex((step) => typeof step === 'number') + 1);
  const reset = writers.find(
    (each) => each.changesRecords && !mentionsStaging(each) && beforeMerge.includes(each) && namesOwnTable(each, rows),
  );
  if (reset)
    throw new LadingError([
      refusal(reset, 'the merge after it cannot put back the records of rows that failed', 'Correct those rows'),
    ]);
}

/** The issue of a limit that the file has reached. A plan of the first rows is useful, so for a plan it is a warning. */
export function limitIssue(rows: RowStream): Issue | undefined {
  const [first] = writingStatementsOf(rows);
  const { counter, limit = Infinity } = rows.options;
  if (!first || counter.read < limit) return undefined;
  return refusal(first, "an import with a limit would give it only the file's first rows", 'Import without the limit');
}
