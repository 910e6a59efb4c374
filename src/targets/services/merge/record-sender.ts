// Sends one record of a template, batch by batch, and accounts for each answer.

import type { Issue } from '../../../core/errors.js';
import { append, at } from '../../../core/lists.js';
import { isCallFailure, ServiceError } from '../client.js';
import { sendRecords } from '../send-records.js';
import { type RecordResult, type ServiceField, type StoredRecord, withId } from '../service.js';
import { isCertainMatch, looseKey, valuesIn } from '../values.js';
import type { Decision } from './decide.js';
import { JournalWriter, undoImageOf, writableFieldsOf } from './journal-writer.js';
import type { Batch } from './outbox.js';
import { effectOf, type RecordMerge } from './record-merge.js';

/** A call with no key cannot be repeated, so its rows fail and the run goes on. After this many in a row, it ends. */
const MOST_UNANSWERED = 3;
const MOST_WARNINGS = 100;

export class RecordSender {
  readonly journal: JournalWriter;
  readonly warnings: Issue[] = [];
  /** The ids that were written, where one record may be written in several rounds. */
  readonly #ids: string | undefined;
  #unanswered = 0;

  constructor(readonly record: RecordMerge) {
    const { shape, job, spool } = record;
    this.journal = new JournalWriter(shape, job.journal);
    if (shape.keyFields.some(({ matching }) => matching === 'unknown')) this.#ids = spool.table('id TEXT PRIMARY KEY');
  }

  /** The fields that must be known of each record once it is written, besides what was sent. */
  static fieldsToReadBack({ shape }: RecordMerge): ServiceField[] {
    return [
      ...new Set([
        ...(shape.spec.readFirst ? withId({ ...shape, fields: writableFieldsOf(shape) }) : []),
        ...shape.returns,
      ]),
    ];
  }

  /** `beforeCall` may throw to end the run. So does a service that takes no more. */
  async run(beforeCall: () => Promise<void>): Promise<void> {
    const { record } = this;
    await record.prepare(false, (decision) => {
      if (decision.operation === 'none') this.#settle(decision, { effect: 'unchanged', stored: decision.stored });
    });
    for (const batch of record.outbox.batches()) {
      await beforeCall();
      await this.#send(batch);
    }
    for (const finder of record.laterFinders) finder.forget(true);
  }

