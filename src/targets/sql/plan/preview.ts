import { at } from '../../../core/lists.js';
import type { Change } from '../../target.js';
import type { MergeContext } from '../constraints/rule-checker.js';
import { select } from '../session.js';
import type { FieldSlot } from '../stage/layout.js';
import { flag, LINE, type WorkTable } from '../work-tables.js';

/** The first changes in line order, with their old and new values. */
export async function preview(
  { layout, work, firstLineOf }: MergeContext,
  changes: WorkTable,
  limit: number,
  display: (slot: FieldSlot, value: string | null) => string | null,
): Promise<Change[]> {
  const first = await work.createAs('first', `SELECT * FROM ${changes.sql} ORDER BY ${LINE} LIMIT ${limit}`, []);
  // Each list of fields has its own query, because databases limit the columns of a result.
  const byLine = async (values: string[], from = '') => {
    const rows = await select(
      work.session,
      `SELECT ${[`c.${LINE}`, ...values].join(', ')} FROM ${first.sql} c ${from} ORDER BY c.${LINE}`,
    );
    return new Map(rows.map(([line, ...rest]) => [Number(line), rest]));
  };

  const { slots, table, dialect } = layout;
  const matched = `JOIN ${table.sql} t ON ${layout.identifies('c', 't')}`;
  const canMatch = layout.key.length > 0 && !table.creation;

  const after = await byLine(layout.shown(slots, 'c'));
  const keys = await byLine(layout.shown(layout.key, 'c'));
  const isSet = await byLine(slots.map((slot) => flag(layout.isSet(slot, 'c'))));
  const before = canMatch
    ? await byLine(
        slots.map(({ column }) => dialect.displayText(`t.${column.sql}`, column)),
        matched,
      )
    : undefined;
  const changed = canMatch
    ? await byLine(
        slots.map((slot) => flag(layout.changes(slot, 'c', 't'))),
        matched,
      )
    : undefined;
  await work.drop(first);

  return [...after].map(([line, values]) => {
    const old = before?.get(line);
    const operation = old ? 'update' : 'insert';
    const flags = (old ? changed : isSet)?.get(line) ?? [];
    const written = layout.written(operation);
    const fields = slots.flatMap((slot, i) =>
      flags[i] === '1' && written.includes(slot)
        ? [[slot.column.name, { from: display(slot, old?.[i] ?? null), to: display(slot, at(values, i)) }] as const]
        : [],
    );
    const key = layout.key.map((slot, i) => [slot.column.name, display(slot, keys.get(line)?.[i] ?? null)] as const);
    return {
      line: firstLineOf(line),
      record: layout.spec.name,
      operation,
      key: Object.fromEntries(key),
      fields: Object.fromEntries(fields),
    };
  });
}
