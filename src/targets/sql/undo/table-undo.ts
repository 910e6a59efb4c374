import type { Issue } from '../../../core/errors.js';
import { append, at } from '../../../core/lists.js';
import { displayKey } from '../../journal.js';
import type { UndoChange, UndoCounts } from '../../target.js';
import { wasChanged } from '../journal/recorder.js';
import type { IncomingForeignKey } from '../schema.js';
import { select, selectNumbers } from '../session.js';
import type { Subscriptions } from '../urns/subscriptions.js';
import { all, any, LINE, type WorkTable, type WorkTables } from '../work-tables.js';
import { RowsDiscardedError, writeBisecting } from '../write/bisect.js';
import { CHANGED, POSITION } from '../write/writer.js';
import { childrenFirst, refuseHiddenReferrers, restoresAny, withIndexes } from './foreign-keys.js';
import { type JournalTables, oldName, type RecordState } from './journal-tables.js';

const REASONS: Record<Exclude<RecordState, 'intact'>, string> = {
  changed: 'it has been changed since',
  gone: 'it has been deleted since',
  unclear: 'it cannot be told from other records',
};

/** SQLite follows a cascade only 1,000 records deep, even among records that the same statement deletes. */
const LINKED_AT_ONCE = 500;

/** Undoes one record's writes to its table. */
export class TableUndo {
  readonly counts: UndoCounts = { deleted: 0, restored: 0, left: 0 };
  readonly changes: UndoChange[] = [];
  /** By line: why a record stays as it is. */
  readonly #left = new Map<number, string>();
  readonly #work: WorkTables;

  constructor(
    readonly entries: JournalTables,
    readonly referrers: IncomingForeignKey[],
    readonly subscriptions: Subscriptions,
  ) {
    this.#work = entries.work;
  }

  async run(limit: number): Promise<void> {
    const turns: [line: number, turn: number][] = [];
    let inserts: number[] = [];
    await this.entries.survey((line, turn, standing) => {
      // An inserted record that someone has deleted is as the undo would leave it.
      if (standing === 'gone' && turn === undefined) return;
      if (standing !== 'intact') this.#left.set(line, REASONS[standing]);
      else if (turn === undefined) inserts.push(line);
      else turns.push([line, turn]);
    });
    // Last written, first undone, so that a unique value that was handed on is handed back.
    let updates = turns.sort((a, b) => b[1] - a[1]).map(([line]) => line);
    inserts.sort((a, b) => b - a);
    const { table, record } = this.entries;
    const { session } = this.#work;
    // A foreign key can point only at indexed columns.
    const mayCascade = inserts.length > 0 || (updates.length > 0 && restoresAny(record, table.indexes.flat()));
    if (mayCascade) await refuseHiddenReferrers(table, session);
    const planned = await this.#describe([...updates, ...inserts], limit);
    updates = await this.#withoutLosses(updates);

    const scansOf = ({ own }: IncomingForeignKey) => inserts.length + (restoresAny(record, own) ? updates.length : 0);
    await withIndexes(session, this.referrers, scansOf, async () => {
      // A restore can need a delete to free a value, and a delete a restore to stop pointing at it.
      for (let before = Infinity; updates.length + inserts.length < before && before > 0; ) {
        before = updates.length + inserts.length;
        const unrestored = await this.#restore(updates);
        const undeleted = await this.#delete(inserts);
        this.counts.restored += updates.length - unrestored.length;
        this.counts.deleted += inserts.length - undeleted.length;
        [updates, inserts] = [unrestored, undeleted];
      }
    });
    this.counts.left = this.#left.size;
    this.changes.push(...planned.filter(({ line }) => !this.#left.has(line)));
  }

  async reportLeft(onLeft: (problem: Issue) => void): Promise<void> {
    const { identity, record } = this.entries;
    if (this.#left.size === 0) return;
    await this.#withLines([...this.#left.keys()], (from) =>
      this.#work.session.each(`SELECT ${this.#keyColumns} FROM ${from}`, ([line, ...values]) => {
        const key = Object.entries(
          displayKey(
            identity.map(({ column }) => column.name),
            values,
          ),
        ).map(([name, value]) => `${name}=${value}`);
        onLeft({
          line: Number(line),
          message: `${record.name} ${key.join(' ')} is left as it is, because ${this.#left.get(Number(line))}`,
        });
      }),
    );
  }

