// One record's rows on the disk: staged, given their refs and lookups, and folded by key.

import { LineSet } from '../../../core/line-set.js';
import { at } from '../../../core/lists.js';
import { quoted } from '../../../core/wording.js';
import { readerFor } from '../../../values/readers.js';
import { ParseError, type Reader, type Value } from '../../../values/types.js';
import { Disagreements } from '../../disagreements.js';
import { lookupMessage } from '../../lookup-message.js';
import { type Lookup, type RecordRows, TO_RESOLVE } from '../../target.js';
import { RecordFinder } from '../record-finder.js';
import type { ServiceField, ServiceTable, StoredRecord } from '../service.js';
import { packed, type TempDatabase, unpacked } from '../temp-database.js';
import { displayValue, isPlaceholderId, looseKey, normalized } from '../values.js';
import type { LayoutField, RecordLayout, RowIssue } from './record-layout.js';

/** The rows that make one record. */
export interface Group {
  lines: number[];
  values: Value[];
  /** What the rows after the first say. They would update a new record, so its `on: update` fields take these. */
  later?: Value[];
  /** Above 0, an earlier group has this key in another case. It may be the same record, so it must be written first. */
  round: number;
}

export interface FailedRows {
  has(line: number): boolean;
  fail(line: number, complaint: RowIssue): void;
}

const pack = (values: Value[]) => JSON.stringify(packed(values));
const unpack = (json: string) => unpacked(JSON.parse(json));

const COLUMNS = 'line INTEGER PRIMARY KEY, k TEXT, said TEXT';

export class StagedRows {
  /** Those that have this record. */
  readonly lines = new LineSet();
  /** By the position of their field. */
  readonly lookups = new Map<number, RecordFinder>();
  /** The fields as they are sent. */
  readonly fields: ServiceField[];
  readonly #staged: string;
  /** The rows with their refs and lookups filled in. Without any, it is the stage itself. */
  readonly #derived: string;
  readonly #repeats: string;
  readonly #asking: { slot: LayoutField; f: number; read: Reader }[];
  #isFolded = false;

