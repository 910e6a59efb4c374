import { counterSlot } from '../constraints/write-order.js';
import type { Column } from '../schema.js';
import type { FieldSlot, StagingLayout } from '../stage/layout.js';

/**
 * The INSERT for these slots of the rows `c` in `from`, or undefined if it would name no column. `prefetched` has SQL
 * for the values that were already fetched from sequences.
 */
export function insertStatement(
  layout: StagingLayout,
  slots: FieldSlot[],
  from: string,
  adapt = (_: FieldSlot, value: string) => value,
  prefetched: [Column, string][] = [],
): string | undefined {
  const { table, dialect } = layout;
  const id = counterSlot(layout);
  const valueFor = (slot: FieldSlot) =>
    adapt(slot, slot === id ? `c.${slot.name}` : (layout.inserted(slot.column, 'c', true) ?? 'NULL'));
  // An `on: update` field still gets the value that `where` requires, or the key would not find the record.
  const fromWhere = layout.slots.filter((slot) => slot.on === 'update' && layout.whereValue(slot.column) !== undefined);
  const written = [...new Set([...slots, ...fromWhere])];
  // MariaDB rejects an insert that omits a column with no default, even if a trigger would fill it.
  const forTrigger = table.fields.filter(
    (column) =>
      column.setByTrigger &&
      column.notNull &&
      !column.readOnly &&
      !column.generatedId &&
      !layout.inserted(column, 'c', true),
  );
  const columns = [...written.map(({ column }) => column), ...forTrigger, ...prefetched.map(([column]) => column)].map(
    ({ sql }) => sql,
  );
  const values = [...written.map(valueFor), ...forTrigger.map(() => 'NULL'), ...prefetched.map(([, value]) => value)];
  if (columns.length === 0) return undefined;
  return `INSERT ${table.conflictClause ?? ''} INTO ${table.sql} (${columns.join(', ')}) ${dialect.overrideClause}
    SELECT ${values.join(', ')} FROM ${from}`;
}
