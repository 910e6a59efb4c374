// The table in which a target remembers which record each URN names.

import type { Context } from './court.js';
import { OwnTable, SUBSCRIPTIONS } from './own-tables.js';
import { type Column, lastingIdentity, type SqlTable } from './schema.js';
import type { Session } from './session.js';
import type { SqlTarget } from './target.js';
import { all, LINE, type WorkTable, type WorkTables } from './work.js';

/** The subscriptions of one table. They are kept in its own schema. */
export class Subscriptions {
  /** What earlier records of a plan would have remembered. */
  pretended: WorkTable[] = [];
  readonly #session: Session;
  readonly #own: string;

  private constructor(
    readonly store: OwnTable,
    readonly subject: SqlTable,
    readonly work: WorkTables,
    /** The columns of a URN and of a token, for work tables. */
    readonly columns: [Column, Column],
  ) {
    this.#session = work.session;
    this.#own = `t.table_name = ${work.session.dialect.literal(subject.name, columns[0])}`;
  }

  static async of(subject: SqlTable, target: SqlTarget, work: WorkTables): Promise<Subscriptions> {
    const store = await OwnTable.of(SUBSCRIPTIONS, subject.schema, target);
    const token = await target.draftIn(subject.schema, {
      ...SUBSCRIPTIONS,
      fields: [{ name: 'token', type: { kind: 'integer' } }],
      key: [],
    });
    return new Subscriptions(store, subject, work, [store.table.fields[1], token.fields[0]] as [Column, Column]);
  }

  /** Joins for the URNs in the table aliased `h`, and SQL for each column of the key that is remembered for them. */
  recall(urn: string, key: Column[]): { joins: string; values: string[] } | undefined {
    const { dialect } = this.#session;
    const sources = this.pretended.toReversed().map((table, i) => ({ alias: `p${i}`, table: table.sql, own: '' }));
    if (this.store.exists) sources.push({ alias: 't', table: this.store.table.sql, own: this.#own });
    if (sources.length === 0) return undefined;
    const packed = `COALESCE(${sources.map(({ alias }) => `${alias}.record_key`).join(', ')}, NULL)`;
    return {
      joins: sources
        .map(({ alias, table, own }) => `LEFT JOIN ${table} ${alias} ON ${all(own, `${alias}.urn = h.${urn}`)}`)
        .join(' '),
      values: key.map((column, i) => dialect.fromShown(dialect.unpack(packed, i), column)),
    };
  }

  /** Remembers the record of each URN in `links`, or under a plan only pretends to. */
  async remember({ shape }: Context, links: WorkTable, pretend: boolean): Promise<void> {
    const { dialect, urn } = shape;
    const key = (urn?.found ?? []).map(({ column }) => dialect.shown(`l.${column.sql}`, column));
    const pairs = await this.work.keep(
      'pairs',
      `SELECT l.${urn?.name.name} AS urn, MAX(${dialect.pack(key)}) AS record_key, MIN(l.${LINE}) AS ${LINE}
       FROM ${links.sql} l GROUP BY l.${urn?.name.name}`,
      [{ name: 'urn', like: this.columns[0] }],
    );
    if (pretend) {
      this.pretended.push(pairs);
      return;
    }
    const same = all(this.#own, 't.urn = p.urn');
    const moved = dialect.differs('t.record_key', 'p.record_key', this.columns[0]);
    await this.#session.run(
      dialect.update({
        table: this.store.table,
        source: `${pairs.sql} p`,
        set: [['record_key', 'p.record_key']],
        where: all(same, moved),
      }),
    );
    await this.#session.run(
      `INSERT INTO ${this.store.table.sql} (table_name, urn, record_key)
       SELECT ${dialect.literal(this.subject.name, this.columns[0])}, p.urn, p.record_key FROM ${pairs.sql} p
       WHERE NOT EXISTS (SELECT 1 FROM ${this.store.table.sql} t WHERE ${same}) ORDER BY p.${LINE}`,
    );
    await this.work.drop(pairs);
  }

  /** The statements that remember one URN. `key` has SQL for the shown values of its record's identity. */
  remembering(urn: string, key: string[]): string[] {
    const { dialect } = this.#session;
    const [{ sql }, packed] = [this.store.table, dialect.pack(key)];
    const same = all(this.#own, `t.urn = ${urn}`);
    const source = '(SELECT 1 AS one) p';
    const moved = dialect.differs('t.record_key', packed, this.columns[0]);
    return [
      dialect.update({ table: this.store.table, source, set: [['record_key', packed]], where: all(same, moved) }),
      `INSERT INTO ${sql} (table_name, urn, record_key) SELECT ${dialect.literal(this.subject.name, this.columns[0])}, ${urn}, ${packed}
       FROM ${source} WHERE NOT EXISTS (SELECT 1 FROM ${sql} t WHERE ${same})`,
    ];
  }

  /** Forgets the URNs of the records whose identities a table has, in columns of these names. */
  async forget(records: WorkTable, identity: { name: string; column: Column }[]): Promise<void> {
    if (!this.store.exists) return;
    const { dialect } = this.#session;
    const packed = dialect.pack(identity.map(({ name, column }) => dialect.shown(`e.${name}`, column)));
    const keyColumn = { name: 'record_key', like: this.store.table.fields[2] as Column };
    const keys = await this.work.keep('forgotten', `SELECT ${packed} AS record_key FROM ${records.sql} e`, [keyColumn]);
    const pairs: [string, string][] = [
      ['table_name', dialect.literal(this.subject.name, this.columns[0])],
      ['record_key', 'k.record_key'],
    ];
    await this.#session.run(dialect.deleteMatching(this.store.table, pairs, `${keys.sql} k`, '1 = 1'));
    await this.work.drop(keys);
  }

  /** Forgets the URNs of deleted records, before new ones can be given their ids. */
  async forgetGone(): Promise<void> {
    const [id, other] = lastingIdentity(this.subject) ?? [];
    if (!this.store.exists || !id?.counter || other) return;
    const remembered = this.#session.dialect.unpack('t.record_key', 0);
    await this.#session.run(
      `DELETE FROM ${this.store.table.sql} AS t WHERE ${this.#own} AND NOT EXISTS (SELECT 1 FROM ${this.subject.sql} r WHERE r.${id.sql} = ${remembered})`,
    );
  }
}
