import { at } from '../lists.js';
import { BadFile } from '../problems.js';
import type { Source } from '../sources/source.js';
import type { NewTable } from '../targets/target.js';
import type { RecordTemplate, Template } from '../template/schema.js';
import { TypeGuess } from '../values/infer.js';
import { quoted } from '../wording.js';
import { cellReader } from './cells.js';
import { feedsOf, findField, type Locate } from './feeds.js';
import { notationOf } from './mapper.js';

/** The fields that a record would fill: those that it names and, under `*`, one for each other column. */
function fieldNames(record: RecordTemplate, headings: (string | null)[], locate: Locate): string[] {
  const { '*': rest, ...explicit } = record.fields ?? { '*': '*' };
  const named = Object.keys(explicit);
  if (rest === undefined) return named;
  const hasColumns = Object.values(explicit).some(
    (written) => typeof written === 'string' || written.value === undefined,
  );
  const fields = named.map((name) => ({ name, readOnly: false }));
  const used = hasColumns
    ? feedsOf({ ...record, fields: explicit }, headings, fields, locate).map(({ cell }) => cell)
    : [];
  const others = headings.flatMap((heading, cell) =>
    heading && !used.includes(cell) && !named.includes(heading) ? heading : [],
  );
  const seen = new Set(named.map((name) => name.toLowerCase()));
  for (const column of others) {
    if (seen.has(column.toLowerCase())) {
      throw new BadFile([
        { column, message: `The new table would have two columns named ${quoted(column)}. Rename one in the file` },
      ]);
    }
    seen.add(column.toLowerCase());
  }
  return [...named, ...others];
}

/** Reads the whole file to find a table that keeps all of it. */
export async function tableFor(
  record: RecordTemplate,
  template: Template,
  source: Source,
  locate: Locate,
): Promise<NewTable> {
  const { headings } = source;
  const fields = fieldNames(record, headings, locate).map((name) => ({
    name,
    readOnly: false,
    guess: new TypeGuess(notationOf(template)),
  }));
  const feeds = feedsOf(record, headings, fields, locate);
  const key = (record.key ?? []).map((name, i) => findField(name, fields, record.table, locate(['key', i])).name);
  const says = cellReader(template.source ?? {}, true);
  for (const { field, constant } of feeds) if (constant) field.guess.see(constant);
  for await (const { lines, cells } of source.batches()) {
    for (const { field, cell } of feeds) {
      for (let row = 0; cell !== undefined && row < lines.length; row++) {
        const text = says(at(cells, row * headings.length + cell));
        if (text) field.guess.see(text);
      }
    }
  }
  return {
    name: record.table,
    fields: fields.map(({ name, guess }) => ({ name, type: guess.type })),
    key: [...new Set(key)],
  };
}
