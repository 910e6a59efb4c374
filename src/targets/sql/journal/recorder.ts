import { setImmediate } from 'node:timers/promises';
import { at } from '../../../core/lists.js';
import { FINGERPRINT_VERSION, type Journal, type JournalPart, type ManifestRecord } from '../../journal.js';
import type { Comparison } from '../compare/comparison.js';
import { type Column, mayHaveSideEffects, stableIdentity } from '../schema.js';
import { type Dialect, select } from '../session.js';
import type { FieldSlot, StagingLayout } from '../stage/layout.js';
import { all, any, GROUP, LINE, type WorkTable } from '../work-tables.js';
import { CHANGED, flagOf } from '../write/locked-updates.js';
import type { RecordWriter } from '../write/writer.js';
import { areFewWrites, type KeptValues, newValuesOf } from './new-values.js';

const LINES_PER_YIELD = 2000;

/**
 * The columns that identify a record in the journal: its primary key, or else the key that the rows were matched by.
 */
export const recordedIdentity = ({ table, matching }: StagingLayout): Column[] =>
  stableIdentity(table) ?? matching.map(({ column }) => column);

export const wasChanged = (changed: string, field: number) => `${flagOf(changed, field)} = '1'`;

/** Values of the stored record `t`, each as SQL with its column. */
export type FingerprintValues = [value: string, column: Column][];

export const insertedValues = (covered: Column[]): FingerprintValues =>
  covered.map((column) => [`t.${column.sql}`, column]);

/** The fields that an update changed according to `flags`, and the key, which detects an id that was reused. */
export function updatedValues(fields: Column[], key: Column[], flags: string[]): FingerprintValues {
  return [
    ...insertedValues(key),
    ...fields.flatMap(
      (column, i): FingerprintValues =>
        column.stamp ? [] : [[`(CASE WHEN ${flags[i]} = '1' THEN t.${column.sql} END)`, column]],
    ),
  ];
}

export function insertedFingerprint(dialect: Dialect, covered: Column[]): string {
  return dialect.fingerprint(insertedValues(covered), FINGERPRINT_VERSION);
}

export function updatedFingerprint(dialect: Dialect, fields: Column[], key: Column[], flags: string[]): string {
  return dialect.fingerprint(updatedValues(fields, key, flags), FINGERPRINT_VERSION);
}

/** The columns that an inserted record's fingerprint covers. */
export const fingerprintColumns = ({ table }: StagingLayout) =>
  table.fields.filter(({ stamp, readOnly }) => !stamp && !readOnly);

export const fingerprintKey = ({ urn, key }: StagingLayout) => (urn ? [] : key.map(({ column }) => column));

/** `fields` are those that updates set. */
export function manifestRecord(layout: StagingLayout, position: number, fields: Column[]): ManifestRecord {
  const { table, spec } = layout;
  const names = (columns: Column[]) => columns.map(({ name }) => name);
  const mapped = spec.fields.map(({ field }) => field.name);
  const keys = [...table.uniqueKeys, spec.key.map((f) => at(mapped, f))];
  return {
    position,
    name: spec.name,
    table: { id: table.id, partOf: table.partOf, schema: table.schema, name: table.name },
    identity: names(recordedIdentity(layout)),
    key: names(fingerprintKey(layout)),
    otherKeys: keys.filter((key) => key.length > 0 && key.every((name) => mapped.includes(name))),
    caseless: names(
      layout.key.flatMap((slot) =>
        layout.caselessSlots.includes(slot) || slot.column.equality !== 'exact' ? slot.column : [],
      ),
    ),
    unchangedByKey: false,
    edition: FINGERPRINT_VERSION,
    fields: names(fields),
    known: names(table.fields),
    covered: names(fingerprintColumns(layout)),
    refs: spec.fields.flatMap(({ field, ref, lookup }) => {
      const returns = (ref ?? lookup)?.returns.name;
      return returns === undefined ? [] : { field: field.name, record: ref?.record, table: lookup?.table.id, returns };
    }),
    scope: spec.scope && (table.scope?.values ?? {}),
    appends: layout.key.length === 0,
  };
}

/** Writes one record's parts of the journal. */
export class JournalRecorder {
  readonly #layout: StagingLayout;
  readonly #identity: Column[];
  /** The fields that have a column in the journal. */
  readonly #fields: FieldSlot[];
  readonly #newValues: KeptValues;

