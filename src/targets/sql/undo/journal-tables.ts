import { LadingError } from '../../../core/errors.js';
import { LineSet } from '../../../core/line-set.js';
import { at } from '../../../core/lists.js';
import {
  type Cells,
  FINGERPRINT_VERSIONS,
  type FingerprintVersion,
  type JournalReader,
  type ManifestRecord,
  readJournalRows,
} from '../../journal.js';
import { type FingerprintValues, insertedValues, updatedValues } from '../journal/recorder.js';
import { RowHasher, rowHashText } from '../journal/row-hash.js';
import type { Column, SqlTable } from '../schema.js';
import { type LoadBatch, selectNumbers, type WorkColumn } from '../session.js';
import { quoteString } from '../syntax/standard.js';
import { all, integer, LINE, type WorkTable, type WorkTables } from '../work-tables.js';
import { CHANGED, flagOf } from '../write/locked-updates.js';
import { lockRecords } from '../write/locks.js';
import { POSITION } from '../write/writer.js';

const FINGERPRINT = 'lading_fingerprint';
const HASH_BATCH_SIZE = 500;
const HAS_ROW_HASH = `e.${FINGERPRINT} LIKE '% %'`;
export const oldName = (field: number) => `lading_old${field}`;

export function columnsOf(table: SqlTable, names: string[]): Column[] {
  return names.map((name) => {
    const column = table.fields.find((field) => field.name === name);
    if (column) return column;
    throw new LadingError(
      'undo_impossible',
      `${table.name} no longer has the field ${name}, so later changes cannot be detected, and the run cannot be undone`,
    );
  });
}

export async function* batchesOf(
  rows: AsyncIterable<Cells[]>,
  width: number,
  convert: (row: Cells) => Cells | undefined,
): AsyncGenerator<LoadBatch> {
  for await (const batch of rows) {
    const converted = batch.map(convert).filter((row) => row !== undefined);
    yield { count: converted.length, columns: Array.from({ length: width }, (_, c) => converted.map((row) => row[c])) };
  }
}

function fingerprintVersionOf({ edition }: ManifestRecord): FingerprintVersion {
  if (edition !== undefined && FINGERPRINT_VERSIONS.includes(edition)) return edition;
  throw new LadingError(
    'undo_impossible',
    'The run cannot be undone, because this version of Lading cannot read its fingerprints. Undo it with the version that wrote it',
  );
}

/** The current state of a record that the run wrote. */
export type RecordState = 'intact' | 'changed' | 'deleted' | 'unidentified';

/** The records that a run wrote to one table, loaded from its journal. */
export class JournalTables {
  private constructor(
    readonly record: ManifestRecord,
    readonly table: SqlTable,
    readonly work: WorkTables,
    readonly identity: { name: string; column: Column }[],
    /** The fields that updates set. */
    readonly fields: Column[],
    /** Aliased `e`: each record's line, fingerprint and identity. */
    readonly written: WorkTable,
    /** Aliased `b`: each update's line, position in the order of writing, changed fields and old values. */
    readonly before: WorkTable,
  ) {}

  static async load(
    record: ManifestRecord,
    table: SqlTable,
    journal: JournalReader,
    work: WorkTables,
  ): Promise<JournalTables> {
    const identity = columnsOf(table, record.identity).map((column, i) => ({ name: `lading_id${i}`, column }));
    const fields = columnsOf(table, record.fields);
    const ids = identity.map(({ name, column }): WorkColumn => ({ name, like: column, exact: true }));
    const load = async (
      columns: WorkColumn[],
      index: WorkColumn[],
      rows: AsyncIterable<Cells[]>,
      convert: (row: Cells) => Cells | undefined,
    ) => {
      const loaded = await work.create('journal', columns, index);
      await work.session.load(loaded.sql, columns, batchesOf(rows, columns.length, convert));
      await work.analyze(loaded, [LINE, ...index.map(({ name }) => name)]);
      await work.index(loaded, [LINE]);
      return loaded;
    };
    const written = await load(
      [integer(LINE), { name: FINGERPRINT, like: 'text' }, ...ids],
      ids,
      readJournalRows(journal, record),
      (row) => (row[2] === null ? undefined : [at(row, 0), ...row.slice(2)]),
    );
    const old = fields.map((like, i): WorkColumn => ({ name: oldName(i), like, exact: true }));
    const before = await load(
      [integer(LINE), integer(POSITION), { name: CHANGED, like: 'text' }, ...old],
      [],
      journal.read(`before-${record.position}`),
      (row) => row,
    );
    return new JournalTables(record, table, work, identity, fields, written, before);
  }

  /** True for the stored record `t` of the entry `e`. */
  get match(): string {
    return all(...this.identity.map(({ name, column }) => `t.${column.sql} = e.${name}`));
  }

