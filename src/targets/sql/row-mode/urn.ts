import { ambiguousKeyViolation } from '../compare/diff.js';
import type { Column } from '../schema.js';
import type { SqlRequest } from '../session.js';
import type { StagingLayout, UrnSlots } from '../stage/layout.js';
import type { StagedRecords } from '../stage/staged-records.js';
import { blankKeyViolation, hasKeyOf } from '../urns/match-urns.js';
import type { Subscriptions } from '../urns/subscriptions.js';
import { all, any, LINE } from '../work-tables.js';
import { refusalFor } from './diagnose.js';
import { RecordReader, type StoredRecord } from './record-reader.js';
import { matching } from './row-statements.js';
import type { PreparedSql, SqlTransactions } from './transactions.js';

/** How a URN's record compares with its hashes. With neither, it was edited, or has no hashes yet. */
const [SAME, DOUBTFUL] = ['same', 'doubtful'];

/** Finds one row's record by its URN, or failing that by its key. */
export class RowUrns {
  readonly identity: Column[];
  readonly #reading: RecordReader;
  readonly #recall: PreparedSql;
  readonly #byKey: PreparedSql;
  readonly #remember: PreparedSql[];

  /** `keyed` is the record's shape without its URN. */
  constructor(
    readonly intake: StagedRecords,
    readonly urn: UrnSlots,
    readonly keyed: StagingLayout,
    untidy: Column[],
    readonly subscriptions: Subscriptions,
    readonly transactions: SqlTransactions,
  ) {
    const { layout: shape, table } = intake;
    this.identity = urn.found.map(({ column }) => column);
    const reading = new RecordReader(shape.dialect, this.identity);
    this.#reading = reading;
    const { joins = '', values = [] } = subscriptions.storedKeySql(urn.name.name, this.identity) ?? {};
    const remembered = urn.found.map(({ name }, i) => `${values[i]} AS ${name}`);
    const own = [...new Set([urn.name, ...keyed.key].map(({ name }) => `h.${name}`))];
    const { hashes } = subscriptions;
    const hasHashes = (condition: (list: string) => string) =>
      hashes ? subscriptions.hasHashes(hashes, `c.${urn.name.name}`, condition) : '';
    const state = hashes
      ? `CASE WHEN ${hasHashes((list) => `NOT (${shape.dialect.differs(list, hashes.listOf('t'), urn.name.column)})`)} THEN '${SAME}'
         WHEN ${all(
           `NOT (${hasKeyOf(keyed, 'c')})`,
           hasHashes((list) => hashes.mayBeReused('t', list)),
         )} THEN '${DOUBTFUL}' END`
      : `'${SAME}'`;
    this.#recall = transactions.prepare(
      (literal) =>
        `SELECT ${reading.select([state])} FROM (SELECT ${[...own, ...remembered]} FROM ${table.sql} h ${joins} WHERE h.${LINE} = ${literal(0)}) c
         JOIN ${shape.table.sql} t ON ${matching(shape, [])}`,
    );
    const blank = any(keyed.key.filter(({ column }) => !column.generatedId).map(({ name }) => `c.${name} IS NULL`));
    this.#byKey = transactions.prepare(
      (literal) =>
        `SELECT ${reading.select([`CASE WHEN ${blank} THEN 1 END`])} FROM ${table.sql} c
         LEFT JOIN ${shape.table.sql} t ON ${matching(keyed, untidy)} WHERE c.${LINE} = ${literal(0)} LIMIT 2`,
    );
    const remembering = (literal: (position: number) => string) => {
      const name = `(SELECT ${urn.name.name} FROM ${table.sql} WHERE ${LINE} = ${literal(0)})`;
      // SUBSTR tells the database that a placeholder is text.
      const key = this.identity.map((_, i) => `SUBSTR(${literal(i + 1)}, 1)`);
      return subscriptions.saveStatements(name, key);
    };
    this.#remember = remembering(String).map((_, step) =>
      transactions.prepare((literal) => remembering(literal)[step] as string),
    );
  }

  /** Runs `first`, and gives the statement that puts the record's identity into the staged row. */
  async find(line: number, first: SqlRequest[]): Promise<{ fill: SqlRequest[]; isKnown: boolean }> {
    const { intake, keyed, transactions } = this;
    const replies = await transactions.send([...first, [await this.#recall(String(line)), true]]);
    let [row] = replies.at(-1)?.rows ?? [];
    const { hashes } = this.subscriptions;
    if (hashes && row?.[0] === DOUBTFUL) throw await refusalFor(intake, line, hashes.violation(this.urn.name));
    const isKnown = row?.[0] === SAME;
    if (!row && keyed.key.length > 0) {
      const [{ rows = [] } = {}] = await transactions.send([[await this.#byKey(String(line)), true]]);
      [row] = rows;
      if (row?.[0] || rows.length > 1)
        throw await refusalFor(intake, line, row?.[0] ? blankKeyViolation(keyed) : ambiguousKeyViolation(keyed));
    }
    const literals = row ? this.#reading.of(row).literals(this.identity) : [];
    const set = this.urn.found.map(({ name }, i) => `${name} = ${literals[i] ?? 'NULL'}`);
    return { fill: row ? [[`UPDATE ${intake.table.sql} SET ${set} WHERE ${LINE} = ${line}`]] : [], isKnown };
  }

  /** With `isKnown`, only the hashes of a record that the row has changed are out of date. */
  async remember(line: number, record: StoredRecord, isKnown: boolean, isChanged: boolean): Promise<void> {
    if (isKnown && !(isChanged && this.subscriptions.hashes)) return;
    const { dialect } = this.intake.layout;
    const key = this.identity.map((column) => dialect.literal(record.shown(column) ?? '', this.urn.name.column));
    const requests: SqlRequest[] = [];
    for (const routine of this.#remember) requests.push([await routine(String(line), ...key)]);
    await this.transactions.send(requests, true);
  }
}