  get #keyColumns(): string {
    const { dialect } = this.#work.session;
    return [
      `e.${LINE}`,
      ...this.entries.identity.map(({ name, column }) => dialect.displayText(`e.${name}`, column)),
    ].join(', ');
  }

  /** Gives `work` a FROM clause for the entries `e` of some lines, whose place in the list is the turn of `o`. */
  async #withLines<T>(lines: number[], work: (from: string, list: WorkTable) => Promise<T>): Promise<T> {
    const list = await this.#work.createFromLists('list', { [LINE]: lines, [POSITION]: [...lines.keys()] }, POSITION);
    const result = await work(`${list.sql} o JOIN ${this.entries.written.sql} e ON e.${LINE} = o.${LINE}`, list);
    await this.#work.drop(list);
    return result;
  }

  async #describe(lines: number[], limit: number): Promise<UndoChange[]> {
    const { record, table, before, fields, match } = this.entries;
    const { session } = this.#work;
    if (lines.length === 0 || limit === 0) return [];
    const { dialect } = session;
    const first = [...Float64Array.from(lines).sort().subarray(0, limit)];
    // Each list of fields has a query of its own, because databases limit the columns of a result.
    const [keys, now, old] = await this.#withLines(first, async (from) => {
      const read = (values: string[]) =>
        select(
          session,
          `SELECT ${[`b.${CHANGED}`, ...values]} FROM ${from} JOIN ${table.sql} t ON ${match} LEFT JOIN ${before.sql} b ON b.${LINE} = e.${LINE} ORDER BY e.${LINE}`,
        );
      return [
        await read([this.#keyColumns]),
        await read(fields.map((column) => dialect.displayText(`t.${column.sql}`, column))),
        await read(fields.map((column, i) => dialect.displayText(`b.${oldName(i)}`, column))),
      ];
    });
    return keys.map(([changed, line, ...key], row) => {
      const restored = fields.flatMap(({ name }, i) =>
        changed?.[i] === '1' ? [[name, { from: at(at(now, row), i + 1), to: at(at(old, row), i + 1) }] as const] : [],
      );
      return {
        line: Number(line),
        record: record.name,
        operation: changed ? 'restore' : 'delete',
        key: displayKey(record.identity, key),
        fields: Object.fromEntries(restored),
      };
    });
  }

  /** Tells each entry that a record points at through a link, and that record's own line if it is an entry too. */
  async #eachPointer(
    lines: number[],
    link: IncomingForeignKey,
    condition: string,
    onPointer: (line: number, from: number | undefined) => void,
  ): Promise<void> {
    const { table, identity, match, before, written } = this.entries;
    const { session } = this.#work;
    if (link.hidden) {
      for (const line of lines) onPointer(line, undefined);
      return;
    }
    const isOwn = link.table === table.sql;
    const equal = all(
      ...link.own.map((column, i) => `t.${column.sql} = ${link.values?.[i] ?? `r.${link.columns[i]}`}`),
    );
    const theirs = identity.map(({ name, column }) => `, r.${column.sql} AS ${name}`).join('');
    const pointed = await this.#withLines(lines, (from) =>
      this.#work.createAs(
        'pointed',
        `SELECT DISTINCT e.${LINE} ${isOwn ? theirs : ''} FROM ${from} JOIN ${table.sql} t ON ${match} JOIN ${link.table} r ON ${equal}
         LEFT JOIN ${before.sql} b ON b.${LINE} = e.${LINE} WHERE ${condition}`,
        [],
      ),
    );
    const own = `LEFT JOIN ${written.sql} e ON ${all(...identity.map(({ name }) => `e.${name} = p.${name}`))}`;
    await session.each(
      `SELECT p.${LINE}, ${isOwn ? `e.${LINE}` : 'NULL'} FROM ${pointed.sql} p ${isOwn ? own : ''}`,
      ([line, from]) => onPointer(Number(line), from === null ? undefined : Number(from)),
    );
    await this.#work.drop(pointed);
  }

  /** Leaves out the updates whose restoring would blank the records that point at them. */
  async #withoutLosses(lines: number[]): Promise<number[]> {
    for (const link of this.referrers.filter(({ followsUpdates }) => !followsUpdates)) {
      // Any restored field may change a generated column.
      const isGenerated = link.own.some(({ readOnly }) => readOnly);
      const restores = this.entries.fields.flatMap((column, i) =>
        isGenerated || link.own.includes(column) ? wasChanged(`b.${CHANGED}`, i) : [],
      );
      if (restores.length === 0 || lines.length === 0) continue;
      await this.#eachPointer(lines, link, any(restores), (line) =>
        this.#left.set(line, `records of ${link.name} point at it`),
      );
    }
    return lines.filter((line) => !this.#left.has(line));
  }

  /** Writes the lines in order, and gives those that the database refuses. `write` gets a source and a condition. */
  async #attempt(
    lines: number[],
    write: (source: string, range: string, count: number) => Promise<void>,
    together = false,
  ): Promise<number[]> {
    const refused: number[] = [];
    if (lines.length === 0) return refused;
    for (const line of lines) this.#left.delete(line);
    await this.#withLines(lines, (source) =>
      writeBisecting(
        this.#work.session,
        lines.map((_, i) => (together ? 0 : i)),
        async (from, to) => {
          const size = together ? LINKED_AT_ONCE : to - from;
          for (let start = from; start < to; start += size) {
            const end = Math.min(start + size, to);
            await write(source, `o.${POSITION} BETWEEN ${start} AND ${end - 1}`, end - start);
          }
        },
        (from, to, { message }) => {
          for (const line of lines.slice(from, to)) {
            refused.push(line);
            this.#left.set(line, `the database refused: ${message}`);
          }
        },
      ),
    );
    return refused;
  }

  #restore(lines: number[]): Promise<number[]> {
    const { table, before, fields, match } = this.entries;
    const { session } = this.#work;
    const set = fields.map(({ sql }, i): [string, string] => [
      sql,
      `CASE WHEN ${wasChanged(`b.${CHANGED}`, i)} THEN b.${oldName(i)} ELSE t.${sql} END`,
    ]);
    return this.#attempt(lines, async (from, range, count) => {
      const source = `${from} JOIN ${before.sql} b ON b.${LINE} = e.${LINE}`;
      if ((await session.run(session.dialect.update({ table, source, set, where: all(range, match) }))) < count)
        throw new RowsDiscardedError();
    });
  }

  /** Deletes the records that nothing points at but others that go with them, and gives the rest. */
  async #delete(lines: number[]): Promise<number[]> {
    if (lines.length === 0) return lines;
    const { table, identity, match } = this.entries;
    const { session } = this.#work;
    const going = new Set(lines);
    const kept = new Map<number, string>();
    const pointsAt = new Map<number, number[]>();
    for (const link of this.referrers) {
      const reason = `records of ${link.name} ${link.hidden ? 'that this user cannot see may ' : ''}point at it`;
      await this.#eachPointer(lines, link, '1 = 1', (line, from) => {
        if (from !== undefined && going.has(from)) append(pointsAt, from, line);
        else kept.set(line, reason);
      });
    }
    for (const line of kept.keys())
      for (const other of pointsAt.get(line) ?? [])
        if (!kept.has(other)) kept.set(other, `records of ${table.name} point at it`);
    for (const [line, reason] of kept) this.#left.set(line, reason);

    const pairs = identity.map(({ name, column }): [string, string] => [column.sql, `e.${name}`]);
    const remove = async (source: string, range: string) => {
      await session.run(session.dialect.deleteMatching(table, pairs, source, range));
      const [remaining] = await selectNumbers(
        session,
        `SELECT COUNT(*) FROM ${source} JOIN ${table.sql} t ON ${match} WHERE ${range}`,
      );
      if (remaining !== 0) throw new RowsDiscardedError();
    };
    const free = lines.filter((line) => !kept.has(line));
    // With the checks off, a part could leave another pointing at nothing, so then they go all together or not at all.
    const refused = await (pointsAt.size > 0 && session.withoutForeignKeyChecks
      ? session.withoutForeignKeyChecks(() => this.#attempt(childrenFirst(free, pointsAt), remove, true))
      : this.#attempt(free, remove));

    const deleted = free.filter((line) => !this.#left.has(line));
    if (this.subscriptions.store.exists && deleted.length > 0) {
      const gone = await this.#withLines(deleted, (from) => this.#work.createAs('gone', `SELECT e.* FROM ${from}`, []));
      await this.subscriptions.remove(gone, identity);
      await this.#work.drop(gone);
    }
    return [...kept.keys(), ...refused].sort((a, b) => b - a);
  }
}