  /** Create it after the records are locked. A chunk gives the values to keep, and journals fields that no update sets too. */
  constructor(
    readonly comparison: Comparison,
    readonly writer: RecordWriter,
    readonly journal: Journal,
    readonly position: number,
    readonly ofChunks?: KeptValues,
  ) {
    this.#layout = comparison.context.layout;
    this.#identity = recordedIdentity(this.#layout);
    const { updated } = writer.locked;
    this.#fields = ofChunks && updated.length > 0 ? this.#layout.written('update') : updated;
    const { insert, insertGeneratingId, update } = writer.counts;
    const keepsAll = areFewWrites(this.#layout, insert + insertGeneratingId + update, writer.unchanged);
    this.#newValues = ofChunks ?? newValuesOf(this.#layout, keepsAll);
  }

  /** The columns that find the written records when their keys cannot. */
  get identifyingColumns(): Column[] {
    return this.#identity.length > 0 ? this.#layout.identity.map(({ column }) => column) : [];
  }

  /** Writes the old values. It also adds the inserts to the writer's `locked` table, with no changed fields. */
  async beforeWrite(): Promise<void> {
    const { changes, stage, context } = this.comparison;
    const locked = this.writer.locked.table;
    // No change of a chunk depends on another, and only lines can order the changes of different chunks.
    const position = this.ofChunks ? { sql: `c.${LINE}`, join: '' } : this.writer.position;
    const fields = this.#fields;
    const query = () => {
      const old = this.writer.locked.oldValues(fields);
      return `SELECT c.${LINE}, ${position.sql}, ${this.writer.locked.joinedFlags('c', fields)}, ${old.values} FROM ${locked.sql} c ${position.join} ${old.join}`;
    };
    await this.#dump(`before-${this.position}`, fields.length > 0 ? [query()] : []);

    // If the stage is used as the changes, all its single rows are inserts and need no entry.
    if (changes === stage.table && !context.repeats) return;
    const inserts = all(this.#layout.is('insert', 'c'), changes === stage.table && `c.${GROUP} IS NOT NULL`);
    await context.work.session.run(
      `INSERT INTO ${locked.sql} (${LINE}, ${GROUP}) SELECT c.${LINE}, c.${GROUP} FROM ${changes.sql} c WHERE ${inserts}`,
    );
    await context.work.analyze(locked, [LINE, GROUP]);
  }

  /**
   * Writes each row's outcome. `found` is how a row's record can be found: by its key, by a table of links, or not at
   * all.
   */
  async afterWrite(found: 'key' | WorkTable | undefined): Promise<ManifestRecord> {
    const { stage, context } = this.comparison;
    const layout = this.#layout;
    const [covered, key] = [fingerprintColumns(layout), fingerprintKey(layout)];
    const fields = this.#fields.map(({ column }) => column);

    // Most rows of a daily file change nothing. Identifying those by their keys avoids reading the table again.
    const unchangedByKey = found === 'key' && layout.keyIsLiteral;
    const part = `rows-${this.position}` as const;
    const rows = stage.singles + ((await context.repeats?.count())?.rows ?? 0);
    const record = found && { found, covered, key, unchangedByKey };
    // If a trigger has moved or deleted a record, write the outcomes without identities.
    const isIdentified =
      record !== undefined && this.#identity.length > 0 && (await this.#dump(part, this.#queries(record))) === rows;
    if (!isIdentified) await this.#dump(part, this.#queries());

    return {
      ...manifestRecord(layout, this.position, fields),
      stamps: await this.#stamps(),
      ...(isIdentified ? { unchangedByKey, newValues: this.#newValues.manifest } : { identity: [] }),
    };
  }

  /** Yields to the event loop regularly, so that the next statements can run meanwhile. */
  async writeDuplicateParents(): Promise<void> {
    const part = this.journal.open(`twins-${this.position}`);
    let count = 0;
    for (const [line, staged] of this.comparison.staged.duplicateParents?.pairs() ?? []) {
      part.write(`${line}\t${staged}\n`);
      if (++count % LINES_PER_YIELD === 0) await setImmediate();
    }
    part.end();
  }

  async #stamps(): Promise<ManifestRecord['stamps']> {
    const { changes, context } = this.comparison;
    const slots = this.#fields.filter(({ stamp }) => stamp);
    if (slots.length === 0) return undefined;
    const values = slots.map(({ name, column }) => this.#layout.dialect.exactText(`c.${name}`, column));
    const [row = []] = await select(
      context.work.session,
      `SELECT ${values} FROM ${changes.sql} c WHERE ${this.#layout.is('update', 'c')} LIMIT 1`,
    );
    return Object.fromEntries(slots.map(({ column }, i) => [column.name, row[i] ?? '']));
  }

  #queries(record?: { found: 'key' | WorkTable; covered: Column[]; key: Column[]; unchangedByKey: boolean }): string[] {
    const { stage, changes, context } = this.comparison;
    const layout = this.#layout;
    const { dialect, table } = layout;
    let join = '';
    if (record?.found === 'key') join = `JOIN ${table.sql} t ON ${layout.matches('s', ({ sql }) => `t.${sql}`)}`;
    else if (record) {
      const same = all(...this.identifyingColumns.map(({ sql }) => `t.${sql} = l.${sql}`));
      join = `JOIN ${record.found.sql} l ON l.${LINE} = s.${LINE} JOIN ${table.sql} t ON ${same}`;
    }
    const inserted = record ? insertedFingerprint(dialect, record.covered) : 'NULL';
    const compared = this.#fields.filter(({ stamp }) => !stamp);
    const updated =
      record && compared.length > 0
        ? updatedFingerprint(
            dialect,
            compared.map(({ column }) => column),
            [...record.key, ...this.#identity],
            this.writer.locked.flags('m', compared),
          )
        : 'NULL';
    const identity = record
      ? this.#identity.map((column) => `, ${dialect.exactText(`t.${column.sql}`, column)}`).join('')
      : '';

    const newValues = (areInserts: boolean) => (record ? this.#newValuesSql(areInserts) : '');

    const locked = this.writer.locked.table;
    const rowsOf = (rows: WorkTable, by: string, condition: string) => {
      const from = (kind: string) => `FROM ${rows.sql} s ${kind} JOIN ${locked.sql} m ON m.${by} = s.${by}`;
      const outcome = `SELECT s.${LINE}, CASE WHEN m.${LINE} IS NULL THEN 'n' WHEN m.${CHANGED} IS NULL THEN 'i' ELSE 'u' END,
        CASE WHEN m.${LINE} = s.${LINE} THEN CASE WHEN m.${CHANGED} IS NULL THEN ${inserted} ELSE ${updated} END END ${identity} ${newValues(false)}`;
      if (!record?.unchangedByKey) return [`${outcome} ${from('LEFT')} ${join} WHERE ${condition}`];
      const key = layout.key.map(({ name, column }) => dialect.exactText(`s.${name}`, column));
      const unchanged = `SELECT s.${LINE}, 'n', NULL, ${key} ${from('LEFT')} WHERE ${condition} AND m.${LINE} IS NULL`;
      if (rows !== stage.table) return [`${outcome} ${from('')} ${join} WHERE ${condition}`, unchanged];
      // Read the written single rows from the changes, which are usually far smaller than the stage.
      const written = `FROM ${changes.sql} s JOIN ${locked.sql} m ON m.${by} = s.${by}`;
      return [
        ...this.#joinsOfChanges(join).map(
          ([own, kind]) => `${outcome} ${written} ${own} WHERE ${all(condition, kind)}`,
        ),
        ...(this.writer.unchanged > 0 ? [unchanged] : []),
      ];
    };
    const singles = `s.${GROUP} IS NULL`;
    return [
      ...(changes === stage.table
        ? [
            `SELECT s.${LINE}, 'i', ${inserted} ${identity} ${newValues(true)} FROM ${stage.table.sql} s ${join} WHERE ${singles}`,
          ]
        : rowsOf(stage.table, LINE, singles)),
      ...(context.repeats ? rowsOf(context.repeats.rows, GROUP, '1 = 1') : []),
    ];
  }

  /**
   * The joins from the changes `s` to their records `t`, each with the changes that it is for. An updated record is found
   * by its id where that has stayed the same, which is quicker than by a key.
   */
  #joinsOfChanges(byKey: string): [join: string, condition?: string][] {
    const layout = this.#layout;
    const { counts, locked } = this.writer;
    const id = layout.table.risingId;
    const isMapped = locked.updated.some(({ column }) => column === id);
    const keepsId = id && !isMapped && !id.setByTrigger && !id.rewritten && !mayHaveSideEffects(layout.table);
    if (!keepsId || counts.update === 0) return [[byKey]];
    const byId = `JOIN ${layout.table.sql} t ON ${layout.identifies('s', 't')}`;
    if (counts.insert + counts.insertGeneratingId === 0) return [[byId]];
    return [[byId], [byKey, layout.is('insert', 's')]];
  }

  /** SQL for the kept values of the record `t`. Unless all rows are inserts, `m` is the row's entry in `locked`. */
  #newValuesSql(areInserts: boolean): string {
    const layout = this.#layout;
    const values = this.#newValues.columns.map((column) => {
      const value = layout.dialect.exactText(`t.${column.sql}`, column);
      if (areInserts) return value;
      const slot = layout.slotOf(column) as FieldSlot;
      const isChanged = this.#fields.includes(slot) ? [`${this.writer.locked.flags('m', [slot])} = '1'`] : [];
      const isWanted = !layout.key.includes(slot) && any([`m.${CHANGED} IS NULL`, ...isChanged]);
      return `CASE WHEN ${all(`m.${LINE} = s.${LINE}`, isWanted)} THEN ${value} END`;
    });
    return values.map((value) => `, ${value}`).join('');
  }

  /** Returns the number of rows. */
  async #dump(part: JournalPart, queries: string[]): Promise<number> {
    const { session } = this.comparison.context.work;
    const writer = this.journal.open(part);
    let count = 0;
    for (const query of queries) count += await session.dump(query, (chunk) => writer.write(chunk));
    writer.end();
    return count;
  }
}
