import { quoted } from '../../core/wording.js';
import type { Cell } from '../../values/typed.js';
import { cellOf, type StoredCell, type WorkbookContext } from './cells.js';
import { damaged, tooLarge } from './errors.js';
import { LIMITS } from './limits.js';
import { MergedCellFiller, type MergedRanges } from './merged-cells.js';
import { columnOf, referenceTo, rowOf, wholeNumber } from './references.js';
import type { Listener, Tag } from './scanner.js';
import { appendCellText, RichText } from './strings.js';

/** Element depths in a sheet. Names are not enough: drawings and extensions also have elements named `row` and `f`. */
const [ROOT, SECTION, ROW, CELL, CONTENT] = [1, 2, 3, 4, 5];

/** The form in which Excel writes nearly every cell. One match takes half the time of scanning its four tags. */
const USUAL_CELL = /<c r="(\w+)"(?: s="(\d+)")?(?: t="(\w+)")?><v>([-+.\w]{1,40})<\/v><\/c>/y;

/** Builds rows from the XML events of a worksheet. */
export class SheetReader implements Listener {
  readonly #context: WorkbookContext;
  readonly #mergedCells: MergedCellFiller;
  readonly #richText = new RichText();
  /** Reused for every cell, to avoid allocations. It keeps the position of the latest cell. */
  readonly #cell: StoredCell = {
    line: 0,
    column: -1,
    type: 'n',
    style: undefined,
    hasFormula: false,
    value: undefined,
    inline: undefined,
  };
  #lines: number[] = [];
  #rows: Cell[][] = [];
  #row: Cell[] = [];
  #lastLine = 0;
  #lineIsKnown = false;
  #inside: 'v' | 'is' | undefined;
  /** The depth of the element that is being skipped, or 0. */
  #skipDepth = 0;
  #cells = 0;
  #cellsTaken = 0;

  constructor(context: WorkbookContext, merges: MergedRanges) {
    this.#context = context;
    this.#mergedCells = new MergedCellFiller(merges);
  }

  get cellsWaiting(): number {
    return this.#cells - this.#cellsTaken;
  }

  /** Returns the rows that have ended since the last call. */
  take(): { lines: number[]; rows: Cell[][] } {
    const taken = { lines: this.#lines, rows: this.#rows };
    [this.#lines, this.#rows, this.#cellsTaken] = [[], [], this.#cells];
    return taken;
  }

  open(name: string, depth: number, tag: Tag): void {
    if (this.#skipDepth > 0) return;
    if (depth === CELL && name === 'c') this.#openCell(tag.attribute('r'), tag.attribute('s'), tag.attribute('t'));
    else if (depth === CONTENT && name === 'v' && this.#cell.value === undefined) {
      this.#inside = 'v';
      this.#cell.value = '';
    } else if (this.#inside === 'is') this.#richText.open(name, depth);
    else if (depth === ROW && name === 'row') this.#openRow(tag);
    else if (depth === CONTENT && name === 'is' && this.#cell.inline === undefined) this.#inside = 'is';
    else if (depth === CONTENT && name === 'f') {
      this.#cell.hasFormula = true;
      this.#skipDepth = depth;
    } else if (depth === SECTION ? name !== 'sheetData' : name === 'extLst') this.#skipDepth = depth;
    // Any other element among the rows may hold values, which must not be dropped silently.
    else if (depth !== SECTION && !(depth === ROOT && name === 'worksheet'))
      throw damaged(`the element ${quoted(name)} is out of place after row ${this.#lastLine}`);
  }

  close(name: string, depth: number): void {
    if (this.#skipDepth > 0) {
      if (depth === this.#skipDepth) this.#skipDepth = 0;
    } else if (depth === CONTENT) {
      if (this.#inside === 'is') this.#cell.inline = this.#richText.take();
      this.#inside = undefined;
    } else if (depth === CELL) this.#closeCell();
    else if (depth === ROW) this.#closeRow();
    else if (depth > CONTENT) this.#richText.close(name, depth);
  }

  text(text: string): void {
    if (this.#inside === 'v') this.#cell.value = appendCellText(this.#cell.value ?? '', text);
    else if (this.#inside === 'is') this.#richText.text(text);
  }

  fastPath(xml: string, start: number, depth: number): number {
    if (depth !== CELL || this.#skipDepth > 0) return start;
    let at = start;
    USUAL_CELL.lastIndex = at;
    for (let found = USUAL_CELL.exec(xml); found; found = USUAL_CELL.exec(xml)) {
      at = USUAL_CELL.lastIndex;
      this.#openCell(found[1], found[2], found[3]);
      this.#cell.value = found[4];
      this.#closeCell();
    }
    return at;
  }

  #openRow(tag: Tag): void {
    const number = tag.attribute('r');
    const line = number === undefined ? this.#lastLine + 1 : wholeNumber(number);
    if (line < 1) throw damaged(`${quoted(number ?? '')} is not a row's number`);
    this.#moveTo(line);
    this.#lineIsKnown = number !== undefined;
    this.#cell.column = -1;
    this.#row = [];
  }

  #moveTo(line: number): void {
    if (line > LIMITS.rows) throw tooLarge(LIMITS.rows, 'rows');
    if (line === this.#lastLine) throw damaged(`row ${line} comes twice`);
    if (line < this.#lastLine) throw damaged(`its rows are out of order, with row ${line} after row ${this.#lastLine}`);
    this.#cell.line = line;
  }

  #openCell(reference: string | undefined, style: string | undefined, type: string | undefined): void {
    const cell = this.#cell;
    const column = reference === undefined ? cell.column + 1 : columnOf(reference);
    if (column >= LIMITS.columns) throw tooLarge(LIMITS.columns, 'columns');
    if (reference !== undefined) {
      const line = rowOf(reference, column);
      if (column < 0 || line < 1) throw damaged(`${quoted(reference)} is not a cell's address`);
      if (!this.#lineIsKnown) this.#moveTo(line);
      this.#lineIsKnown = true;
      if (line !== cell.line) throw damaged(`cell ${reference} is in row ${cell.line}`);
      if (column <= cell.column) throw damaged(`cell ${referenceTo(column, line)} comes twice or out of order`);
    }
    cell.column = column;
    cell.type = type || 'n';
    cell.style = style;
    cell.hasFormula = false;
    cell.value = undefined;
    cell.inline = undefined;
  }

  #closeCell(): void {
    const value = cellOf(this.#cell, this.#context);
    if (value === '') return;
    const row = this.#row;
    while (row.length < this.#cell.column) row.push('');
    row.push(value);
  }

  #closeRow(): void {
    const row = this.#row;
    const written = row.length;
    this.#lastLine = this.#cell.line;
    if (written === 0) return;
    this.#mergedCells.apply(this.#lastLine, row);
    this.#cells += Math.max(written, row.length);
    if (Math.max(this.#cells, this.#mergedCells.steps) > LIMITS.cells)
      throw tooLarge(LIMITS.cells, 'cells, with the empty ones to the left of values');
    if (row.length === 0) return;
    this.#lines.push(this.#lastLine);
    this.#rows.push(row);
  }
}
