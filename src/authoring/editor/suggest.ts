// The links that `template new` would make, for an editor to offer.

import { LadingError } from '../../core/errors.js';
import { expectedColumns } from '../../mapping/compile/compiled-template.js';
import { withTarget } from '../../run/commands/with-target.js';
import { TargetCatalog } from '../../run/prepare/catalog.js';
import { sourceContextOf } from '../../run/prepare/generated-input.js';
import { openSource } from '../../sources/open.js';
import { type Link, type Linking, linkColumns } from '../draft/links.js';
import { sampleFrom } from '../draft/sample.js';
import { fieldNamesOf, withSample } from './sample-session.js';

const pairOf = ({ field, column }: Link) => ({ field: field.name, column: column.heading });

const resultOf = ({ links, doubts }: Linking) => ({
  status: 'completed' as const,
  links: links.map(pairOf),
  doubts: doubts.map((doubt) => ({ ...pairOf(doubt), reason: doubt.reason })),
  errors: [],
});

/** With no values to go by. It does not reject. */
export function suggestByNames({
  connection,
  table,
  columns,
}: {
  connection: string;
  table: string;
  columns: string[];
}) {
  return withTarget({ to: connection }, 'plan', async (target) => {
    const sample = [...new Set(columns)].map((heading) => ({ heading, values: [] }));
    return resultOf(linkColumns(sample, await new TargetCatalog(target).table(table, {}, false)));
  });
}

/** For the record at a position in a template. It does not reject. */
export function suggestBySample({ name, record }: { name: string; record: number }) {
  return withSample(name, async ({ setup, compiled: recipe, plans, input }) => {
    const plan = plans[record];
    if (!plan) throw new LadingError('The record has no table to link to. Choose one that exists');
    const { source: given = {} } = setup.template.value;
    const surroundings = sourceContextOf(setup, [...expectedColumns(recipe), ...fieldNamesOf(plan.table)]);
    const { columns, layout } = await sampleFrom(await openSource(await input(), given, surroundings), given);
    return resultOf(linkColumns(columns, plan.table, layout, plan.key));
  });
}
