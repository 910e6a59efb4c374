import { at } from '../../../lists.js';
import { Stop } from '../../../problems.js';
import type { Cells, JournalReader, ManifestRecord } from '../../journal.js';
import { insertedFingerprint, updatedFingerprint } from '../recorder.js';
import type { Column, SqlTable } from '../schema.js';
import { type LoadBatch, numbers, type WorkColumn } from '../session.js';
import { all, integer, LINE, type WorkTable, type WorkTables } from '../work.js';
import { CHANGED, TURN } from '../writer.js';

const FINGERPRINT = 'lading_fingerprint';
export const oldName = (field: number) => `lading_old${field}`;

export function columnsOf(table: SqlTable, names: string[]): Column[] {
  return names.map((name) => {
    const column = table.fields.find((field) => field.name === name);
    if (column) return column;
    throw new Stop(
      `${table.name} no longer has the field ${name}, so there is no telling what has changed, and the run cannot be undone`,
    );
  });
}

async function* batchesOf(
  rows: AsyncIterable<Cells[]>,
  width: number,
  shape: (row: Cells) => Cells | undefined,
): AsyncGenerator<LoadBatch> {
  for await (const batch of rows) {
    const kept = batch.map(shape).filter((row) => row !== undefined);
    yield { count: kept.length, columns: Array.from({ length: width }, (_, c) => kept.map((row) => row[c])) };
  }
}

/** How a written record stands now. */
export type Standing = 'intact' | 'changed' | 'gone' | 'unclear';

/** The records that a run wrote to one table, loaded from its journal. */
export class Entries {
  private constructor(
    readonly record: ManifestRecord,
    readonly table: SqlTable,
    readonly work: WorkTables,
    readonly identity: { name: string; column: Column }[],
    /** The fields that updates set. */
    readonly fields: Column[],
    /** Aliased `e`: each record's line, fingerprint and identity. */
    readonly written: WorkTable,
    /** Aliased `b`: each update's line, turn, changed fields and old values. */
    readonly before: WorkTable,
  ) {}

  static async load(
    record: ManifestRecord,
    table: SqlTable,
    journal: JournalReader,
    work: WorkTables,
  ): Promise<Entries> {
    const identity = columnsOf(table, record.identity).map((column, i) => ({ name: `lading_id${i}`, column }));
    const fields = columnsOf(table, record.fields);
    const ids = identity.map(({ name, column }): WorkColumn => ({ name, like: column, exact: true }));
    const load = async (
      columns: WorkColumn[],
      index: WorkColumn[],
      rows: AsyncIterable<Cells[]>,
      shape: (row: Cells) => Cells | undefined,
    ) => {
      const loaded = await work.create('journal', columns, index);
      await work.session.load(loaded.sql, columns, batchesOf(rows, columns.length, shape));
      await work.analyze(loaded, [LINE, ...index.map(({ name }) => name)]);
      await work.index(loaded, [LINE]);
      return loaded;
    };
    const written = await load(
      [integer(LINE), { name: FINGERPRINT, like: 'text' }, ...ids],
      ids,
      journal.read(`rows-${record.position}`),
      (row) => (row[2] === null ? undefined : [at(row, 0), ...row.slice(2)]),
    );
    const old = fields.map((like, i): WorkColumn => ({ name: oldName(i), like, exact: true }));
    const before = await load(
      [integer(LINE), integer(TURN), { name: CHANGED, like: 'text' }, ...old],
      [],
      journal.read(`before-${record.position}`),
      (row) => row,
    );
    return new Entries(record, table, work, identity, fields, written, before);
  }

  /** True for the stored record `t` of the entry `e`. */
  get match(): string {
    return all(...this.identity.map(({ name, column }) => `t.${column.sql} = e.${name}`));
  }

  /** Locks the records, so that none changes and nothing begins to point at one, and then tells how each stands. */
  async survey(onEntry: (line: number, turn: number | undefined, standing: Standing) => void): Promise<void> {
    const { record, table, work, written, before, identity } = this;
    if (identity.length === 0) return;
    const { dialect } = work.session;
    const stored = `FROM ${written.sql} e JOIN ${table.sql} t ON ${this.match}`;
    await numbers(work.session, `SELECT COUNT(*) FROM (SELECT 1 AS one ${stored} ${dialect.deleteLockClause}) locked`);

    const { edition = 1 } = record;
    const is = (fingerprint: string) => `CONCAT(${fingerprint}, '') = e.${FINGERPRINT}`;
    // A field that was added since must still be as a new record would have it.
    const untouched = table.fields
      .filter(({ name, readOnly, stamp }) => !record.known.includes(name) && !readOnly && !stamp)
      .map(
        ({ sql, default: value, volatileDefault }) =>
          `t.${sql} IS NULL${value && !volatileDefault ? ` OR t.${sql} = ${value}` : ''}`,
      );
    const asInserted = all(is(insertedFingerprint(dialect, columnsOf(table, record.covered), edition)), ...untouched);
    const guards = columnsOf(table, [...record.key, ...record.identity]);
    const asUpdated = is(updatedFingerprint(dialect, this.fields, guards, `b.${CHANGED}`, edition));
    const found = await work.keep(
      'standing',
      `SELECT e.${LINE}, COUNT(*) AS lading_count,
         MIN(CASE WHEN b.${LINE} IS NULL THEN CASE WHEN ${asInserted} THEN 1 ELSE 0 END WHEN ${asUpdated} THEN 1 ELSE 0 END) AS lading_intact
       ${stored} LEFT JOIN ${before.sql} b ON b.${LINE} = e.${LINE} GROUP BY e.${LINE}`,
      [integer(LINE)],
    );
    await work.session.each(
      `SELECT e.${LINE}, b.${TURN}, f.lading_count, f.lading_intact, CASE WHEN ${all(...identity.map(({ name }) => `e.${name} IS NOT NULL`))} THEN 1 END
       FROM ${written.sql} e LEFT JOIN ${before.sql} b ON b.${LINE} = e.${LINE} LEFT JOIN ${found.sql} f ON f.${LINE} = e.${LINE}`,
      ([line, turn, count, intact, isNamed]) => {
        let standing: Standing = count === null ? 'gone' : intact === '1' ? 'intact' : 'changed';
        if (isNamed === null || Number(count) > 1) standing = 'unclear';
        onEntry(Number(line), turn === null ? undefined : Number(turn), standing);
      },
    );
    await work.drop(found);
  }
}
