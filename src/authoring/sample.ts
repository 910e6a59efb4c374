import { at } from '../lists.js';
import { cellReader } from '../mapping/cells.js';
import { layoutOf } from '../sources/csv/layout.js';
import type { Input } from '../sources/input.js';
import { openSource } from '../sources/open.js';
import { textOf } from '../sources/text.js';
import type { SourceTemplate } from '../template/schema.js';

const MOST_ROWS = 10_000;
const MOST_CELLS = 500_000;

export interface SampleColumn {
  heading: string;
  /** Those that are not blank. */
  values: string[];
}

/** The start of a file, by column. */
export interface Sample {
  /** The settings that were given, and those that were found. */
  layout: SourceTemplate;
  /** Those with a heading. */
  columns: SampleColumn[];
  rows: number;
}

export async function readSample(input: Input, given: SourceTemplate): Promise<Sample> {
  const source = await openSource(input, given, MOST_ROWS);
  const { headings } = source;
  const says = cellReader(given, false);
  const columns = headings.map((heading) => ({ heading: heading ?? '', values: [] as string[] }));
  let rows = 0;
  for await (const { lines, cells } of source.batches()) {
    for (const [i, cell] of cells.entries()) {
      const text = says(cell);
      if (text) at(columns, i % headings.length).values.push(text);
    }
    rows += lines.length;
    if (rows * headings.length >= MOST_CELLS) break;
  }
  const [start = ''] = (await textOf(input, given.encoding).next()).value ?? [];
  const { delimiter } = layoutOf(input.name, start, given).punctuation;
  return { layout: { ...given, delimiter }, columns: columns.filter(({ heading }) => heading !== ''), rows };
}
