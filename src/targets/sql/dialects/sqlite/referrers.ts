import type { IncomingForeignKey, SqlTable } from '../../schema.js';
import { unquote } from '../../syntax/tokens.js';
import { foreignKeysOf, type QueryCatalog } from './describe.js';
import { dialect } from './dialect.js';
import { affinityOf } from './types.js';

/** The foreign keys that reference a table. */
export async function referrers(query: QueryCatalog, table: SqlTable): Promise<IncomingForeignKey[]> {
  const found: IncomingForeignKey[] = [];
  for (const { rule, ...foreignKey } of await foreignKeysOf(query, table, 'incoming')) {
    const columns = await query<{ name: string; type: string; leadsIndex: number }>(
      `SELECT c.name, c.type, c.pk = 1 OR c.name IN (SELECT k.name FROM pragma_index_list(?) i JOIN pragma_index_xinfo(i.name) k
         WHERE k.seqno = 0 AND NOT i.partial AND upper(k.coll) = ?) AS leadsIndex FROM pragma_table_xinfo(?) c`,
      foreignKey.name,
      unquote(foreignKey.own[0]?.collate?.slice('COLLATE '.length) ?? 'BINARY'),
      foreignKey.name,
    );
    const referencing = foreignKey.columns.map((sql) => columns.find(({ name }) => name === unquote(sql)));
    const isSameAffinity = foreignKey.own.every(
      ({ workType, untyped }, i) => !untyped && workType.startsWith(affinityOf(referencing[i]?.type ?? '')),
    );
    const key = foreignKey.columns
      .map((column, i) => `${column} ${foreignKey.own[i]?.collate ?? 'COLLATE BINARY'}`)
      .join(', ');
    const isIndexed = referencing.some((column) => column?.leadsIndex);
    const referrer = {
      ...foreignKey,
      followsUpdates: !rule.startsWith('SET'),
      missingIndexes: isIndexed ? [] : [{ schema: 'main', table: dialect.quote(foreignKey.name), key }],
    };
    found.push(referrer);
    // SQLite finds a child's parent under the parent's affinity, as `+` does here, but cascades by a plain comparison.
    if (!isSameAffinity)
      found.push({ ...referrer, missingIndexes: [], values: foreignKey.columns.map((column) => `+r.${column}`) });
  }
  return found;
}
