import { counterSlot } from '../constraints/write-order.js';
import type { Column } from '../schema.js';
import type { FieldSlot, StagingLayout } from '../stage/layout.js';

/**
 * The statement that inserts these slots of the rows `c` that `from` gives. There is none if it would name no column.
 * `drawn` has SQL for the values that were drawn from sequences ahead.
 */
export function insertStatement(
  shape: StagingLayout,
  slots: FieldSlot[],
  from: string,
  adapt = (_: FieldSlot, value: string) => value,
  drawn: [Column, string][] = [],
): string | undefined {
  const { table, dialect } = shape;
  const id = counterSlot(shape);
  const valueFor = (slot: FieldSlot) =>
    adapt(slot, slot === id ? `c.${slot.name}` : (shape.inserted(slot.column, 'c', true) ?? 'NULL'));
  // A field that only updates write still gets the value that `where` asks for, or the key would not find the record.
  const demanded = shape.slots.filter((slot) => slot.on === 'update' && shape.whereValue(slot.column) !== undefined);
  const written = [...new Set([...slots, ...demanded])];
  // MariaDB refuses to leave out a column that has no default, even one that a trigger is about to fill.
  const forTrigger = table.fields.filter(
    (column) =>
      column.setByTrigger &&
      column.notNull &&
      !column.readOnly &&
      !column.generatedId &&
      !shape.inserted(column, 'c', true),
  );
  const columns = [...written.map(({ column }) => column), ...forTrigger, ...drawn.map(([column]) => column)].map(
    ({ sql }) => sql,
  );
  const values = [...written.map(valueFor), ...forTrigger.map(() => 'NULL'), ...drawn.map(([, value]) => value)];
  if (columns.length === 0) return undefined;
  return `INSERT ${table.conflictClause ?? ''} INTO ${table.sql} (${columns.join(', ')}) ${dialect.overrideClause}
    SELECT ${values.join(', ')} FROM ${from}`;
}
