import { listed, quoted } from '../../core/wording.js';
import type { Cell } from '../../values/typed.js';
import { Archive } from './archive.js';
import type { OpenFile } from './bytes.js';
import type { WorkbookContext } from './cells.js';
import { type Contents, contentsOf, stylesOf, type Tab } from './contents.js';
import { damaged, inPart, toFileError, WorkbookError } from './errors.js';
import { LIMITS } from './limits.js';
import { type MergedRanges, readMergedRanges } from './merged-cells.js';
import { checkIsZip } from './other-formats.js';
import { XmlScanner } from './scanner.js';
import { SheetReader } from './sheet-reader.js';
import { StringStore } from './string-store.js';
import { SharedStrings } from './strings.js';

export type { OpenFile };
export { LIMITS };

/** Rows with no value are left out. */
export interface SheetRows {
  /** The sheet's own row numbers. */
  lines: number[];
  /** From column A to the last cell with a value. An empty cell is `''`. */
  rows: Cell[][];
  /** The share of the sheet read so far. */
  fraction: number;
}

export interface Worksheet {
  name: string;
  epoch: 1900 | 1904;
  /** The other visible worksheets. */
  otherSheets: string[];
  /** Each call reads from the top, whatever others are doing, and may be given up at any point. */
  rows(): AsyncIterable<SheetRows>;
  /** Frees the temporary file that a workbook with much text needs. Otherwise garbage collection does, in its time. */
  close(): void;
}

const BATCH_CELLS = 4096;
/** A few characters can stand for a row of thousands of cells, so a batch's size is checked this often. */
const STEP_LENGTH = 8192;

function findTab(tabs: Tab[], sheet: string | number): Tab | undefined {
  const name = String(sheet);
  const named =
    tabs.find((tab) => tab.name === name) ?? tabs.find((tab) => tab.name.toLowerCase() === name.toLowerCase());
  const placed = /^\d+$/.test(name) ? tabs[Number(name) - 1] : undefined;
  return typeof sheet === 'number' ? (placed ?? named) : (named ?? placed);
}

function chooseTab(tabs: Tab[], sheet: string | number | undefined): Tab {
  const tab = sheet === undefined ? tabs.find((each) => each.visible && each.isWorksheet) : findTab(tabs, sheet);
  if (tab?.isWorksheet) return tab;
  const names = tabs
    .filter((each) => each.isWorksheet)
    .map((each) => quoted(each.name) + (each.visible ? '' : ' (hidden)'));
  if (names.length === 0) throw new WorkbookError('has no worksheet', 'Import the workbook that holds the data');
  const remedy = `Set source.sheet to one of: ${listed(names, 30)}`;
  if (tab) throw new WorkbookError(`has no cells on ${quoted(tab.name)}, which is a chart or a macro sheet`, remedy);
  if (sheet === undefined) throw new WorkbookError('has no visible worksheet', remedy);
  throw new WorkbookError(`has no sheet ${typeof sheet === 'number' ? sheet : quoted(sheet)}`, remedy);
}

/** Some writers name parts that they leave out. That is a fault only once a cell needs them. */
async function readContext(archive: Archive, contents: Contents, shelf: StringStore): Promise<WorkbookContext> {
  const { epoch, uncalculated, styles } = contents;
  const formats = styles === undefined ? undefined : archive.has(styles) ? await stylesOf(archive, styles) : [];
  const strings = new SharedStrings(shelf);
  if (contents.strings !== undefined && archive.has(contents.strings))
    await archive.scan(contents.strings, LIMITS.sharedStringBytes, strings);
  return { epoch, uncalculated, formats, strings };
}

async function* readRows(
  archive: Archive,
  part: string,
  book: WorkbookContext,
  merges: MergedRanges,
): AsyncGenerator<SheetRows> {
  const grid = new SheetReader(book, merges);
  const scanner = new XmlScanner(grid);
  for await (const [text, fraction] of archive.text(part, LIMITS.sheetBytes)) {
    for (let at = 0; at < text.length; ) {
      // Longer steps while a long text is held keep it from being copied over and over.
      const step = Math.max(STEP_LENGTH, scanner.pendingLength);
      scanner.push(text.slice(at, at + step));
      at += step;
      if (grid.cellsWaiting < BATCH_CELLS) continue;
      const batch = grid.take();
      if (batch.rows.length > 0) yield { ...batch, fraction };
    }
  }
  scanner.end();
  const batch = grid.take();
  if (batch.rows.length > 0) yield { ...batch, fraction: 1 };
}

/**
 * Opens a sheet by its name, or by its place from 1 among all the tabs, hidden ones too; by default, the first visible
 * worksheet. Every checksum is tested here, but a fault in the sheet's XML shows only when `rows` reaches it.
 */
export async function openWorksheet(file: OpenFile, sheet?: string | number): Promise<Worksheet> {
  const shelf = new StringStore();
  try {
    await checkIsZip(file);
    const archive = await Archive.open(file);
    const contents = await contentsOf(archive);
    const tab = chooseTab(contents.tabs, sheet);
    const { name, part } = tab;
    if (part === undefined) throw damaged(`the sheet ${quoted(name)} is missing`);
    // The search mostly waits for zlib's thread, so the strings are read meanwhile. Neither may outlast a failure.
    const search = readMergedRanges(archive, part).catch((error) => Promise.reject(inPart(error, part)));
    const loading = readContext(archive, contents, shelf);
    await Promise.allSettled([search, loading]);
    const [merges, book] = [await search, await loading];
    return {
      name,
      epoch: contents.epoch,
      otherSheets: contents.tabs
        .filter((each) => each !== tab && each.visible && each.isWorksheet)
        .map((each) => each.name),
      async *rows() {
        try {
          yield* readRows(archive, part, book, merges);
        } catch (error) {
          throw toFileError(inPart(error, part), file.name);
        }
      },
      close: () => shelf.close(),
    };
  } catch (error) {
    shelf.close();
    throw toFileError(error, file.name);
  }
}
