import { quoted } from '../../core/wording.js';
import type { Cell } from '../../values/typed.js';
import type { Archive } from './archive.js';
import { damaged, tooLarge } from './errors.js';
import { LIMITS } from './limits.js';
import { columnOf, referenceTo } from './references.js';

interface Range {
  top: number;
  bottom: number;
  left: number;
  right: number;
}

/** Top, bottom, left and right of each range in sequence. Objects would take several times the memory. */
export type MergedRanges = Int32Array;

const MERGE_TAG = /<(?:[^\s<>:/]+:)?mergeCell(?=[\s/>])(?:\s+ref=["']([\w:$]+)["'])?/g;
const RANGE = /^\$?([a-z]{1,3})\$?([1-9]\d{0,6})(?::\$?([a-z]{1,3})\$?([1-9]\d{0,6}))?$/i;

function addRange(ranges: Range[], reference: string): void {
  const [, from, fromRow, to = from, toRow = fromRow] = RANGE.exec(reference) ?? [];
  if (!from || !to) throw damaged(`${quoted(reference)} is not a range of cells to merge`);
  const [a, b, c, d] = [Number(fromRow), Number(toRow), columnOf(from), columnOf(to)];
  if (ranges.length === LIMITS.merges) throw tooLarge(LIMITS.merges, 'merged ranges');
  ranges.push({ top: Math.min(a, b), bottom: Math.max(a, b), left: Math.min(c, d), right: Math.max(c, d) });
}

/** Finds the tags by text search, without parsing the rows. Returns undefined if the sheet needs a real parser. */
async function searchForRanges(chunks: AsyncIterable<[string, number]>): Promise<Range[] | undefined> {
  const ranges: Range[] = [];
  let rest = '';
  let hasCommentsOrCdata = false;
  for await (const [chunk] of chunks) {
    const all = rest + chunk;
    const cut = Math.max(0, all.lastIndexOf('<'));
    const text = all.slice(0, cut);
    rest = all.slice(cut);
    // Only inside comments, instructions and CDATA can something look like a tag and not be one.
    hasCommentsOrCdata ||= (text.includes('!') || text.includes('?')) && /<!|<\?(?!xml\s)/.test(text);
    if (rest.length > LIMITS.tokenLength) return undefined;
    if (!text.includes('mergeCell')) continue;
    for (const [, reference] of text.matchAll(MERGE_TAG)) {
      if (hasCommentsOrCdata || reference === undefined) return undefined;
      addRange(ranges, reference);
    }
  }
  return ranges;
}

async function parseRanges(archive: Archive, part: string): Promise<Range[]> {
  const ranges: Range[] = [];
  await archive.scan(part, LIMITS.sheetBytes, {
    open(name, _depth, tag) {
      if (name === 'mergeCell') addRange(ranges, tag.attribute('ref') ?? '');
    },
    close() {},
    text() {},
  });
  return ranges;
}

/** Ranges that overlap would give a cell two values. A range that is only listed twice is harmless. */
function checkNoOverlaps(ranges: Range[]): void {
  const owners: Range[] = [];
  let cells = 0;
  for (const range of ranges) {
    cells += range.right - range.left + 1;
    if (cells > LIMITS.cells) throw tooLarge(LIMITS.cells, 'merged cells');
    for (let column = range.left; column <= range.right; column++) {
      const other = owners[column];
      owners[column] = range;
      if (!other || other.bottom < range.top) continue;
      if (
        other.top === range.top &&
        other.bottom === range.bottom &&
        other.left === range.left &&
        other.right === range.right
      )
        continue;
      throw damaged(`merged ranges overlap at ${referenceTo(column, range.top)}`);
    }
  }
}

/** The merged ranges of a sheet, from the top down. They are listed after the rows, so this takes a pass of its own. */
export async function readMergedRanges(archive: Archive, part: string): Promise<MergedRanges> {
  const ranges = (await searchForRanges(archive.text(part, LIMITS.sheetBytes))) ?? (await parseRanges(archive, part));
  ranges.sort((a, b) => a.top - b.top || a.left - b.left);
  checkNoOverlaps(ranges);
  const distinct = ranges.filter((range, i) => range.top !== ranges[i - 1]?.top || range.left !== ranges[i - 1]?.left);
  const merges = new Int32Array(4 * distinct.length);
  for (const [i, { top, bottom, left, right }] of distinct.entries()) merges.set([top, bottom, left, right], 4 * i);
  return merges;
}

/** Repeats a merged cell's value in each row that it spans. Rows must be passed from the top down. */
export class MergedCellFiller {
  readonly #merges: MergedRanges;
  #next = 0;
  #current: { range: Range; value: Cell }[] = [];
  /** The number of (range, row) pairs processed, which is checked against a limit. */
  steps = 0;

  constructor(merges: MergedRanges) {
    this.#merges = merges;
  }

  /** Changes the row in place. A row with no visible value of its own is left empty. */
  apply(line: number, row: Cell[]): void {
    while (this.#next < this.#merges.length && (this.#merges[this.#next] ?? 0) <= line) {
      const [top = 0, bottom = 0, left = 0, right = 0] = this.#merges.subarray(this.#next, this.#next + 4);
      this.#current.push({ range: { top, bottom, left, right }, value: top === line ? (row[left] ?? '') : '' });
      this.#next += 4;
    }
    if (this.#current.length === 0) return;
    this.#current = this.#current.filter(({ range }) => range.bottom >= line);
    this.steps += this.#current.length;

    for (const { range } of this.#current) row.fill('', range.left + (range.top === line ? 1 : 0), range.right + 1);
    while (row.at(-1) === '') row.pop();
    if (row.length === 0) return;
    for (const { range, value } of this.#current) {
      if (value === '') continue;
      while (row.length < range.left) row.push('');
      row[range.left] = value;
    }
  }
}
