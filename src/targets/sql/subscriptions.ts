// The table in which a target remembers which record each URN names.
import { MAX_URN_LENGTH } from '../target.js';
import type { Context } from './court.js';
import { type Column, identityOf, type SqlTable, wholeColumns } from './schema.js';
import type { Session } from './session.js';
import type { SqlTarget } from './target.js';
import { all, LINE, type WorkTable, type WorkTables } from './work.js';

const NAME = 'lading_subscriptions';
const text = (longest: number) => ({ kind: 'text', longest }) as const;
const FIELDS = [
  { name: 'table_name', type: text(0) },
  { name: 'urn', type: text(MAX_URN_LENGTH) },
  // A JSON array of the record's primary key values, each as text.
  { name: 'record_key', type: text(0) },
];

/** The columns that tell a record from all others for good. SQLite's bare rowid will not do, since VACUUM renumbers it. */
export function lastingIdentity({ identity, fields, uniques, primaryKey }: SqlTable): Column[] | undefined {
  if (!identity || identity.every((column) => fields.includes(column))) return identity;
  const primary = uniques
    .map(wholeColumns)
    .find((columns) => columns?.map(({ name }) => name).join() === primaryKey?.join());
  return primary ?? identityOf(undefined, uniques);
}

/** The subscriptions of one table. They are kept in its own schema. */
export class Subscriptions {
  /** What earlier records of a plan would have remembered. */
  pretended: WorkTable[] = [];
  readonly #session: Session;
  readonly #own: string;

  private constructor(
    readonly store: SqlTable,
    public exists: boolean,
    readonly subject: SqlTable,
    readonly work: WorkTables,
    /** The columns of a URN and of a token, for work tables. */
    readonly columns: [Column, Column],
  ) {
    this.#session = work.session;
    this.#own = `t.table_name = ${work.session.dialect.literal(subject.name, columns[0])}`;
  }

  static async of(subject: SqlTable, target: SqlTarget, work: WorkTables): Promise<Subscriptions> {
    const store = await target.draftIn(subject.schema, { name: NAME, fields: FIELDS, key: ['table_name', 'urn'] });
    const token = await target.draftIn(subject.schema, {
      name: NAME,
      fields: [{ name: 'token', type: { kind: 'integer' } }],
      key: [],
    });
    const exists = (await work.session.tables()).some(({ schema, name }) => schema === subject.schema && name === NAME);
    return new Subscriptions(store, exists, subject, work, [store.fields[1], token.fields[0]] as [Column, Column]);
  }

  /** Makes the table if it is missing. An import into another table may be doing the same. */
  async ensure(): Promise<void> {
    if (this.exists) return;
    const create = () => this.#session.run(this.store.creation?.replace('TABLE', 'TABLE IF NOT EXISTS') ?? '');
    try {
      await (this.#session.dialect.capabilities.transactionalDdl ? this.#session.attempt(create) : create());
    } catch (error) {
      if (this.#session.refusal(error)?.kind !== 'relation') throw error;
    }
    this.exists = true;
  }

  /** Joins for the URNs in the table aliased `h`, and SQL for each column of the key that is remembered for them. */
  recall(urn: string, key: Column[]): { joins: string; values: string[] } | undefined {
    const { dialect } = this.#session;
    const sources = this.pretended.toReversed().map((table, i) => ({ alias: `p${i}`, table: table.sql, own: '' }));
    if (this.exists) sources.push({ alias: 't', table: this.store.sql, own: this.#own });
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
        table: this.store,
        source: `${pairs.sql} p`,
        set: [['record_key', 'p.record_key']],
        where: all(same, moved),
      }),
    );
    await this.#session.run(
      `INSERT INTO ${this.store.sql} (table_name, urn, record_key)
       SELECT ${dialect.literal(this.subject.name, this.columns[0])}, p.urn, p.record_key FROM ${pairs.sql} p
       WHERE NOT EXISTS (SELECT 1 FROM ${this.store.sql} t WHERE ${same}) ORDER BY p.${LINE}`,
    );
    await this.work.drop(pairs);
  }

  /** Forgets the URNs of deleted records, before new ones can be given their ids. */
  async forgetGone(): Promise<void> {
    const [id, other] = lastingIdentity(this.subject) ?? [];
    if (!this.exists || !id?.counter || other) return;
    const remembered = this.#session.dialect.unpack('t.record_key', 0);
    await this.#session.run(
      `DELETE FROM ${this.store.sql} AS t WHERE ${this.#own} AND NOT EXISTS (SELECT 1 FROM ${this.subject.sql} r WHERE r.${id.sql} = ${remembered})`,
    );
  }
}
