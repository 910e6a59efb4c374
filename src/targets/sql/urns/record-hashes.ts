// A database can give a deleted record's id to a new record: SQLite as a rule, the others after their counter is reset.
// So a hash of each of a record's main fields is kept for its URN, and the next import checks that it is the same record.

import { LadingError } from '../../../core/errors.js';
import { at } from '../../../core/lists.js';
import type { Violation } from '../constraints/failed-rows.js';
import { LadingTable, RECORD_HASHES } from '../lading-tables.js';
import { type Column, type SqlTable, stableIdentity, wholeColumns } from '../schema.js';
import { select, selectNumbers } from '../session.js';
import type { FieldSlot } from '../stage/layout.js';
import { quoteString } from '../syntax/standard.js';
import type { SqlTarget } from '../target.js';
import { all, any } from '../work-tables.js';
import { concatenated } from '../write/writer.js';

const MAX_FIELDS = 12;
const SAMPLE_SIZE = 1000;
/** Stored hashes must be made the same way again, whatever later editions come. */
const HASH_EDITION = 3;

const isText = ({ type }: Column) => type.kind === 'text' || type.kind === 'uuid';
const isNumberOrDate = ({ type }: Column) => ['integer', 'decimal', 'date'].includes(type.kind);
/** Names a field in a list of hashes, with no character that needs quoting. */
const labelOf = ({ name }: Column) => ` ${Buffer.from(name).toString('base64url')}:`;
const contains = (text: string, part: string) => `LENGTH(REPLACE(${text}, ${part}, '')) < LENGTH(${text})`;
const countOf = (conditions: string[]) =>
  `(${conditions.map((condition) => `CASE WHEN ${condition} THEN 1 ELSE 0 END`).join(' + ')})`;

/** The fields that can tell records apart: unique ones first, then texts. Any new record would share a default. */
function fieldsToHash({ fields, uniques }: SqlTable, id: Column): Column[] {
  const usable = fields.filter(
    (column) =>
      column !== id &&
      (isText(column) || isNumberOrDate(column)) &&
      !(column.stamp || column.readOnly || column.counter) &&
      (column.default === undefined || column.volatileDefault || /^(?:''|NULL)/i.test(column.default)),
  );
  const unique = usable.filter((column) => uniques.some((each) => wholeColumns(each)?.includes(column)));
  return [...new Set([...unique, ...usable.filter(isText), ...usable])].slice(0, MAX_FIELDS);
}

/** Texts that vary from record to record, such as names. A shared country says little, and amounts are often edited. */
async function fieldsToCompare(table: SqlTable, hashed: Column[], store: LadingTable): Promise<Column[]> {
  const { session } = store;
  const texts = hashed.filter(isText);
  if (texts.length === 0) return hashed;
  const values = texts.map(
    (column, i) => `NULLIF(${session.dialect.displayText(`r.${column.sql}`, column)}, '') AS v${i}`,
  );
  const varies = await selectNumbers(
    session,
    `SELECT ${texts.map((_, i) => `CASE WHEN COUNT(v${i}) = 0 OR 2 * COUNT(DISTINCT v${i}) > COUNT(v${i}) THEN 1 ELSE 0 END`)}
     FROM (SELECT ${values} FROM ${table.sql} r LIMIT ${SAMPLE_SIZE}) s`,
  );
  // A table that was emptied no longer shows which values its records shared, but their hashes do.
  const name = session.dialect.literal(table.name, at(store.table.fields, 0));
  const sample = `SELECT hashes FROM ${store.table.sql} WHERE table_name = ${name} LIMIT ${SAMPLE_SIZE}`;
  const entries = (store.exists ? await select(session, sample) : []).flatMap(([list]) => list?.split(/(?= )/) ?? []);
  const varied = (column: Column) => {
    const own = entries.filter((entry) => entry.startsWith(labelOf(column)));
    return own.length === 0 || 2 * new Set(own).size > own.length;
  };
  const varying = texts.filter((column, i) => varies[i] === 1 && varied(column));
  return varying.length > 0 ? varying : hashed;
}

/** The hashes of one table's records, by URN. */
export class RecordHashes {
  private constructor(
    readonly store: LadingTable,
    readonly table: SqlTable,
    readonly id: Column,
    readonly hashed: Column[],
    readonly compared: Column[],
  ) {}

  /** Gives nothing for a table whose key no counter gives out, or that has no field to tell its records by. */
  static async of(subject: SqlTable, target: SqlTarget): Promise<RecordHashes | undefined> {
    const [id, other] = stableIdentity(subject) ?? [];
    const hashed = id?.counter && !other ? fieldsToHash(subject, id) : [];
    if (!id || hashed.length === 0) return undefined;
    const store = await LadingTable.of(RECORD_HASHES, subject.schema, target);
    return new RecordHashes(store, subject, id, hashed, await fieldsToCompare(subject, hashed, store));
  }

  /** A user who may not make the table can still import, as before there was one. */
  async ensure(): Promise<void> {
    await this.store.ensure().catch((error: unknown) => {
      if (!(error instanceof LadingError)) throw error;
    });
  }

  /** SQL for the list of hashes of the record with this alias. A blank field has no entry. */
  listOf(record: string): string {
    const { dialect } = this.store.session;
    return concatenated(
      this.hashed.map((column) => {
        const text = dialect.displayText(`${record}.${column.sql}`, column);
        const isFilled = isText(column) ? `LENGTH(${text}) > 0` : `${record}.${column.sql} IS NOT NULL`;
        return `CASE WHEN ${isFilled} THEN ${this.#entry(record, column)} ELSE '' END`;
      }),
    );
  }

  /** SQL that is true where the record may be another than the one that `list` was made of. */
  mayBeReused(record: string, list: string): string {
    const isKept = (column: Column) => contains(list, this.#entry(record, column));
    const kept = countOf(this.compared.map(isKept));
    const known = countOf(this.compared.map((column) => contains(list, quoteString(labelOf(column)))));
    const keepsKey = this.table.uniques
      .map(wholeColumns)
      .flatMap((columns) =>
        columns?.every((column) => this.hashed.includes(column)) ? all(...columns.map(isKept)) : [],
      );
    // Where ids are reused only after a reset, an edit is far likelier, so it takes more to doubt the record.
    const differs = this.id.counter?.reusesIds ? `2 * ${kept} < ${known}` : `${kept} = 0 AND ${known} > 1`;
    return all(differs, `NOT ${any(keepsKey)}`);
  }

  /** The failure of a row whose record may be another. */
  violation(urn: FieldSlot): Violation {
    const table = this.table.name;
    return {
      slots: [urn],
      message: (name) =>
        `The record of ${table} that the URN ${name} names has changed so much that it may be a new record with a reused id. ` +
        `If it is new, delete this URN from lading_subscriptions; if it is the same, delete it from ${RECORD_HASHES.name}. Then retry the row`,
    };
  }

  #entry(record: string, column: Column): string {
    const hash = this.store.session.dialect.fingerprint([[`${record}.${column.sql}`, column]], HASH_EDITION);
    return concatenated([quoteString(labelOf(column)), hash]);
  }
}
