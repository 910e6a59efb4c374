import { columnNamesOf, type SourceSettings } from '../../config/schemas/source.js';
import type { Issue } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { listed, quoted } from '../../core/wording.js';
import { type Cell, shownText } from '../../values/typed.js';
import type { Input } from '../input/input.js';
import { emptyFileError } from '../input/text.js';
import type { RowBatch, Source } from '../source.js';
import { findHeader, headerWarnings, headingsOf, NEEDS_NAMES, SAMPLE_ROWS, type SampleRow } from '../tables/header.js';
import { openWorksheet, type Worksheet } from './workbook.js';

const isFilled = (cell: Cell) => typeof cell !== 'string' || cell.trim() !== '';

async function sampleRows(sheet: Worksheet, from: number): Promise<SampleRow[]> {
  const early: SampleRow[] = [];
  for await (const { lines, rows } of sheet.rows()) {
    for (const [i, row] of rows.entries())
      if (at(lines, i) >= from && row.some(isFilled)) early.push({ line: at(lines, i), cells: row.map(shownText) });
    if (early.length >= SAMPLE_ROWS) break;
  }
  return early.slice(0, SAMPLE_ROWS);
}

/** A sheet has no fields to count, so a row is padded, and what stands beyond the last heading gets a warning. */
async function* readRows(
  sheet: Worksheet,
  from: number,
  width: number,
  onSurplus: (line: number) => void,
): AsyncGenerator<RowBatch> {
  for await (const { lines, rows, fraction } of sheet.rows()) {
    const batch: RowBatch = { lines: [], cells: [], failures: [], fraction };
    for (const [i, row] of rows.entries()) {
      const line = at(lines, i);
      if (line < from || !row.some(isFilled)) continue;
      if (row.length > width && row.slice(width).some(isFilled)) onSurplus(line);
      batch.lines.push(line);
      for (let cell = 0; cell < width; cell++) batch.cells.push(row[cell] ?? '');
    }
    yield batch;
  }
}

export async function openXlsx(input: Input, settings: SourceSettings, expected: string[]): Promise<Source> {
  const { header: wanted = true } = settings;
  const names = columnNamesOf(settings);
  if (wanted === false && !names) throw NEEDS_NAMES;
  await input.checkUnchanged();
  const sheet = await input.cached(`sheet ${settings.sheet}`, () => openWorksheet(input, settings.sheet));
  const early = await sampleRows(sheet, typeof wanted === 'number' ? wanted : 1);
  const others = `The workbook also has ${listed(sheet.otherSheets.map(quoted))}. Name one with --sheet (source.sheet)`;
  const hasOthers = settings.sheet === undefined && sheet.otherSheets.length > 0;
  if (early.length === 0)
    throw emptyFileError(`The sheet ${quoted(sheet.name)} of ${input.name}`, hasOthers ? `. ${others}` : '');

  const found = wanted === true ? findHeader(early, expected) : undefined;
  const header = wanted === false ? undefined : (found ?? at(early, 0));
  const headings = headingsOf(input.name, header?.cells, names);
  const warnings: Issue[] = [...(found?.warnings ?? []), ...headerWarnings(header?.cells, names)];
  if (hasOthers) warnings.push({ message: `Only the sheet ${quoted(sheet.name)} is read. ${others}` });
  let hasSurplus = false;
  const onSurplus = (line: number) => {
    if (!hasSurplus) warnings.push({ line, message: 'A value stands beyond the last heading, and is not imported' });
    hasSurplus = true;
  };
  return {
    headings,
    header: header?.cells,
    hasNoHeader: !header,
    hasErrorCells: true,
    notation: { epoch: sheet.epoch },
    warnings,
    async *batches() {
      yield* readRows(sheet, (header?.line ?? 0) + 1, headings.length, onSurplus);
      await input.checkUnchanged();
    },
  };
}
