import { type Journal, lineOf, type ManifestRecord, type Part } from '../journal.js';
import type { Comparison } from './comparison.js';
import { type Column, lastingIdentity } from './schema.js';
import type { Dialect } from './session.js';
import type { Shape } from './shape.js';
import { all, GROUP, integer, LINE, type WorkTable } from './work.js';
import type { Writer } from './writer.js';

export const CHANGED = 'lading_changed';

/** The columns by which a journal knows a record: its primary key, or failing that the key that the rows gave. */
export const recordedIdentity = ({ table, matching }: Shape): Column[] =>
  lastingIdentity(table) ?? matching.map(({ column }) => column);

export const wasChanged = (changed: string, field: number) => `SUBSTR(${changed}, ${field + 1}, 1) = '1'`;

export function insertedFingerprint(dialect: Dialect, covered: Column[]): string {
  return dialect.fingerprint(covered.map((column) => [`t.${column.sql}`, column]));
}

/** It covers the fields that the update changed, as `changed` tells them, and the key, in case the id is given to another. */
export function updatedFingerprint(dialect: Dialect, fields: Column[], key: Column[], changed: string): string {
  return dialect.fingerprint([
    ...key.map((column): [string, Column] => [`t.${column.sql}`, column]),
    ...fields.flatMap((column, i): [string, Column][] =>
      column.stamp ? [] : [[`(CASE WHEN ${wasChanged(changed, i)} THEN t.${column.sql} END)`, column]],
    ),
  ]);
}

/** Writes one record's parts of the journal. */
export class Recorder {
  readonly #shape: Shape;
  readonly #identity: Column[];
  /** For each change: its line, its group, and for an update which fields it changes. */
  #marks: WorkTable | undefined;

  constructor(
    readonly comparison: Comparison,
    readonly writer: Writer,
    readonly journal: Journal,
    readonly position: number,
  ) {
    this.#shape = comparison.context.shape;
    this.#identity = recordedIdentity(this.#shape);
  }

  /** The columns that find the written records, where their keys will not. */
  get finders(): Column[] {
    return this.#identity.length > 0 ? this.#shape.identity.map(({ column }) => column) : [];
  }

  /** Call it once the records are locked, so that what it reads is what the update replaces. */
  async beforeWrite(): Promise<void> {
    const { changes, stage, context } = this.comparison;
    const shape = this.#shape;
    const { updated, turn } = this.writer;
    const stored = `JOIN ${shape.table.sql} t ON ${shape.identifies('c', 't')}`;
    const flags = updated.map((slot) => `CASE WHEN ${shape.changes(slot, 'c', 't')} THEN '1' ELSE '0' END`);
    const pieces = Array.from(
      { length: Math.ceil(flags.length / 90) },
      (_, i) => `CONCAT(${flags.slice(i * 90, i * 90 + 90)})`,
    );
    const changed = `CONCAT(${pieces})`;

    const columns = [integer(LINE), integer(GROUP), { name: CHANGED, like: 'text' } as const];
    const marks = await context.work.create('marks', columns, context.repeats ? [integer(GROUP)] : []);
    this.#marks = marks;
    const { session } = context.work;
    // Where the stage serves as the changes, its single rows are all inserts, and need no mark.
    const inserts = all(shape.is('insert', 'c'), changes === stage.table && `c.${GROUP} IS NOT NULL`);
    if (changes !== stage.table || context.repeats) {
      await session.run(
        `INSERT INTO ${marks.sql} (${LINE}, ${GROUP}) SELECT c.${LINE}, c.${GROUP} FROM ${changes.sql} c WHERE ${inserts}`,
      );
    }
    if (updated.length > 0)
      await session.run(
        `INSERT INTO ${marks.sql} SELECT c.${LINE}, c.${GROUP}, ${changed} FROM ${changes.sql} c ${stored}`,
      );
    await context.work.analyze(marks, []);

    const old = updated.map(
      ({ column }, i) =>
        `CASE WHEN ${wasChanged(`m.${CHANGED}`, i)} THEN ${shape.dialect.exact(`t.${column.sql}`, column)} END`,
    );
    const query = `SELECT c.${LINE}, ${turn.sql}, m.${CHANGED}, ${old} FROM ${changes.sql} c ${turn.join} JOIN ${marks.sql} m ON m.${LINE} = c.${LINE} ${stored}`;
    await this.#dump(`before-${this.position}`, updated.length > 0 ? [query] : []);
  }