  async #send({ decisions, jobs }: Batch): Promise<void> {
    const { record, journal: recorder } = this;
    const { shape, job, rows } = record;
    const isKeyed = at(decisions, 0).key !== undefined;
    for (const decision of decisions) recorder.sending(decision);
    job.journal?.flush?.();
    const { results, stoppedBy: halt } = await sendRecords(
      shape.service,
      {
        table: shape.table,
        fields: rows.fields,
        key: isKeyed ? shape.spec.key : [],
        records: decisions.map(({ values }) => values),
        only: shape.only,
        returning: RecordSender.fieldsToReadBack(record),
      },
      jobs,
    );
    const late = await this.#readBack(decisions, results).catch((error: unknown) => {
      if (error instanceof ServiceError) return error;
      throw error;
    });

    // The failures reach the disk first: after a crash, a row that is in the journal and not among them counts as imported.
    for (const [i, decision] of decisions.entries()) this.#report(decision, results[i]);
    job.journal?.flush?.();
    for (const [i, decision] of decisions.entries()) {
      const result = results[i];
      if (result?.effect) this.#settle(decision, result);
      else if (!result?.outcomeUnknown) recorder.refused(decision);
    }
    job.journal?.flush?.();

    const goesOn = !isKeyed && isCallFailure(halt, 'unsure') && !results.includes(undefined);
    this.#unanswered = goesOn ? this.#unanswered + 1 : 0;
    if (halt && (!goesOn || this.#unanswered >= MOST_UNANSWERED)) throw halt;
    if (late && shape.returns.length > 0) throw late;
    if (late)
      this.warnings.push({
        message: `Some records were not read back, so an undo may leave them alone. ${late.message}`,
      });
  }

  /** Reads the written records of which something is needed that the service's answer did not tell. */
  async #readBack(decisions: Decision[], results: (RecordResult | undefined)[]): Promise<void> {
    const { record } = this;
    const { service, table, keyFields, spec } = record.shape;
    const fields = RecordSender.fieldsToReadBack(record);
    if (fields.length === 0) return;
    const open = decisions.flatMap((decision, i) => {
      const result = results[i];
      if (!result?.effect) return [];
      const known = spec.readFirst
        ? { ...result.stored, [table.idField.api]: result.id }
        : this.#known(decision, result);
      return fields.every(({ api }) => known[api] !== undefined) ? [] : { result, key: decision.key };
    });
    const byId = open.every(({ result }) => result.id !== undefined);
    const by = byId ? [table.idField] : keyFields;
    const asked = open.flatMap(({ result, key }) => {
      const values = byId ? [result.id ?? ''] : key;
      return values && !service.validateSearch?.(table, by, values) ? { result, values } : [];
    });
    if (asked.length === 0) return;
    const found = new Map<string, StoredRecord[]>();
    const where = by.map((field, k) => ({
      field,
      is: 'in' as const,
      values: asked.map(({ values }) => at(values, k)),
    }));
    for await (const page of service.read({ table, fields: [...new Set([...by, ...fields])], where, paired: true }))
      for (const stored of page) append(found, looseKey(by, valuesIn(by, stored)), stored);
    for (const { result, values } of asked) {
      const matches = found.get(looseKey(by, values))?.filter((stored) => isCertainMatch(by, values, stored)) ?? [];
      // Of several records with the key, there is no telling which was written.
      const [id, other] = new Set(matches.map((stored) => stored[table.idField.api]));
      if (id && !other) Object.assign(result, { id, stored: matches[0] });
    }
  }

  #known({ stored, values }: Decision, result: RecordResult): StoredRecord {
    const { api } = this.record.shape.table.idField;
    return {
      ...stored,
      ...this.record.toStored(values),
      ...result.stored,
      ...(result.id !== undefined && { [api]: result.id }),
    };
  }

  #report(decision: Decision, { error, field, outcomeUnknown: unsure, retryable, warning }: RecordResult = {}): void {
    const { shape, rows } = this.record;
    if (warning && this.warnings.length < MOST_WARNINGS)
      this.warnings.push({ line: decision.lines[0], message: warning });
    if (error === undefined) return;
    const doubt = decision.key
      ? 'The outcome is unknown: the record may have been saved. A retry sends it again, which is safe'
      : `The outcome is unknown: the record may have been saved, and with no key it is not sent again. If it is not in ${shape.table.name}, retry with --force`;
    const position = rows.fields.findIndex(({ api }) => api === field);
    const message = `${error.replace(/\.$/, '')}${unsure ? `. ${doubt}` : ''}`;
    const complaint = shape.issueAt(position, decision.values, message);
    // With no key, a record that may have been saved is not sent again.
    this.record.fail(decision, retryable && decision.key ? { ...complaint, retryable } : complaint);
  }

  #settle(decision: Decision, result: RecordResult): void {
    const { record } = this;
    const { shape } = record;
    const known = shape.returns.length > 0 || decision.stored ? this.#known(decision, result) : undefined;
    const id = result.id ?? known?.[shape.table.idField.api] ?? undefined;
    const told = result.effect ?? 'upserted';
    const effect = told === 'upserted' && !decision.isUncertainMatch ? effectOf(decision) : told;
    const isRepeat =
      this.#ids !== undefined &&
      id !== undefined &&
      record.spool.run(`INSERT OR IGNORE INTO ${this.#ids} VALUES (?)`, id) === 0;
    const isWritten = effect !== 'unchanged';
    // Only a record that is surely new may be deleted by an undo.
    const image =
      shape.spec.readFirst && isWritten
        ? undoImageOf(shape, decision, effect === 'inserted', id, result.stored)
        : undefined;
    record.count(decision, effect, isRepeat);
    this.journal.written(decision, effect, id, image, isRepeat);
    if (known) record.link(decision, known);
    for (const line of decision.lines) {
      record.finished.add(line);
      if (isWritten) record.written.add(line);
      if (!record.all.some(({ rows }, position) => position > shape.position && rows.lines.has(line)))
        this.journal.done(line);
    }
  }
}
