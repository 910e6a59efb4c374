// Writes the CSV files that bulk jobs take, and reads their result files.
import { at } from '../../core/lists.js';
import { eachRow, Tokenizer } from '../../sources/csv/tokenizer.js';
import type { ServiceField, Write } from './service.js';
import { looseKey } from './values.js';

const CHUNK_LENGTH = 1 << 16;

const csvCell = (text: string) => (/[",\r\n]|^\s|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

/** A value's text in a job's file, before quoting. */
export function cellText(field: ServiceField, value: string): string {
  const json = field.encode(value);
  return json[0] === '"' ? JSON.parse(json) : json;
}

/** The file has a column for each field that any record sets. `cleared` is the text for null. */
export function jobFile(
  { fields, records }: Write,
  headingOf: (field: ServiceField) => string,
  cleared: string,
): Buffer {
  const used = [...fields.keys()].filter((f) => records.some((record) => record[f] !== undefined));
  const cellOf = (field: ServiceField, value: string | null | undefined) => {
    if (typeof value !== 'string') return value === null ? cleared : '';
    return csvCell(cellText(field, value));
  };
  const buffers: Buffer[] = [];
  let text = `${used.map((f) => csvCell(headingOf(at(fields, f)))).join()}\n`;
  for (const record of records) {
    text += `${used.map((f) => cellOf(at(fields, f), record[f])).join()}\n`;
    if (text.length < CHUNK_LENGTH) continue;
    buffers.push(Buffer.from(text));
    text = '';
  }
  return Buffer.concat([...buffers, Buffer.from(text)]);
}

/**
 * Returns a reader for result files, whose rows come in any order and may spell keys differently. The reader calls
 * `onRow` with each row and the position of the record that has its key, if any.
 */
export function resultReader({ fields, key, records }: Write) {
  const keyFields = key.map((f) => at(fields, f));
  const positions = new Map(
    records.map((record, i) => [
      looseKey(
        keyFields,
        key.map((f) => record[f]),
      ),
      i,
    ]),
  );
  return (text: string, onRow: (position: number | undefined, cell: (heading: string) => string) => void): void => {
    let headings: string[] | undefined;
    const row = eachRow((_, cells) => {
      if (cells.join('') === '') return;
      if (!headings) {
        headings = cells.map((heading) => heading.trim().toLowerCase());
        return;
      }
      const cell = (heading: string) => cells[headings?.indexOf(heading.toLowerCase()) ?? -1] ?? '';
      onRow(
        positions.get(
          looseKey(
            keyFields,
            keyFields.map((field) => field.decode(cell(field.api))),
          ),
        ),
        cell,
      );
    });
    const unclosedQuote = () => onRow(undefined, () => '');
    new Tokenizer({ delimiter: ',', quote: '"', escape: '"' }, { row, unclosedQuote }).push(text, true);
  };
}
