import { at } from '../lists.js';
import { nameFinder } from '../names.js';
import { BadFile, type Place, Stop } from '../problems.js';
import type { Source } from '../sources/source.js';
import type { NewTable, Table } from '../targets/target.js';
import type { Template } from '../template/schema.js';
import { TypeGuess } from '../values/infer.js';
import { quoted } from '../wording.js';
import { Mapper, notationOf } from './mapper.js';
import { Fitting, type Recipe } from './recipe.js';
import { Sheet } from './sheet.js';

function fieldNames({ records }: Template, columns: string[], place: Place): string[] {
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
    throw new Stop([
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
      throw new BadFile([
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
export async function tableFor(
  template: Template,
  source: Source,
  place: Place,
  recipeFor: (table: Table) => Promise<Recipe>,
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
  const { parameters, matrix } = await recipeFor(tableOf([]));
  const columns = new Sheet(source.headings, template.source ?? {}, parameters, matrix).columns.map(
    ({ heading }) => heading,
  );
  const table = tableOf(fieldNames(template, columns, place));
  const recipe = await recipeFor(table);
  recipe.findings.refuseErrors();
  const { records, sheet } = new Fitting(recipe, source.headings);
  const { fields, key } = at(records, 0);

  const mapper = new Mapper(records, sheet, template);
  const guesses = fields.map((_, f) => new TypeGuess(notationOf(template), key.includes(f)));
  for await (const batch of source.batches()) {
    for (const [f, values] of at(
      mapper.map(batch, [0], () => {}),
      0,
    ).fields.entries()) {
      for (const value of values) if (value) at(guesses, f).see(value);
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
