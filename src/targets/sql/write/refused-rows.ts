// Finds the rows that the database refuses where no check could foresee it.
import { LadingError } from '../../../core/errors.js';
import { figure } from '../../../core/wording.js';
import type { Violation } from '../constraints/failed-rows.js';
import { RuleChecker } from '../constraints/rule-checker.js';
import type { Rejection } from '../session.js';
import { refusedRow, writeBisecting } from './bisect.js';
import type { RecordWriter, WriteStep } from './writer.js';

/** The most rows that the database may refuse unforeseen in one run. Each costs several statements to find. */
export const MAX_REFUSALS = 20_000;

function searchStep(
  writer: RecordWriter,
  step: WriteStep,
  onRefusal: (line: number, refusal: Rejection) => void,
): Promise<void> {
  const write = (from: number, to: number) => writer.writeRange(step, from, to);
  return writeBisecting(writer.context.work.session, step.positions, write, (from, to, refusal) => {
    const ring = to - from > 1 ? ` (or another of the ${figure(to - from)} rows that refer to each other with it)` : '';
    const fallen = new Set(step.lines.slice(from, to));
    for (const line of fallen) onRefusal(line, { ...refusal, message: refusal.message + ring });
    // The next pass tells what becomes of the rows that need these. Trying each now would only cost a search.
    for (const line of fallen)
      for (const dependent of writer.dependents.get(line) ?? [])
        if (!writer.isLeftOut(dependent)) fallen.add(dependent);
    return writer.leaveOut([...fallen]);
  });
}

/** Fails the refused rows, and tells how many changes they were. What it writes on the way has to be taken back. */
export async function failRefused(writer: RecordWriter, cause: Rejection, allowance: number): Promise<number> {
  const { context, changes } = writer;
  const refused: [line: number, refusal: Rejection][] = [];
  await context.work.session.checkDeferred?.();
  for (const step of await writer.steps()) {
    await searchStep(writer, step, (line, refusal) => {
      if (refused.push([line, refusal]) <= allowance) return;
      throw new LadingError(
        `The database refused more than ${figure(MAX_REFUSALS)} rows that Lading could not check ahead, which is the limit. ` +
          `Mend the cause, or split the file. Of line ${line} it said: ${refusal.message}`,
      );
    });
  }
  if (refused.length === 0)
    throw new LadingError(`The database refused the rows together, and none of them alone: ${cause.message}`);

  // A row may have been refused only for want of another that was, so those with a fault of their own go first.
  const own = refused.filter(([, refusal]) => refusal.kind === 'row');
  const blamed = own.length > 0 ? own : refused;
  const charge = (refusal: Rejection): Violation => ({ slots: [], message: () => refusedRow(refusal) });
  await new RuleChecker(context, changes).failEach(new Map(blamed.map(([line, refusal]) => [line, charge(refusal)])));
  return blamed.length;
}
