// XPath cannot read a number such as `1,200.50`, so numeric columns are converted to plain notation for a stylesheet.
import { InvalidFileError } from '../../core/errors.js';
import { TypeGuess } from '../../values/infer.js';
import { formatNumeral, readNumeral } from '../../values/numerals.js';
import { TypedValue } from '../../values/typed.js';
import { type Notation, ParseError } from '../../values/types.js';
import { mapBatches } from '../batches.js';
import type { Source } from '../source.js';
import { xmlNameOf } from './to-xml.js';

/** A stylesheet that edits texts itself relies on getting them as they are written. */
const EDITS_TEXT = /\b(?:translate|replace)\s*\(/;

export async function withPlainNumbers(
  source: Source,
  stylesheet: string,
  notation: Notation,
  nulls: string[],
): Promise<Source> {
  if (EDITS_TEXT.test(stylesheet)) return source;
  const { headings, detectedSettings } = source;
  const words = new Set(stylesheet.match(/[\p{L}\p{M}\p{N}_.-]+/gu));
  const mayHaveCommas = detectedSettings?.delimiter !== undefined && detectedSettings.delimiter !== ',';
  const columns = headings.flatMap((heading, cell) =>
    heading && words.has(xmlNameOf(heading))
      ? { heading, cell, guess: new TypeGuess(notation, false, mayHaveCommas) }
      : [],
  );
  function* textsOf(cells: unknown[], cell: number): Generator<[position: number, text: string]> {
    for (let i = cell; i < cells.length; i += headings.length) {
      const text = cells[i];
      if (typeof text === 'string' && text.trim() !== '' && !nulls.includes(text.trim())) yield [i, text.trim()];
    }
  }
  for await (const { cells } of source.batches())
    for (const { cell, guess } of columns) for (const [, text] of textsOf(cells, cell)) guess.observe(text);

  const ambiguities = columns.flatMap(({ heading, guess: { mayBeNumbers, format } }) =>
    mayBeNumbers && format.ambiguity ? { column: heading, ...format.ambiguity } : [],
  );
  if (ambiguities.length > 0) throw new InvalidFileError(ambiguities);
  const numbers = columns.filter(({ guess }) => guess.type.kind === 'integer' || guess.type.kind === 'decimal');
  return mapBatches(source, async function* (batches) {
    for await (const batch of batches) {
      for (const { cell, guess } of numbers) {
        for (const [i, text] of textsOf(batch.cells, cell)) {
          const numeral = readNumeral(text, '', guess.format);
          if (!(numeral instanceof ParseError)) batch.cells[i] = new TypedValue('number', formatNumeral(numeral));
        }
      }
      yield batch;
    }
  });
}
