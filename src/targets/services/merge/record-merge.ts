// Takes one record of a template through a rehearsal, or to the service.

import { LineSet } from '../../../core/line-set.js';
import { at } from '../../../core/lists.js';
import type { Change, EarlierAppend, MergeJob, RecordCounts, RecordSummary } from '../../target.js';
import { RecordFinder } from '../record-finder.js';
import type { Effect, StoredRecord } from '../service.js';
import type { TempDatabase } from '../temp-database.js';
import { placeholderId } from '../values.js';
import { changeOf, type Decision, decide } from './decide.js';
import { Outbox } from './outbox.js';
import type { RecordLayout, RowIssue } from './record-layout.js';
import { type FailedRows, type Group, StagedRows } from './staged-rows.js';
import { findStaleRows } from './stale-rows.js';

const EFFECTS = { insert: 'inserted', update: 'updated', none: 'unchanged' } as const;

const noCounts = () => ({ inserted: 0, updated: 0, unchanged: 0, upserted: 0, repeats: 0 });

export const effectOf = ({ operation }: Decision): Effect => (operation ? EFFECTS[operation] : 'upserted');

export class RecordMerge {
  readonly rows: StagedRows;
  readonly outbox: Outbox;
  /** Absent where the stored records are not read. */
  matches: RecordFinder | undefined;
  /** The lines whose record is known to be as they say, and those of them for which it was written. */
  readonly finished = new LineSet();
  readonly written = new LineSet();
  summary: Required<RecordCounts> & RecordSummary = noCounts();
  /** What the last rehearsal found. */
  changes: Change[] = [];
  hasUncertainMatch = false;
  readonly #links: string;
  #appendedBefore: ((line: number) => EarlierAppend | undefined) | undefined;

  constructor(
    readonly shape: RecordLayout,
    readonly job: MergeJob,
    readonly spool: TempDatabase,
    readonly verdicts: FailedRows,
    /** All of the merge's records, by position. */
    readonly all: RecordMerge[],
  ) {
    this.rows = new StagedRows(shape, spool, verdicts);
    this.outbox = new Outbox(shape, spool, this.rows.fields);
    this.#links = spool.table('line INTEGER PRIMARY KEY, stored TEXT');
    if (shape.readsFirst) this.#readMatches();
  }

  /** For a plan: reads the matching records, and the parents that an import would leave the service to find. */
  prepareForPlan(): void {
    this.rows.lookUpParents();
    if (this.shape.keyFields.length > 0) this.#readMatches();
  }

