// What the fast paths need of a job's tables. `registry.ts` has what they need of its settings.
import { at } from '../../../core/lists.js';
import { isMade } from '../../made-values.js';
import type { MergeJob } from '../../merge.js';
import { printsAsExactText, supportsRowMatch } from '../journal/row-hash.js';
import { canCopyExactly } from '../resolve/derived-fields.js';
import { isSatisfiedByMapping, referencedColumns } from '../resolve/record-dependencies.js';
import { type Column, type ForeignKey, mayHaveSideEffects, type SqlTable, wholeColumns } from '../schema.js';
import type { FieldSlot, StagingLayout } from '../stage/layout.js';

/** Whether a value is the same if Node reads it from one column and loads it into another. */
export const copiesAsText = (from: Column, to: Column) =>
  ['integer', 'text', 'uuid'].includes(from.type.kind) &&
  canCopyExactly(from, to) &&
  ![from, to].some(({ parse, needsWorkTable }) => parse || needsWorkTable);

const isUnique = (table: SqlTable, column: Column) =>
  table.uniques.some((unique) => {
    const columns = unique.condition || unique.local ? undefined : wholeColumns(unique);
    return columns?.length === 1 && columns[0] === column;
  });

const rootOf = ({ id, partOf }: SqlTable) => partOf ?? id;

const lookupTablesOf = ({ spec }: StagingLayout) =>
  spec.fields.flatMap(({ lookup }) => (lookup ? (lookup.table as SqlTable) : []));

const mayUpdate = (layout: StagingLayout, column: string) =>
  layout.slots.some((slot) => slot.column.sql === column && slot.on !== 'insert' && !layout.key.includes(slot));

/** Whether Node can tell one key from another by a field, before its lookup or ref is resolved. */
function tellsKeysApart(layout: StagingLayout, slot: FieldSlot): boolean {
  const { lookup, ref } = layout.fieldOf(slot);
  if ((lookup || ref) && (layout.scopeSlots.includes(slot) || layout.isFolded(slot.column))) return false;
  if (!lookup) return !ref || (ref.returns as Column).equality === slot.column.equality;
  const returns = lookup.returns as Column;
  const isOneToOne = isUnique(lookup.table as SqlTable, returns) && returns.equality === slot.column.equality;
  return lookup.default === undefined && isOneToOne && copiesAsText(returns, slot.column);
}

/** Whether all the rows of one parent stand for one record, with one id that the others can take. */
function hasOneId(layout: StagingLayout, position: number, job: MergeJob): boolean {
  const [id, other] = referencedColumns(position, job);
  if (!id) return true;
  const takers = job.records.flatMap(({ fields }) => fields.filter(({ ref }) => ref?.record === position));
  return (
    !other &&
    layout.key.length > 0 &&
    !layout.slots.some(({ on }) => on === 'update') &&
    isUnique(layout.table, id) &&
    !(mayUpdate(layout, id.sql) || id.setByTrigger || id.rewritten) &&
    takers.every(({ field }) => copiesAsText(id, field as Column))
  );
}

/** Whether rows can be matched against the tables as they were at the start, and not as earlier records have left them. */
export function canStream(layouts: StagingLayout[], job: MergeJob): boolean {
  const written = layouts.map(({ table }) => rootOf(table));
  const lookedUp = layouts.flatMap(lookupTablesOf);
  const followsUpdate = ({ foreignKeys, sql }: SqlTable) =>
    foreignKeys.some(({ table, columns }) =>
      layouts.some((other) => table !== sql && table === other.table.sql && columns.some((c) => mayUpdate(other, c))),
    );
  return (
    job.script.import.every((step, i) => step === i) &&
    job.script.import.length === layouts.length &&
    new Set(written).size === layouts.length &&
    // A view has no identity, and may read a table that is written.
    lookedUp.every((table) => table.identity && !written.includes(rootOf(table))) &&
    ![...lookedUp, ...layouts.map(({ table }) => table)].some(followsUpdate) &&
    !layouts.slice(0, -1).some(({ table }) => mayHaveSideEffects(table)) &&
    layouts.every(
      (layout, position) =>
        !layout.table.creation &&
        layout.key.every((slot) => tellsKeysApart(layout, slot)) &&
        hasOneId(layout, position, job),
    )
  );
}

/** Whether a row's hash can show that it changes nothing. */
export function canFilter(layouts: StagingLayout[], { items }: MergeJob): boolean {
  const { spec, key } = at(layouts, 0);
  if (layouts.some((layout) => layout.spec.retire)) {
    const hasDerivedKey = key.some((slot) => at(layouts, 0).fieldOf(slot).lookup);
    // The one item that is staged for a partition could fail with its row, and take the partition out of reach.
    if (layouts.length > 1 || hasDerivedKey || (items.areNumbered && spec.retire?.within.length)) return false;
  }
  return layouts.every(
    (layout) =>
      layout.key.length > 0 &&
      layout.keyIsUnique &&
      layout.keyIsIndexed &&
      layout.key.every((slot) => !isMade(slot) && printsAsExactText(slot.column)) &&
      layout.slots.every((slot) => isMade(slot) || supportsRowMatch(slot.column)),
  );
}

/** Whether the rows leave a foreign key null, or fill it with what a lookup or a ref has found. */
function cannotBeBroken(foreignKey: ForeignKey, layout: StagingLayout, job: MergeJob): boolean {
  const isLeftNull = (column: Column) =>
    !layout.slotOf(column) &&
    !layout.whereValue(column) &&
    column.default === undefined &&
    !(column.computed || column.setByTrigger || column.rewritten);
  return foreignKey.own.every(isLeftNull) || isSatisfiedByMapping(foreignKey, layout.spec, job);
}

/** Whether a row's outcome is independent of the rows with other keys, except where they claim the same unique value. */
export function canChunk(layouts: StagingLayout[], job: MergeJob): boolean {
  const written = layouts.flatMap(({ table }) => [table.sql, rootOf(table)]);
  return layouts.every((layout) => {
    const { table, slots, key } = layout;
    return (
      !mayHaveSideEffects(table) &&
      table.foreignKeys.every((each) => !written.includes(each.table) || cannotBeBroken(each, layout, job)) &&
      !slots.some(({ column }) => column.counter || column.stamp) &&
      !key.some(({ column }) => column.setByTrigger || column.rewritten)
    );
  });
}

/** Whether the table refuses at once each row that breaks a constraint which the merge would check. */
export function judgesItself(layout: StagingLayout, job: MergeJob): boolean {
  const isJudged = (foreignKey: ForeignKey) =>
    !(foreignKey.inScope || foreignKey.isCheckedAtCommit) || cannotBeBroken(foreignKey, layout, job);
  return !layout.partialIndex && layout.table.foreignKeys.every(isJudged);
}

/** Whether a load would store each new row as the merge would. */
export function canLoadDirectly(layout: StagingLayout, job: MergeJob): boolean {
  const { table, slots, spec, scopeSlots } = layout;
  return (
    judgesItself(layout, job) &&
    slots.length > 0 &&
    slots.every(({ column }) => !column.needsWorkTable) &&
    spec.where.every(({ field }) => scopeSlots.some(({ column }) => column === field)) &&
    scopeSlots.every((slot) => !layout.fieldOf(slot).lookup && !layout.fieldOf(slot).ref) &&
    (table.scope?.parentColumns ?? []).every((column) => column.notNull && layout.slotOf(column)) &&
    table.fields.every((column) => !column.needed || layout.slotOf(column))
  );
}
