// Asks PostgreSQL about another connection's transaction.
import type { Session } from '../../session.js';
import { quoteString } from '../../syntax/standard.js';
import type { QueryCatalog } from './describe.js';

const keyOf = (lock: string) => `hashtextextended(${quoteString(`lading commit ${lock}`)}, 0)`;

export function transactionStatusOf(query: QueryCatalog): Session['transactionStatus'] {
  const selectValue = async <T>(sql: string, ...values: string[]) =>
    (await query<{ answer: T | null }>(`SELECT ${sql} AS answer`, values))[0]?.answer ?? undefined;
  return {
    hold: (lock) => `pg_current_xact_id(), pg_advisory_xact_lock(${keyOf(lock)})`,
    isFree: async (lock) => (await selectValue(`pg_try_advisory_xact_lock_shared(${keyOf(lock)})`)) === true,
    isStandby: async () => (await selectValue('pg_is_in_recovery()')) === true,
    // pg_xact_status fails for an id that the server has not issued, which happens if a crash lost the transaction.
    status: (id) =>
      selectValue("CASE WHEN $1::xid8 >= pg_current_xact_id() THEN 'aborted' ELSE pg_xact_status($1::xid8) END", id),
  };
}
