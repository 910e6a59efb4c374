// The rejects file: failed rows as CSV that is safe to open in a spreadsheet, and that imports again once mended.

export const REJECT_COLUMNS = ['_line', '_error'];

/** A spreadsheet would run these as formulas. A plain negative number is harmless, and stays a number. */
const RISKY = /^(?!-\d[\d.,]*$)\s*[=+\-@]|^['\t\r]/;

export function rejectsLine(cells: string[], delimiter: string): string {
  const written = cells.map((cell) => {
    const safe = RISKY.test(cell) ? `'${cell}` : cell;
    // Any separator is quoted, since a spreadsheet may split at another than the file's.
    return /["\r\n,;\t|]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  });
  return `${written.join(delimiter)}\r\n`;
}

export const unescaped = (cell: string) => (cell[0] === "'" && RISKY.test(cell.slice(1)) ? cell.slice(1) : cell);

/** Whether a file's text starts with the header of a rejects file. */
export const isRejects = (start: string) =>
  /^(?:"[^"]*"|[^"\r\n])*[,;\t]"?_line"?[,;\t]"?_error"?[,;\t]*(?:[\r\n]|$)/.test(start.slice(0, 20_000));
