import { LadingError } from '../../core/errors.js';
import { openCsv } from '../csv/source.js';
import type { Input } from '../input/input.js';
import { detectFormat, loadReader } from '../registry.js';
import type { Source } from '../source.js';
import { hasRejectsHeader, readAsRejects, startsWithRejectsHeader } from './file.js';

const MAX_HEADER_BYTES = 40_000;

/**
 * Opens the input if it is a rejects file. That is CSV whatever the format of the original file was, unless somebody
 * has saved it as a workbook.
 */
export async function openRejects(input: Input, encoding: string | undefined): Promise<Source | undefined> {
  const start = await input.firstBytes(MAX_HEADER_BYTES);
  if (start.startsWith('PK') && detectFormat({}, input.name) === 'xlsx') {
    const reader = await loadReader('xlsx');
    const table = await reader.open(input, { header: 1 }, {}).catch((error: unknown) => {
      // The import may want another sheet. If the error concerns it too, opening the file for the import reports it.
      if (!(error instanceof LadingError)) throw error;
    });
    return table && hasRejectsHeader(table) ? readAsRejects(table) : undefined;
  }
  if (!startsWithRejectsHeader(start.replace(/^\xef\xbb\xbf|\0/g, ''))) return undefined;
  return readAsRejects(await openCsv(input, { encoding, header: 1 }, []));
}
