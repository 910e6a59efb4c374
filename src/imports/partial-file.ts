import { Stop } from '../problems.js';
import type { Script } from '../targets/target.js';

/** A statement that deletes what the file lacks would, given only a file's failed rows, delete all that landed. */
export function refuseDeletesForPart(script: Script): void {
  for (const step of [...script.import, ...script.results]) {
    if (typeof step === 'number' || !step.changesRecords) continue;
    const message = `These are only a file's failed rows, and the statement ${step.start} may delete those that landed. Import the whole file again, or add --force`;
    throw new Stop([{ ...step.place, message }]);
  }
}
