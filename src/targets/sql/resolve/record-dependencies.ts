// How the records of one job depend on each other.
import { at } from '../../../core/lists.js';
import type { MergeJob, RecordSpec } from '../../target.js';
import type { Column, ForeignKey, SqlTable } from '../schema.js';

/**
 * Whether a foreign key cannot be broken, because its values are taken from one record of the table that it refers to.
 */
export function isSatisfiedByMapping(foreignKey: ForeignKey, spec: RecordSpec, { records }: MergeJob): boolean {
  const origins = foreignKey.own.map((column, i) => {
    const { ref, lookup, on } = spec.fields.find(({ field }) => field === column) ?? {};
    const from = ref ? at(records, ref.record).table : lookup?.table;
    const returns = (ref ?? lookup)?.returns as Column | undefined;
    const isGuaranteed =
      from?.id === foreignKey.table &&
      returns?.sql === foreignKey.columns[i] &&
      typeof lookup?.default !== 'string' &&
      (!on || foreignKey.own.length === 1);
    return isGuaranteed ? (ref?.record ?? column) : undefined;
  });
  return origins.every((origin) => origin !== undefined && origin === origins[0]);
}

/** The columns of a record that other records take by `ref`. */
export function referencedColumns(record: number, { records }: MergeJob): Column[] {
  const refs = records.flatMap(({ fields }) =>
    fields.flatMap(({ ref }) => (ref?.record === record ? ref.returns : [])),
  );
  return [...new Set(refs as Column[])];
}

/** Whether a record reads a table for more than its `ref`s: to match, to look up, or to check a foreign key. */
export function readsTable(spec: RecordSpec, table: { id: string }, job: MergeJob): boolean {
  return (
    spec.table.id === table.id ||
    spec.fields.some(({ lookup }) => lookup?.table.id === table.id) ||
    (spec.table as SqlTable).foreignKeys.some(
      (foreignKey) => foreignKey.table === table.id && !isSatisfiedByMapping(foreignKey, spec, job),
    )
  );
}
