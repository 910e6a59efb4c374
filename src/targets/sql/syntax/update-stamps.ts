// An update stamp is a time that changes with every update, so an undo ignores it. Any other time is data, and a later
// edit of it must stop an undo.
import { isChangeStamp } from '../../../core/names.js';
import type { Column } from '../schema.js';
import { expressionOf, type Syntax } from './tokens.js';

/**
 * Whether an update trigger that may set the column sets it every time. `trigger` is the readable part of its text. If
 * the text is unclear, the column's name decides. A mention of any of `others` means that the value may depend on them.
 */
export function isStampedBy(trigger: string, column: Column, others: Column[], syntax?: Syntax): boolean {
  const named = expressionOf(trigger, [column, ...others], syntax).columns;
  const isAlone = named.length === 1 && named[0] === column && !/NULL|COALESCE/i.test(trigger);
  return isAlone || isChangeStamp(column.name);
}

/** Marks the update stamps among the columns that a BEFORE UPDATE trigger assigns. */
export function markStamps(trigger: string, assigned: Column[], columns: Column[], syntax?: Syntax): void {
  for (const column of assigned.filter(({ type }) => type.kind === 'datetime'))
    column.stamp ||= isStampedBy(trigger, column, columns, syntax);
}