  #readMatches(): void {
    const { service, table, keyFields, slots, returns } = this.shape;
    this.matches ??= new RecordFinder(service, this.spool, table, keyFields, [
      ...slots.map(({ field }) => field),
      ...returns,
    ]);
  }

  get finders(): RecordFinder[] {
    return [...this.rows.lookups.values(), ...(this.matches ? [this.matches] : [])];
  }

  /** The finders of later records that will see what this one writes. */
  get laterFinders(): RecordFinder[] {
    const later = this.all.slice(this.shape.position + 1);
    return later.flatMap(({ finders }) => finders.filter(({ table }) => table.id === this.shape.table.id));
  }

  /** The finders that an import does without. */
  get planOnlyFinders(): RecordFinder[] {
    const { shape, rows, matches } = this;
    const parents = [...rows.lookups].flatMap(([f, finder]) => (at(shape.slots, f).parent ? finder : []));
    return matches && !shape.readsFirst ? [...parents, matches] : parents;
  }

  /** Forgets a rehearsal, but not what it read. */
  reset(): void {
    this.summary = noCounts();
    this.outbox.clear();
    this.spool.run(`DELETE FROM ${this.#links}`);
    for (const finder of this.finders) finder.forget(false);
  }

  /** Finds all that can be known without writing, and what would be written. */
  async dryRun(limit: number): Promise<void> {
    const { shape, laterFinders: watchers } = this;
    this.changes = [];
    await this.prepare(true, (decision) => {
      const { lines, operation, stored, values, round } = decision;
      this.count(decision, effectOf(decision), round > 0);
      this.hasUncertainMatch ||= decision.isUncertainMatch === true;
      if (this.changes.length < limit && operation !== 'none') this.changes.push(changeOf(shape, decision));
      if (watchers.length === 0 && shape.returns.length === 0) return;
      const unknown = placeholderId(shape.name, at(lines, 0), operation === 'insert');
      const id = stored?.[shape.table.idField.api] ?? unknown;
      const record = { ...stored, ...this.toStored(values), [shape.table.idField.api]: id };
      this.link(decision, { ...Object.fromEntries(shape.returns.map(({ api }) => [api, unknown])), ...record });
      for (const finder of watchers) finder.addPlanned(id, record);
    });
  }

  /** Judges each group, and fills the outbox. `onDecision` also hears of those that need not be sent. */
  async prepare(isRehearsal: boolean, onDecision: (decision: Decision) => void): Promise<void> {
    const { shape, rows, matches, outbox } = this;
    await rows.resolveReferences((record, line) => at(this.all, record).#linkOf(line));
    await this.#heedHistory();
    if (matches) {
      for (const [, values] of rows.each()) {
        const key = shape.keyOf(values);
        if (key) matches.request(key);
      }
      await matches.fetch();
    }
    for (const group of rows.groups(this.#failsAlone)) {
      const decision = this.#asBefore(group) ?? decide(shape, group, matches);
      if ('message' in decision) {
        this.fail(group, decision);
        continue;
      }
      // An import that does not read sends whole records, unchanged ones too. A plan must count as it would.
      const sent: Decision = shape.readsFirst || !decision.key ? decision : { ...group, key: decision.key };
      if (sent.operation === 'none' || outbox.add(sent, isRehearsal)) onDecision(decision);
      else
        this.fail(group, {
          message: `The record is more than ${shape.service.client.name} takes in a call. Shorten its values`,
        });
    }
  }

  fail({ lines }: Group, complaint: RowIssue): void {
    for (const line of lines) this.verdicts.fail(line, complaint);
  }

  count({ lines }: Group, effect: Effect, isRepeat: boolean): void {
    if (!isRepeat) this.summary[effect]++;
    if (this.shape.returns.length === 0) this.summary.repeats += lines.length - (isRepeat ? 0 : 1);
  }

  toStored(values: Group['values']): StoredRecord {
    const { slots } = this.shape;
    // A field that the service looks up itself was given another value than the one that it will hold.
    const isOwn = (f: number) => this.rows.fields[f] === at(slots, f).field;
    return Object.fromEntries(
      values.flatMap((value, f) => (value !== undefined && isOwn(f) ? [[at(slots, f).field.api, value]] : [])),
    );
  }

  /** Keeps what later records take from this one. */
  link({ lines }: Group, record: StoredRecord): void {
    const { returns } = this.shape;
    if (returns.length === 0) return;
    const json = JSON.stringify(
      record,
      returns.map(({ api }) => api),
    );
    for (const line of lines) this.spool.run(`INSERT OR REPLACE INTO ${this.#links} VALUES (?, ?)`, line, json);
  }

  #linkOf(line: number): StoredRecord | undefined {
    const [json] = this.spool.one<[string]>(`SELECT stored FROM ${this.#links} WHERE line = ?`, line) ?? [];
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** No later row can fill in an `on: insert` field, so a first row that leaves a needed one blank is judged by itself. */
  readonly #failsAlone = (first: Group): boolean => {
    const { shape, matches } = this;
    if (!shape.slots.some(({ on, field }, f) => on === 'insert' && field.needed && first.values[f] === undefined))
      return false;
    const decision = decide(shape, first, matches);
    if ('message' in decision) this.fail(first, decision);
    return 'message' in decision;
  };

  async #heedHistory(): Promise<void> {
    const { job, shape, rows } = this;
    if (shape.keyFields.length === 0 || shape.isById) this.#appendedBefore ??= await job.appendedBefore?.(shape.name);
    if (!job.findStaleRows || shape.keyFields.length === 0) return;
    const { reasons, uncertain: doubts } = await findStaleRows(rows, job.findStaleRows);
    for (const [line, complaint] of doubts) this.verdicts.fail(line, complaint);
    for (const [line, values] of reasons.size > 0 ? rows.each() : []) {
      const reason = reasons.get(line);
      if (reason === undefined) continue;
      // A parent is shared by many rows, so the row goes on and leaves it as it is.
      if (shape.returns.length > 0) rows.keepOnlyKey(line, values);
      else
        this.verdicts.fail(line, {
          skipped: true,
          message: `The row is skipped, because ${reason}. Add --force to import it all the same`,
        });
    }
  }

  /** A record with no key that an earlier try of the row made, or may have made, must not be made again. */
  #asBefore(group: Group): Decision | RowIssue | undefined {
    const { shape } = this;
    const before = this.#appendedBefore?.(at(group.lines, 0));
    if (!before || shape.keyOf(group.values)) return undefined;
    if (before !== 'unsure') {
      const stored = before.id === undefined ? {} : { [shape.table.idField.api]: before.id };
      return { ...group, key: undefined, operation: 'none', stored };
    }
    return {
      message: `An earlier run may have saved its ${shape.name}, which has no key to tell by. If it is not in ${shape.table.name}, retry with --force`,
    };
  }
}