  constructor(
    readonly shape: RecordLayout,
    readonly spool: TempDatabase,
    readonly verdicts: FailedRows,
  ) {
    const { slots, spec } = shape;
    this.#asking = slots.flatMap((slot, f) =>
      slot.ref || slot.lookup ? { slot, f, read: readerFor(slot.field.type, { decimal: '.', round: spec.round }) } : [],
    );
    this.fields = slots.map(({ field, parent }) => parent ?? field);
    for (const [f, { parent }] of slots.entries()) if (!parent) this.#lookUp(f);
    this.#staged = spool.table(COLUMNS);
    this.#derived = this.#asking.length > 0 ? spool.table(COLUMNS) : this.#staged;
    this.#repeats = spool.table('k TEXT PRIMARY KEY, first INTEGER');
  }

  lookUpParents(): void {
    for (const [f, { parent }] of this.shape.slots.entries()) if (parent) this.#lookUp(f);
  }

  /** Call it once all is staged. A fold would hide a row's bad lookup or fail good rows with it, so those are answered first. */
  lookUpParentsIfKeysRepeat(): void {
    const { slots } = this.shape;
    const repeated = `SELECT 1 FROM ${this.#staged} WHERE k NOT NULL GROUP BY k HAVING COUNT(*) > 1 LIMIT 1`;
    if (!slots.some(({ parent }) => parent) || !this.spool.one(repeated)) return;
    this.lookUpParents();
    for (const slot of slots) slot.parent = undefined;
  }

  #lookUp(f: number): void {
    const { field, lookup } = at(this.shape.slots, f);
    if (!lookup) return;
    const by = lookup.by.map((each) => each.field as ServiceField);
    const read = [lookup.returns, ...lookup.whereNull] as ServiceField[];
    this.fields[f] = field;
    this.lookups.set(f, new RecordFinder(this.shape.service, this.spool, lookup.table as ServiceTable, by, read));
  }

  /** A staged row has its lookups' inputs after its values, and for a ref the line that has the other record. */
  stage({ lines, fields, inputs, refLines }: RecordRows): void {
    const { slots, table, isById } = this.shape;
    const byFields = slots.flatMap(({ lookup }) => lookup?.by.map(({ field }) => field as ServiceField) ?? []);
    for (const [row, line] of lines.entries()) {
      const values = slots.map(({ field, ref, lookup }, f) => {
        const value = at(fields, f)[row];
        if (field === table.idField && !isById) return undefined;
        return (ref || lookup) && value === TO_RESOLVE ? value : normalized(field, value);
      });
      for (const [i, field] of byFields.entries()) values.push(normalized(field, at(inputs, i)[row]));
      for (const { slot, f } of this.#asking)
        if (slot.ref && values[f] === TO_RESOLVE) values[f] = String(refLines?.[f]?.[row] ?? line);
      this.lines.add(line);
      if (this.#asking.length === 0) this.#keep(line, values);
      else this.spool.run(`INSERT INTO ${this.#staged} VALUES (?, ?, ?)`, line, this.#looseKeyOf(values), pack(values));
    }
  }

  /** The rows that have not failed. */
  *each(table = this.#derived): Generator<[line: number, values: Value[]]> {
    for (const [line, said] of this.spool.rows<[number, string]>(`SELECT line, said FROM ${table} WHERE line > ?`))
      if (!this.verdicts.has(line)) yield [line, unpack(said)];
  }

  /** Fills in the refs and lookups. `linkOf` gives what a row made or matched in an earlier record. */
  async resolveReferences(linkOf: (record: number, line: number) => StoredRecord | undefined): Promise<void> {
    if (this.#asking.length === 0) return;
    for (const [f, finder] of this.lookups) {
      for (const [, values] of this.each(this.#staged)) {
        const inputs = values[f] === TO_RESOLVE && this.#inputsOf(at(this.shape.slots, f), values);
        if (inputs) finder.request(inputs);
      }
      await finder.fetch();
    }
    this.spool.run(`DELETE FROM ${this.#derived}`);
    this.#isFolded = false;
    rows: for (const [line, values] of this.each(this.#staged)) {
      for (const { slot, f, read } of this.#asking) {
        if (typeof values[f] !== 'string') continue;
        const answer = slot.ref
          ? this.#referred(slot, linkOf(slot.ref.record, Number(values[f])))
          : this.#lookedUp(slot, f, values);
        const value =
          typeof answer === 'string' && this.fields[f] === slot.field ? this.#fitted(slot, answer, read) : answer;
        if (typeof value === 'object' && value !== null) {
          this.verdicts.fail(line, value);
          continue rows;
        }
        values[f] = value ?? slot.field.empty;
      }
      this.#keep(line, values.slice(0, this.fields.length));
    }
  }

  /** Leaves a row only its key, so that it finds its record and changes nothing. */
  keepOnlyKey(line: number, values: Value[]): void {
    const { key } = this.shape.spec;
    const said = pack(values.map((value, f) => (key.includes(f) ? value : undefined)));
    this.spool.run(`UPDATE ${this.#derived} SET said = ? WHERE line = ?`, said, line);
  }

  /** In the order of their first rows. `failsAlone` is asked of a row that would start a group of several, and may fail it. */
  *groups(failsAlone: (first: Group) => boolean): Generator<Group> {
    const { spool, verdicts } = this;
    const [rows, repeats] = [this.#derived, this.#repeats];
    if (!this.#isFolded) {
      spool.index(rows, 'k');
      spool.run(`DELETE FROM ${repeats}`);
      spool.run(
        `INSERT INTO ${repeats} SELECT k, MIN(line) FROM ${rows} WHERE k NOT NULL GROUP BY k HAVING COUNT(*) > 1`,
      );
      this.#isFolded = true;
    }
    for (const [line, k, said] of spool.rows<[number, string | null, string]>(
      `SELECT r.line, p.k, r.said FROM ${rows} r LEFT JOIN ${repeats} p ON p.k = r.k
       WHERE r.line > ? AND (p.k IS NULL OR p.first = r.line)`,
    )) {
      if (k !== null) yield* this.#fold(k, failsAlone);
      else if (!verdicts.has(line)) yield { lines: [line], values: unpack(said), round: 0 };
    }
  }

  /** Gives nothing until `groups` has found the repeated keys. */
  disagreements(): Disagreements | undefined {
    if (!this.#isFolded) return undefined;
    const found = new Disagreements(this.shape.spec);
    for (const [, k] of this.spool.rows<[number, string]>(`SELECT rowid, k FROM ${this.#repeats} WHERE rowid > ?`)) {
      for (const [line, values] of this.#withKey(k)) {
        const said = found.positions.map((f) =>
          values[f] === undefined || isPlaceholderId(values[f])
            ? values[f]
            : displayValue(at(this.fields, f), values[f]),
        );
        found.add(k, line, said);
      }
    }
    return found;
  }

  *#withKey(k: string): Generator<[line: number, values: Value[]]> {
    const sql = `SELECT line, said FROM ${this.#derived} WHERE line > ? AND k = ?`;
    for (const [line, said] of this.spool.rows<[number, string]>(sql, k))
      if (!this.verdicts.has(line)) yield [line, unpack(said)];
  }

  *#fold(k: string, failsAlone: (first: Group) => boolean): Generator<Group> {
    const unsure = this.shape.spec.key.filter((f) => at(this.fields, f).matching === 'unknown');
    let group: Group | undefined;
    for (const [line, values] of this.#withKey(k)) {
      if (group && unsure.every((f) => group?.values[f] === values[f])) {
        group.lines.push(line);
        group.later ??= [];
        for (const [f, value] of values.entries()) {
          if (value === undefined || at(this.shape.slots, f).on === 'insert') continue;
          group.values[f] = value;
          group.later[f] = value;
        }
        continue;
      }
      if (!group && failsAlone({ lines: [line], values, round: 0 })) continue;
      if (group) yield group;
      group = { lines: [line], values, round: group ? group.round + 1 : 0 };
    }
    if (group) yield group;
  }

  #keep(line: number, values: Value[]): void {
    const { shape } = this;
    const { key } = shape.spec;
    const isNeeded = ({ field, required }: LayoutField, f: number) =>
      field.needed || required || (key.includes(f) && !shape.isById);
    const lacking = shape.slots.findIndex((slot, f) => values[f] === null && isNeeded(slot, f));
    if (lacking >= 0) {
      const message = `${shape.table.name}.${at(this.fields, lacking).name} must have a value, so it cannot be cleared. Fill it in`;
      this.verdicts.fail(line, shape.issueAt(lacking, values, message));
      return;
    }
    this.spool.run(`INSERT INTO ${this.#derived} VALUES (?, ?, ?)`, line, this.#looseKeyOf(values), pack(values));
  }

  #looseKeyOf(values: Value[]): string | null {
    const key = this.shape.keyOf(values);
    return key ? looseKey(this.shape.keyFields, key) : null;
  }

  /** Nothing where one of them is a value that the other table could not hold. */
  #inputsOf({ input, lookup }: LayoutField, values: Value[]): string[] | undefined {
    const start = this.fields.length + input;
    const inputs = values.slice(start, start + (lookup?.by.length ?? 0));
    return inputs.every((value) => typeof value === 'string') ? inputs : undefined;
  }

  #referred({ field, ref }: LayoutField, link: StoredRecord | undefined): string | null | RowIssue {
    const returns = ref?.returns as ServiceField;
    const value = link?.[returns.api];
    if (value !== undefined) return value;
    const { name } = this.shape.service.client;
    return { message: `${field.name} takes the ${returns.name} of another record, and ${name} did not tell it` };
  }

  #lookedUp(slot: LayoutField, f: number, values: Value[]): string | null | RowIssue {
    const lookup = slot.lookup as Lookup;
    const { by, whereNull, returns, default: fallback } = lookup;
    const inputs = this.#inputsOf(slot, values);
    const finder = this.lookups.get(f);
    if (!finder && inputs) return at(inputs, 0);
    const hasNulls = (stored: StoredRecord) =>
      (whereNull as ServiceField[]).every(({ api, empty }) => (stored[api] ?? empty) === empty);
    const [found, other] = (inputs && finder?.get(inputs).filter(hasNulls)) ?? [];
    const obstacle = inputs && finder?.whyUnsearchable(inputs);
    if (found && !other) return found[(returns as ServiceField).api] ?? null;
    if (!found && !obstacle && fallback !== undefined) return fallback;
    const asked = inputs?.map(quoted).join(', ') ?? 'A blank';
    const message = lookupMessage(lookup, by.length > 1 ? `(${asked})` : asked, other ? 'several' : 'none');
    return { column: by[0]?.column, value: inputs?.[0] ?? '', message: obstacle ?? message };
  }

  #fitted({ field }: LayoutField, answer: string, read: Reader): string | null | RowIssue {
    if (isPlaceholderId(answer)) return answer;
    const value = answer && read(answer);
    if (value instanceof ParseError)
      return { message: `The value for ${field.name}, ${quoted(answer)}, ${value.reason}` };
    return normalized(field, value) ?? null;
  }
}
