import type { IncomingForeignKey, SqlTable } from '../../schema.js';
import { unquote } from '../../syntax/tokens.js';
import { linksOf, type QueryCatalog } from './describe.js';
import { dialect } from './dialect.js';
import { affinityOf } from './types.js';

/** The foreign keys that point at a table. */
export async function referrers(ask: QueryCatalog, table: SqlTable): Promise<IncomingForeignKey[]> {
  const found: IncomingForeignKey[] = [];
  for (const { rule, ...link } of await linksOf(ask, table, 'incoming')) {
    const columns = await ask<{ name: string; type: string; leadsIndex: number }>(
      `SELECT c.name, c.type, c.pk = 1 OR c.name IN (SELECT k.name FROM pragma_index_list(?) i JOIN pragma_index_xinfo(i.name) k
         WHERE k.seqno = 0 AND NOT i.partial AND upper(k.coll) = ?) AS leadsIndex FROM pragma_table_xinfo(?) c`,
      link.name,
      unquote(link.own[0]?.collate?.slice('COLLATE '.length) ?? 'BINARY'),
      link.name,
    );
    const pointing = link.columns.map((sql) => columns.find(({ name }) => name === unquote(sql)));
    const isSameAffinity = link.own.every(
      ({ workType, untyped }, i) => !untyped && workType.startsWith(affinityOf(pointing[i]?.type ?? '')),
    );
    const key = link.columns.map((column, i) => `${column} ${link.own[i]?.collate ?? 'COLLATE BINARY'}`).join(', ');
    const isIndexed = pointing.some((column) => column?.leadsIndex);
    const referrer = {
      ...link,
      followsUpdates: !rule.startsWith('SET'),
      missingIndexes: isIndexed ? [] : [{ schema: 'main', table: dialect.quote(link.name), key }],
    };
    found.push(referrer);
    // SQLite finds a child's parent under the parent's affinity, as `+` does here, but cascades by a plain comparison.
    if (!isSameAffinity)
      found.push({ ...referrer, missingIndexes: [], values: link.columns.map((column) => `+r.${column}`) });
  }
  return found;
}