  /** `found` says how each row's record is found now: by its key, by a table of links, or not at all. */
  async afterWrite(found: 'key' | WorkTable | undefined): Promise<ManifestRecord> {
    const { stage, context, intake } = this.comparison;
    const shape = this.#shape;
    const { table, spec } = shape;
    const covered = table.fields.filter(({ stamp, readOnly }) => !stamp && !readOnly);
    const key = shape.urn ? [] : shape.key.map(({ column }) => column);
    const fields = this.writer.updated.map(({ column }) => column);

    const part = `rows-${this.position}` as const;
    const rows = stage.singles + ((await context.repeats?.count())?.rows ?? 0);
    // If a trigger has moved a record out of reach, the outcomes are still worth having.
    const isIdentified =
      found !== undefined &&
      this.#identity.length > 0 &&
      (await this.#dump(part, this.#queries({ found, covered, key, fields }))) === rows;
    if (!isIdentified) await this.#dump(part, this.#queries());

    const twins = this.journal.open(`twins-${this.position}`);
    for (const [line, staged] of intake.twins?.pairs() ?? []) twins.write(`${line}\t${staged}\n`);
    twins.end();

    const names = (columns: Column[]) => columns.map(({ name }) => name);
    return {
      position: this.position,
      name: spec.name,
      table: { id: table.id, schema: table.schema, name: table.name },
      identity: isIdentified ? names(this.#identity) : [],
      key: names(key),
      fields: names(fields),
      known: names(table.fields),
      covered: names(covered),
      refs: spec.fields.flatMap(({ field, ref }) =>
        ref ? { field: field.name, record: ref.record, returns: ref.returns.name } : [],
      ),
      appends: shape.key.length === 0,
    };
  }

  #queries(record?: { found: 'key' | WorkTable; covered: Column[]; key: Column[]; fields: Column[] }): string[] {
    const { stage, changes, context } = this.comparison;
    const shape = this.#shape;
    const { dialect, table } = shape;
    let join = '';
    if (record?.found === 'key') join = `JOIN ${table.sql} t ON ${shape.matches('s', ({ sql }) => `t.${sql}`)}`;
    else if (record) {
      const same = all(...this.finders.map(({ sql }) => `t.${sql} = l.${sql}`));
      join = `JOIN ${record.found.sql} l ON l.${LINE} = s.${LINE} JOIN ${table.sql} t ON ${same}`;
    }
    const inserted = record ? insertedFingerprint(dialect, record.covered) : 'NULL';
    const updated = record?.fields.length
      ? updatedFingerprint(dialect, record.fields, [...record.key, ...this.#identity], `m.${CHANGED}`)
      : 'NULL';
    const identity = record
      ? this.#identity.map((column) => `, ${dialect.exact(`t.${column.sql}`, column)}`).join('')
      : '';

    const marked = (rows: WorkTable, by: string, condition: string) =>
      `SELECT s.${LINE}, CASE WHEN m.${LINE} IS NULL THEN 'n' WHEN m.${CHANGED} IS NULL THEN 'i' ELSE 'u' END,
         CASE WHEN m.${LINE} = s.${LINE} THEN CASE WHEN m.${CHANGED} IS NULL THEN ${inserted} ELSE ${updated} END END ${identity}
       FROM ${rows.sql} s ${join} LEFT JOIN ${this.#marks?.sql} m ON m.${by} = s.${by} WHERE ${condition}`;
    const singles = `s.${GROUP} IS NULL`;
    return [
      changes === stage.table
        ? `SELECT s.${LINE}, 'i', ${inserted} ${identity} FROM ${stage.table.sql} s ${join} WHERE ${singles}`
        : marked(stage.table, LINE, singles),
      ...(context.repeats ? [marked(context.repeats.rows, GROUP, '1 = 1')] : []),
    ];
  }

  async #dump(part: Part, queries: string[]): Promise<number> {
    const { session } = this.comparison.context.work;
    const writer = this.journal.open(part);
    let count = 0;
    for (const query of queries) {
      if (session.dump) count += await session.dump(query, (chunk) => writer.write(chunk));
      else {
        await session.each(query, (row) => {
          count++;
          writer.write(lineOf(row));
        });
      }
    }
    writer.end();
    return count;
  }
}
