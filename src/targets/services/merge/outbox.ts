// Packs records into the fewest calls and jobs that a service's limits allow.
import { at } from '../../../core/lists.js';
import { cellText } from '../job-files.js';
import type { BulkApi, Limits, ServiceField } from '../service.js';
import { packed, type TempDatabase, unpacked } from '../temp-database.js';
import type { Decision } from './decide.js';
import type { RecordLayout } from './record-layout.js';

/** From this many records, jobs are the default. */
const BULK_FROM = 10_000;
/** Where a job holds only records that say the same fields: how many such kinds get jobs. */
const MOST_KINDS = 8;
/** A job is in memory until it is answered, and what that takes goes by its cells. */
const MOST_CELLS = 300_000;

export interface Batch {
  decisions: Decision[];
  /** Present if it goes as a job. */
  jobs?: BulkApi;
}

/** Holds what is to be sent on the disk, since how it goes depends on how much there is. */
export class Outbox {
  readonly #table: string;
  readonly #jobs: BulkApi | undefined;
  /** How many keyed records there are of each kind that a job could take. */
  readonly #kinds = new Map<string, number>();
  #rounds = 0;
  #size = 0;

  constructor(
    readonly shape: RecordLayout,
    readonly spool: TempDatabase,
    readonly fields: ServiceField[],
  ) {
    const { service, spec, table, only, readsFirst: reads } = shape;
    this.#table = spool.table('way TEXT, sent INTEGER, filed INTEGER, decision TEXT');
    // A job cannot be kept from inserting or from updating.
    this.#jobs =
      spec.bulk !== false && service.jobs?.supportsTable(table) && (!only || reads) ? service.jobs : undefined;
  }

  clear(): void {
    this.spool.run(`DELETE FROM ${this.#table}`);
    this.#kinds.clear();
    [this.#rounds, this.#size] = [0, 0];
  }

  /** Gives false for a record that no call can hold. With `onlyCount`, its values are not kept. */
  add(decision: Decision, onlyCount: boolean): boolean {
    const { overhead, bytes } = this.shape.service.capabilities;
    let [sent, filed] = [overhead.record, this.fields.length];
    for (const [f, value] of decision.values.entries()) {
      if (value === undefined) continue;
      const field = at(this.fields, f);
      const size = value === null ? 4 : Buffer.byteLength(field.encode(value));
      sent += overhead.field + field.api.length + size;
      filed += size + 2;
    }
    if (sent > bytes) return false;
    this.spool.run(
      `INSERT INTO ${this.#table} VALUES (?, ?, ?, ?)`,
      this.#wayOf(decision),
      sent,
      filed,
      onlyCount ? null : JSON.stringify({ ...decision, values: packed(decision.values) }),
    );
    this.#size++;
    return true;
  }

  /** For what was only counted, a batch has the right length and nothing in it. */
  *batches(): Generator<Batch> {
    const { spec, service } = this.shape;
    const jobs = (spec.bulk ?? this.#size >= BULK_FROM) ? this.#jobs : undefined;
    const kinds = jobs
      ? [...this.#kinds]
          .sort((a, b) => b[1] - a[1])
          .slice(0, MOST_KINDS)
          .map(([kind]) => kind)
      : [];
    for (const kind of kinds) yield* this.#packed(`way = '${kind}'`, 'filed', jobs as BulkApi, jobs);

    const { records, bytes } = service.capabilities;
    const limits = { records: Math.min(spec.batch ?? records, records), bytes };
    const taken = ['new', ...kinds].map((kind) => `'${kind}'`).join();
    yield* this.#packed(`way NOT IN (${taken}) AND way NOT LIKE 'round%'`, 'sent', limits);
    for (let round = 1; round <= this.#rounds; round++) yield* this.#packed(`way = 'round ${round}'`, 'sent', limits);
    // Records with no key go apart, since only their calls cannot be repeated. A job's results could not be told apart.
    yield* this.#packed("way = 'new'", 'sent', limits);
  }

  #wayOf({ key, round, values }: Decision): string {
    if (!key) return 'new';
    this.#rounds = Math.max(this.#rounds, round);
    if (round > 0) return `round ${round}`;
    const jobs = this.#jobs;
    const isCarried = (field: ServiceField, f: number) => {
      const value = values[f];
      return value === undefined || jobs?.supportsValue(field, value && cellText(field, value));
    };
    if (!jobs || !this.fields.every(isCarried)) return 'call';
    const kind = `job ${jobs.blanksMayClear ? values.map((value) => Number(value !== undefined)).join('') : ''}`;
    if (!this.#kinds.has(kind) && this.#kinds.size > BULK_FROM) return 'call';
    this.#kinds.set(kind, (this.#kinds.get(kind) ?? 0) + 1);
    return kind;
  }

  *#packed(condition: string, measure: 'sent' | 'filed', limits: Limits, jobs?: BulkApi): Generator<Batch> {
    const most = jobs ? Math.min(limits.records, Math.max(BULK_FROM, MOST_CELLS / this.fields.length)) : limits.records;
    let [decisions, bytes]: [Decision[], number] = [[], 0];
    for (const [, size, json] of this.spool.rows<[number, number, string | null]>(
      `SELECT rowid, ${measure}, decision FROM ${this.#table} WHERE rowid > ? AND ${condition}`,
    )) {
      if (decisions.length >= most || (decisions.length > 0 && bytes + size > limits.bytes)) {
        yield { decisions, jobs };
        [decisions, bytes] = [[], 0];
      }
      const decision = JSON.parse(json ?? 'null');
      if (decision) unpacked(decision.values);
      decisions.push(decision);
      bytes += size;
    }
    if (decisions.length > 0) yield { decisions, jobs };
  }
}
