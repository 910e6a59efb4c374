import type { Column, SqlTable } from '../../schema.js';
import { type Session, select } from '../../session.js';
import { quoteString } from '../../syntax/standard.js';
import { type Counters, lastValueOf } from '../../write/counters.js';
import type { QueryCatalog } from './describe.js';

export function countersOf(session: Session): Counters {
  return {
    async state(table, column) {
      const { sql, counter, type } = column;
      const sequence = quoteString(counter?.sequence ?? '');
      const hasPrivilege = (rights: string) => `has_sequence_privilege(seqrelid, '${rights}')`;
      const [row] = await select(
        session,
        `SELECT seqincrement, seqmin, seqmax, seqstart, ${hasPrivilege('SELECT')}::int, ${hasPrivilege('USAGE, UPDATE')}::int,
           CASE WHEN ${hasPrivilege('SELECT, USAGE')} THEN pg_sequence_last_value(seqrelid) END, ${hasPrivilege('USAGE')}::int
         FROM pg_sequence WHERE seqrelid = ${sequence}::regclass AND NOT seqcycle`,
      );
      if (!row) return undefined;
      const [step = 1n, min = 0n, max = 0n, start = 0n] = row.slice(0, 4).map((value) => BigInt(value ?? 0));
      const [maySelect, mayAdvance, lastValue, mayUse] = row.slice(4);
      const isNumber = type.kind === 'integer' || type.kind === 'decimal';
      // A sequence that was never used, or was restarted, has no last value.
      const fallback =
        maySelect === '1'
          ? `SELECT last_value::numeric - ${step} FROM ${counter?.sequence}`
          : isNumber && `SELECT trunc(${step > 0n ? 'max' : 'min'}(${sql})::numeric) FROM ${table.sql}`;
      const last = lastValue ?? (fallback ? (await select(session, fallback))[0]?.[0] : undefined);
      return {
        last: last ? BigInt(last) : start - step,
        end: lastValueOf(column, step, min, max),
        step,
        isKnown: maySelect === '1' || mayUse === '1',
        canDraw: mayAdvance === '1' && isNumber,
      };
    },

    async reserve({ counter }, id) {
      const sequence = `${quoteString(counter?.sequence ?? '')}::regclass`;
      await session.withSavepoint(() =>
        session.run(
          `SELECT setval(${sequence}, ${id}::bigint)
           WHERE ${id} > COALESCE(pg_sequence_last_value(${sequence}), (SELECT last_value - 1 FROM ${counter?.sequence}))`,
        ),
      );
      return true;
    },
  };
}

/** Ignores an id that equals the sequence's maximum, because the application could then generate no more. */
export async function advanceCounter(
  query: QueryCatalog,
  table: SqlTable,
  { sql, counter, type }: Column,
): Promise<void> {
  if (type.kind !== 'integer' && type.kind !== 'decimal') return;
  await query(
    `SELECT setval(seqrelid, highest::bigint) FROM pg_sequence s,
       LATERAL (SELECT max(t.${sql}) AS highest FROM ${table.sql} t WHERE t.${sql} < s.seqmax) h
     WHERE seqrelid = $1::regclass AND seqincrement > 0
       AND highest > COALESCE(pg_sequence_last_value(seqrelid), (SELECT last_value - 1 FROM ${counter?.sequence}))`,
    [counter?.sequence],
  );
}
