// Holds a file to the types and widths that its schema.ini declares.

import type { SourceSettings } from '../../config/schemas/source.js';
import { InvalidFileError, type Issue } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { counted, quoted } from '../../core/wording.js';
import { readerFor } from '../../values/readers.js';
import { shownText, TypedValue } from '../../values/typed.js';
import { AmbiguousValue, integerOf, type Notation, ParseError, type ValueType } from '../../values/types.js';
import { mapBatches } from '../batches.js';
import type { Source } from '../source.js';
import type { DeclaredColumn, Section } from './file.js';

const MAX_ISSUES = 100;
const INTEGERS = { byte: integerOf(8, true), short: integerOf(16), long: integerOf(32) };

/** Gives the value where the schema says how it is written, and else the text, for its column to settle. */
type Check = (text: string) => string | TypedValue | ParseError;

function typeOf({ type, precision, scale }: DeclaredColumn): ValueType {
  if (type === 'date') return { kind: 'datetime', fractionDigits: 9 };
  if (type === 'byte' || type === 'short' || type === 'long') return INTEGERS[type];
  return { kind: 'decimal', digits: precision ? { precision, scale: scale ?? 0 } : undefined };
}

function checkFor(column: DeclaredColumn, { currency }: Section, settings: SourceSettings): Check {
  const { type } = column;
  if (type === 'text') return (text) => text;
  if (type === 'bit') {
    const read = readerFor({ kind: 'boolean' }, {});
    // The driver writes true as -1.
    return (text) =>
      text === '-1' ? new TypedValue('boolean', 'true', text) : read(text) instanceof ParseError ? read(text) : text;
  }
  const mark = type === 'currency' ? (currency.decimal ?? { '.': ',', ',': '.' }[currency.thousand ?? '']) : undefined;
  const notation: Notation = {
    decimal: mark === ',' || mark === '.' ? mark : settings.decimal,
    dateFormat: column.dateFormat ?? settings.dateFormat,
  };
  const read = readerFor(typeOf(column), notation);
  const symbol = type === 'currency' ? currency.symbol : undefined;
  const isOwn = type === 'date' ? notation.dateFormat : (notation.decimal ?? symbol);
  return (text) => {
    const bare = symbol ? text.replace(symbol, '').trim() : text;
    const value = read(bare);
    if (value instanceof ParseError) return value instanceof AmbiguousValue && !/^\d+$/.test(text) ? bare : value;
    // Without its offset, a time that a clock change repeats could not be told again.
    if (!isOwn || (type === 'date' && /:.*(?:Z|[+-]\d\d:?\d\d)$/.test(text))) return text;
    return type === 'date'
      ? new TypedValue('date', value.replace(' 00:00:00', value.includes('.') ? '$&' : ''), text)
      : new TypedValue('number', value, text);
  };
}

/** The file's problems are gathered to its end, or to a hundred, so that they can be mended at one go. */
export function withSchemaChecks(source: Source, section: Section, settings: SourceSettings): Source {
  const width = source.headings.length;
  const nulls = new Set(settings.nulls);
  const columns = section.columns.map((column) => ({ ...column, check: checkFor(column, section, settings) }));
  return mapBatches(source, async function* (batches) {
    const problems: Issue[] = [];
    for await (const batch of batches) {
      const { lines, cells, failures } = batch;
      for (const { line, message, skipped } of failures) if (!skipped) problems.push({ line, message });
      for (const [c, { name, width: most = Infinity, check }] of columns.entries()) {
        for (let row = 0; row < lines.length; row++) {
          const text = shownText(at(cells, row * width + c)).trim();
          if (text === '' || nulls.has(text)) continue;
          const length = text.length > most ? [...text].length : 0;
          const value =
            length > most
              ? new ParseError(`has ${counted(length, 'character')}, and its width is ${most}`)
              : check(text);
          if (value instanceof ParseError) {
            const message = `The file does not meet its schema.ini: ${quoted(text)} ${value.reason}`;
            problems.push({ line: lines[row], column: name, value: text, message });
          } else if (value !== text) cells[row * width + c] = value;
        }
      }
      if (problems.length >= MAX_ISSUES) break;
      if (problems.length === 0) yield batch;
    }
    if (problems.length > 0)
      throw new InvalidFileError(problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)).slice(0, MAX_ISSUES));
  });
}