  /** Locks the records against changes and new references, and then reports the state of each. Only an update has a `position`. One that has left the scope counts as changed. */
  async lockAndCheck(
    inScope: string | undefined,
    onEntry: (line: number, position: number | undefined, state: RecordState) => void,
  ): Promise<void> {
    const { record, table, work, written, before, identity } = this;
    if (identity.length === 0) return;
    const { dialect } = work.session;
    const stored = `FROM ${written.sql} e JOIN ${table.sql} t ON ${this.match}`;
    await lockRecords(work.session, {
      table,
      identity: identity.map(({ column }) => column),
      from: stored,
      line: `e.${LINE}`,
      lockClause: dialect.deleteLockClause,
    });

    const version = fingerprintVersionOf(record);
    const hasFingerprint = (values: FingerprintValues, recorded = `e.${FINGERPRINT}`) =>
      `CONCAT(${dialect.fingerprint(values, version)}, '') = ${recorded}`;
    const hashed = record.rowHashes ?? record.imprints?.fields;
    const hashMismatches = hashed && (await this.#findHashMismatches(stored, columnsOf(table, hashed)));
    // A field that was added since must still be null or have its default.
    const addedFieldsUnset = table.fields
      .filter(({ name, readOnly, stamp }) => !record.known.includes(name) && !readOnly && !stamp)
      .map(
        ({ sql, default: value, volatileDefault }) =>
          `t.${sql} IS NULL${value && !volatileDefault ? ` OR t.${sql} = ${value}` : ''}`,
      );
    const inserted = insertedValues(columnsOf(table, record.covered));
    const unhashed = inserted.filter(([, { name }]) => !hashed?.includes(name) && !record.identity.includes(name));
    const areNull = all(...unhashed.map(([value]) => `${value} IS NULL`));
    const isAsJournaled = record.imprints
      ? inserted.length > 0 && hasFingerprint(inserted, quoteString(record.imprints.fingerprint ?? ''))
      : hashed
        ? `CASE WHEN ${HAS_ROW_HASH} THEN ${areNull} ELSE ${hasFingerprint(inserted)} END`
        : hasFingerprint(inserted);
    const asInserted = all(isAsJournaled, ...addedFieldsUnset);
    const keyColumns = columnsOf(table, [...record.key, ...record.identity]);
    const compared = this.fields.filter(({ name }) => record.stamps?.[name] === undefined);
    const flags = compared.map((column) => flagOf(`b.${CHANGED}`, this.fields.indexOf(column)));
    const updated = updatedValues(compared, keyColumns, flags);
    const asUpdated = hasFingerprint(updated);
    await this.#refuseUndetectableChanges(stored, inserted, all(`b.${LINE} IS NULL`, asInserted));
    await this.#refuseUndetectableChanges(stored, updated, all(`b.${LINE} IS NOT NULL`, asUpdated));
    const found = await work.createAs(
      'state',
      `SELECT e.${LINE}, COUNT(*) AS lading_count,
         MIN(CASE WHEN (${all(inScope)}) IS NOT TRUE THEN 0 WHEN b.${LINE} IS NULL THEN CASE WHEN ${asInserted} THEN 1 ELSE 0 END WHEN ${asUpdated} THEN 1 ELSE 0 END) AS lading_intact
       ${stored} LEFT JOIN ${before.sql} b ON b.${LINE} = e.${LINE} GROUP BY e.${LINE}`,
      [integer(LINE)],
    );
    await work.session.each(
      `SELECT e.${LINE}, b.${POSITION}, f.lading_count, f.lading_intact, CASE WHEN ${all(...identity.map(({ name }) => `e.${name} IS NOT NULL`))} THEN 1 END
       FROM ${written.sql} e LEFT JOIN ${before.sql} b ON b.${LINE} = e.${LINE} LEFT JOIN ${found.sql} f ON f.${LINE} = e.${LINE}`,
      ([line, position, count, intact, hasIdentity]) => {
        const isIntact = intact === '1' && !hashMismatches?.has(Number(line));
        let state: RecordState = count === null ? 'deleted' : isIntact ? 'intact' : 'changed';
        if (hasIdentity === null || Number(count) > 1) state = 'unidentified';
        onEntry(Number(line), position === null ? undefined : Number(position), state);
      },
    );
    await work.drop(found);
  }

  /** Refuses the undo if a record that seems `unchanged` has a value whose change the run's fingerprints could miss. */
  async #refuseUndetectableChanges(from: string, values: FingerprintValues, unchanged: string): Promise<void> {
    const { record, table, before, work } = this;
    // A record was found by its identity, so that cannot have changed.
    const unsafeFields = values.flatMap(([value, column]) => {
      const condition = work.session.dialect.mayHideChange?.(value, column, fingerprintVersionOf(record));
      return condition && !record.identity.includes(column.name) ? { name: column.name, condition } : [];
    });
    if (unsafeFields.length === 0) return;
    const found = await selectNumbers(
      work.session,
      `SELECT ${unsafeFields.map(({ condition }) => `COUNT(CASE WHEN ${condition} THEN 1 END)`)}
       ${from} LEFT JOIN ${before.sql} b ON b.${LINE} = e.${LINE} WHERE ${unchanged}`,
    );
    const names = unsafeFields.flatMap(({ name }, i) => (at(found, i) > 0 ? name : []));
    if (names.length === 0) return;
    throw new LadingError(
      'undo_impossible',
      `The run cannot be undone, because Lading 0.1.0 wrote it, and its fingerprints miss some later changes to ${names.join(', ')} in ${table.name}, such as a change of sign. Nothing was changed. Correct the records by hand`,
      { remedy: { setting: 'showRows', purpose: 'To list them' } },
    );
  }

  /** The lines whose records, which `from` gives, no longer have the journal's row hash. */
  async #findHashMismatches(from: string, columns: Column[]): Promise<LineSet> {
    const { session } = this.work;
    const hasher = new RowHasher(columns, session.dialect);
    const lines = new LineSet();
    const rows: Cells[] = [];
    const check = () => {
      const halves = hasher.hashPrintedRows(rows, 2);
      for (const [i, [line, recorded]] of rows.splice(0).entries())
        if (recorded !== rowHashText(halves, i)) lines.add(Number(line));
    };
    await session.each(`SELECT e.${LINE}, e.${FINGERPRINT}, ${hasher.printed} ${from} WHERE ${HAS_ROW_HASH}`, (row) => {
      if (rows.push(row) === HASH_BATCH_SIZE) check();
    });
    check();
    return lines;
  }
}
