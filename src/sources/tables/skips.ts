// Rows that are no data: those that the settings name, and the header where it comes again.

import type { SourceSettings } from '../../config/schemas/source.js';
import { InvalidFileError } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { nameFinder, suggestion } from '../../core/names.js';
import { quoted } from '../../core/wording.js';
import { type Cell, shownText } from '../../values/typed.js';
import { cellsOf, mapBatches, withExcludedRows } from '../batches.js';
import type { ExcludedRow, Source } from '../source.js';

/** Gives why the row that starts at `start` is skipped, if it is. */
type SkipRule = (cells: Cell[], start: number) => string | undefined;

function skipIfRule(name: string, values: string[], { headings }: Source): SkipRule {
  const named = headings.flatMap((heading, cell) => (heading ? { heading, cell } : []));
  const [column] = nameFinder(named, ({ heading }) => heading)(name);
  if (!column) {
    const others = suggestion(
      name,
      named.map(({ heading }) => heading),
    );
    throw new InvalidFileError([
      { column: name, message: `The file has no column ${quoted(name)}, which skipIf names.${others}` },
    ]);
  }
  const reasons = new Map(values.map((value) => [value.trim(), `its ${column.heading} is ${quoted(value)} (skipIf)`]));
  return (cells, start) => reasons.get(shownText(cells[start + column.cell] ?? '').trim());
}

/** Exports that were joined, and reports with a header on each page, have it several times. */
function repeatedHeaderRule(header: string[]): SkipRule {
  const last = header.findLastIndex((cell) => cell !== '');
  // A file that was joined on brings its byte order mark, which also hides the quotes of the first heading.
  const bare = (cell: Cell = '') => shownText(cell).replace(/^\ufeff(?:"(.*)"$)?/s, '$1');
  return (cells, start) =>
    shownText(cells[start + last] ?? '') === header[last] && header.every((cell, i) => bare(cells[start + i]) === cell)
      ? 'it repeats the header'
      : undefined;
}

export function withSkips(source: Source, skipIf: SourceSettings['skipIf'] = {}): Source {
  const { header = [], headings } = source;
  const rules = Object.entries(skipIf).map(([name, values]) => skipIfRule(name, [values].flat(), source));
  if (header.filter(Boolean).length > 1) rules.push(repeatedHeaderRule(header));
  if (rules.length === 0) return source;
  return mapBatches(source, async function* (batches) {
    for await (const batch of batches) {
      const { lines, cells, failures } = batch;
      const skips = new Map<number, ExcludedRow>();
      const skip = (line: number, own: Cell[], reason: string) =>
        skips.set(line, { line, cells: own, skipped: true, message: `Skipped, because ${reason}` });
      for (const rule of rules) {
        for (let row = 0; row < lines.length; row++) {
          const reason = rule(cells, row * headings.length);
          // A nested item does not speak for the row that it is in.
          if (reason && lines[row - 1] !== lines[row]) skip(at(lines, row), cellsOf(batch, row), reason);
        }
        for (const { line, cells: own } of failures) {
          const reason = rule(own, 0);
          if (reason) skip(line, own, reason);
        }
      }
      yield withExcludedRows(batch, [...skips.values()]);
    }
  });
}
