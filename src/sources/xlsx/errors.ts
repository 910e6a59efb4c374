import { InvalidFileError } from '../../core/errors.js';
import { figure } from '../../core/wording.js';

/** A fault found by code that does not know the file's name. The message continues a sentence that starts with it. */
export class WorkbookError extends Error {
  constructor(
    readonly reason: string,
    readonly advice: string,
    public part?: string,
  ) {
    super(reason);
  }
}

export const SAVE_AGAIN = 'Save it from its program as an Excel workbook (.xlsx) or as CSV';

export const damaged = (cause: string) =>
  new WorkbookError(`is damaged: ${cause}`, 'Get a new copy, or open it in Excel and save it again');

export const malformed = (cause: string) => damaged(`its XML is malformed, with ${cause}`);

export const tooLarge = (most: number, things: string) =>
  new WorkbookError(`is too large: it has more than ${figure(most)} ${things}`, 'Split it, or save the sheet as CSV');

/** Notes where a fault lies, for a caller to throw. */
export function inPart(error: unknown, part: string): unknown {
  if (error instanceof WorkbookError) error.part ??= part;
  return error;
}

/** Puts a fault in words for the user. Other errors, such as those of the disk, are not the file's fault. */
export function toFileError(error: unknown, file: string): unknown {
  if (!(error instanceof WorkbookError)) return error;
  return new InvalidFileError(`${file} ${error.reason}${error.part ? ` (in ${error.part})` : ''}. ${error.advice}`);
}
