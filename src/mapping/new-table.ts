import type { Template } from '../config/template/schema.js';
import { InvalidFileError, LadingError, type Location } from '../core/errors.js';
import { at } from '../core/lists.js';
import { nameFinder } from '../core/names.js';
import { quoted } from '../core/wording.js';
import type { Source } from '../sources/source.js';
import type { NewTable, Table } from '../targets/target.js';
import { TypeGuess } from '../values/infer.js';
import { BoundTemplate } from './bind/bound-template.js';
import { ColumnSet } from './bind/column-set.js';
import type { CompiledTemplate } from './compile/compiled-template.js';
import { cellReader } from './rows/cells.js';

function fieldNames({ records }: Template, columns: string[], place: Location): string[] {
  const { fields = { '*': '*' }, where = {}, urn } = at(records, 0);
  const { '*': rest, ...explicit } = fields;
  const entries = Object.entries(explicit).map(
    ([name, written]) => [name, typeof written === 'string' ? { from: written } : written] as const,
  );
  if (
    records.length > 1 ||
    urn ||
    entries.some(([name, { lookup }]) => lookup || name.includes('*')) ||
    (rest && rest !== '*')
  ) {
    throw new LadingError([
      {
        ...place,
        message:
          '--create makes only the table of one plain record: no second record, URN, lookup or renaming wildcard. Make the table first',
      },
    ]);
  }
  const named = [...new Set([...Object.keys(explicit), ...Object.keys(where)])];
  const findColumns = nameFinder(columns, (column) => column);
  const used = entries.flatMap(([name, { from = name, value, formula }]) =>
    value === undefined && !formula ? findColumns(from) : [],
  );
  const others = rest ? columns.filter((column) => !used.includes(column) && !named.includes(column)) : [];
  const seen = new Set(named.map((name) => name.toLowerCase()));
  for (const column of others) {
    if (seen.has(column.toLowerCase())) {
      throw new InvalidFileError([
        { column, message: `The new table would have two columns named ${quoted(column)}. Rename one in the file` },
      ]);
    }
    seen.add(column.toLowerCase());
  }
  return [...named, ...others];
}

/**
 * Reads the whole file to find a table that keeps all of it. The rows are mapped into a table of text fields, for which
 * `recipeFor` gives the recipe, and the types come from what those fields get.
 */
export async function inferNewTable(
  template: Template,
  source: Source,
  place: Location,
  recipeFor: (table: Table) => Promise<CompiledTemplate>,
): Promise<NewTable> {
  const { table: name } = at(template.records, 0);
  const tableOf = (names: string[]): Table => {
    const fields = names.map((field) => ({
      name: field,
      type: { kind: 'text' } as const,
      readOnly: false,
      generatedId: false,
    }));
    return { id: name, name, fields, primaryKey: [], uniqueKeys: [], references: [] };
  };
  const isOwn = (heading: string) =>
    !source.objectColumns?.has(heading) || !source.headings.some((other) => other?.startsWith(`${heading}.`));
  const columns = new ColumnSet(source, await recipeFor(tableOf([]))).columns
    .slice(source.items ? 2 : 0)
    .map(({ heading }) => heading)
    .filter(isOwn);
  const table = tableOf(fieldNames(template, columns, place));
  if (table.fields.length === 0)
    throw new InvalidFileError('The file has no items, so it shows no columns to make a table of');
  const recipe = await recipeFor(table);
  recipe.issues.throwIfErrors();
  const fitting = new BoundTemplate(recipe, source);
  const { columnSet: sheet } = fitting;
  const { fields, key } = at(fitting.records, 0);

  const mapper = fitting.mapper();
  const says = cellReader(sheet.settings, true);
  const mayHaveCommas = source.detectedSettings?.delimiter !== undefined && source.detectedSettings.delimiter !== ',';
  const guesses = fields.map((_, f) => new TypeGuess(sheet.notation, key.includes(f), mayHaveCommas));
  // A field that one column feeds is judged by its cells, which may have types. Any other is judged by its text.
  const cells = fields.map(({ inputs: [supply] }) => (supply && 'column' in supply ? supply.column.cell : undefined));
  for await (const batch of source.batches()) {
    const wide = sheet.withAddedColumns(batch.cells, batch.lines.length, () => {});
    const mapped = cells.includes(undefined) ? mapper.map(batch, [0], () => {})[0] : undefined;
    sheet.locations.clear();
    for (const [f, cell] of cells.entries()) {
      const values =
        cell === undefined
          ? (mapped?.fields[f] ?? [])
          : batch.lines.map((_, row) => says(at(wide, row * sheet.width + cell)));
      for (const value of values)
        if (value && (typeof value === 'string' || value.kind !== 'error')) at(guesses, f).observe(value);
    }
  }
  const typeOf = (field: Table['fields'][number]) =>
    guesses[fields.findIndex((feed) => feed.field === field)]?.type ?? ({ kind: 'text', longest: 0 } as const);
  return {
    name,
    fields: table.fields.map((field) => ({ name: field.name, type: typeOf(field) })),
    key: key.map((f) => at(fields, f).field.name),
  };
}
