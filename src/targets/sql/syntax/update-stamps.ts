// A stamp changes with every update, so an undo overlooks it. Any other time is data, and a later edit of it must stop an undo.
import { isChangeStamp } from '../../../core/names.js';
import type { Column } from '../schema.js';
import { expressionOf, type Syntax } from './tokens.js';

/**
 * Whether a trigger on updates, which may set the column, does so each time. `trigger` is as much of its text as can be read.
 * Where that leaves a doubt, the column's name decides. `others` are the columns whose mention would make it depend on them.
 */
export function isStampedBy(trigger: string, column: Column, others: Column[], syntax?: Syntax): boolean {
  const named = expressionOf(trigger, [column, ...others], syntax).columns;
  const isAlone = named.length === 1 && named[0] === column && !/NULL|COALESCE/i.test(trigger);
  return isAlone || isChangeStamp(column.name);
}

/** For a server's trigger that runs before each update. */
export function markStamps(trigger: string, assigned: Column[], columns: Column[], syntax?: Syntax): void {
  for (const column of assigned.filter(({ type }) => type.kind === 'datetime'))
    column.stamp ||= isStampedBy(trigger, column, columns, syntax);
}
