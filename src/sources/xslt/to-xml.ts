// Converts a table or JSON to the XML that a stylesheet gets.
import { InvalidFileError, type Issue } from '../../core/errors.js';
import { figure } from '../../core/wording.js';
import { type Cell, shownText } from '../../values/typed.js';
import { cellsOf, issueOf } from '../batches.js';
import { ARRAY, JsonScanner, OBJECT } from '../json/scanner.js';
import type { Source } from '../source.js';

const NAMESPACE = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"';
const ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\r': '&#13;' };
const NOT_IN_NAME = /[^-.\w\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u037d\u037f-\u1fff\u3001-\ud7ff\uf900-\ufdcf]/gu;
const NOT_IN_XML = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;

/** A name can hold a digit, a hyphen or a point, but cannot start with one. */
export const xmlNameOf = (heading: string) => heading.replace(NOT_IN_NAME, '_').replace(/^(?![^-.\d\p{M}])/u, '_');

function elementOf(name: string, cell: Cell, location: () => { line?: number }): string {
  if (cell === null) return `<${name} xsi:nil="true"/>`;
  const text = shownText(cell);
  const isError = typeof cell !== 'string' && cell.kind === 'error';
  if (isError || NOT_IN_XML.test(text)) {
    const cause = isError
      ? `${text} ${cell.text}`
      : 'The value has a control character, which XML cannot hold. Remove it';
    const message = `The stylesheet cannot be given the file. ${cause}`;
    throw new InvalidFileError(isError ? 'error_cell' : 'invalid_value', message, { ...location(), column: name });
  }
  return `<${name}>${text.replace(/[&<>\r]/g, (char) => ESCAPES[char] ?? char)}</${name}>`;
}

interface TableXmlOptions {
  maxLength: number;
  isOneRow: boolean;
  convert(cell: Cell): Cell;
  onSkip(skip: Issue): void;
}

/** A stylesheet may combine any rows, so one malformed row fails the whole file. */
export async function tableToXml(
  name: string,
  source: Source,
  { maxLength, isOneRow, convert, onSkip }: TableXmlOptions,
): Promise<string> {
  const names = source.headings.map((heading) => heading && xmlNameOf(heading));
  let xml = '';
  for await (const batch of source.batches()) {
    for (const row of batch.failures) if (row.skipped) onSkip(issueOf(row));
    const malformed = batch.failures.filter(({ skipped }) => !skipped);
    if (malformed.length > 0)
      throw new InvalidFileError(
        malformed
          .slice(0, 100)
          .map((row) => ({ ...issueOf(row), message: `The stylesheet needs every row. ${row.message}` })),
      );
    for (const [row, line] of batch.lines.entries()) {
      const cells = cellsOf(batch, row);
      const fields = names
        .map((each, c) => (each ? elementOf(each, convert(cells[c] as Cell), () => ({ line })) : ''))
        .join('');
      xml += isOneRow ? fields : `<Row>${fields}</Row>`;
    }
    if (xml.length > maxLength)
      throw new InvalidFileError(
        'limit_exceeded',
        `As XML, ${name} has more than ${figure(maxLength)} characters, which is the limit for a stylesheet. Split it`,
      );
  }
  const root = isOneRow ? 'Root' : 'Rows';
  return `<${root} ${NAMESPACE}>${xml}</${root}>`;
}

/** The items of an array that has no key, and those of JSON Lines, are each a `<Row>`. */
export function jsonToXml(file: string, text: string, convert: TableXmlOptions['convert']): string {
  const scanner = new JsonScanner(file);
  scanner.add(text);
  scanner.isLast = true;

  function inside(depth: number): string {
    let xml = '';
    for (let more = scanner.enter(depth); more; more = scanner.next(OBJECT))
      xml += elementsOf(xmlNameOf(scanner.key()), depth + 1);
    return xml;
  }

  function elementsOf(name: string, depth: number, isInArray = false): string {
    const opener = scanner.peek();
    if (opener === OBJECT) return `<${name}>${inside(depth)}</${name}>`;
    if (opener !== ARRAY) return elementOf(name, convert(scanner.scalar()), () => ({}));
    let xml = '';
    for (let more = scanner.enter(depth); more; more = scanner.next(ARRAY)) xml += elementsOf(name, depth + 1, true);
    return isInArray ? `<${name}>${xml}</${name}>` : xml;
  }

  const values: string[] = [];
  const isObject = scanner.peek() === OBJECT;
  do values.push(elementsOf('Row', 1));
  while (!Number.isNaN(scanner.peek()));
  const whole = values.join('');
  return `<Root ${NAMESPACE}>${isObject && values.length === 1 && !/\.(?:jsonl|ndjson)$/i.test(file) ? whole.slice('<Row>'.length, -'</Row>'.length) : whole}</Root>`;
}
