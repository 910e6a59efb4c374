import { at } from '../../../core/lists.js';
import { type Cells, displayKey, encodeCells } from '../../journal.js';
import type { RecordWrite, SavedRecord, StaleRowCheck, UndoData } from '../../row-writer.js';
import type { Operation } from '../../target.js';
import { ambiguousKeyViolation } from '../compare/diff.js';
import { ConstraintInputs } from '../constraints/projection.js';
import { outsideIndexViolation } from '../constraints/row-checks.js';
import { recordedIdentity } from '../journal/recorder.js';
import { idsUnavailableError } from '../resolve/links.js';
import type { Column } from '../schema.js';
import type { Row, SqlRequest } from '../session.js';
import type { StagedRecords } from '../stage/staged-records.js';
import { RowsDiscardedError } from '../write/bisect.js';
import { lockStatement } from '../write/locks.js';
import { refusalFor } from './diagnose.js';
import type { Parents, RowLookups } from './lookups.js';
import type { StoredRecord } from './record-reader.js';
import type { RowStatements } from './row-statements.js';
import type { RowUrns } from './urn.js';

/** The application changed a record between its comparison and its write. */
export class ConcurrentChange extends Error {}

/** No record has it, so an undo leaves alone a record that someone else changed between two rows that wrote it. */
const SPOILT = 'spoilt';

export interface SaverParts {
  routines: RowStatements;
  answers: RowLookups;
  urns: RowUrns | undefined;
  newer: (StaleRowCheck & { columns: Column[] })[];
  /** Other records refer to it. */
  isParent: boolean;
  isListenedTo: boolean;
  /** A new record is found again by its key, in the round trip that inserts it. */
  isFoundByKey: boolean;
  /** No unique index keeps the application from inserting a row's key too. */
  mayDouble: boolean;
  beforeInsert(): Promise<void>;
  /** Where ids cannot be reserved: throws if the application gave this record its id after the run began. */
  refuseTakenId?(found: StoredRecord): Promise<void>;
}

export type Saving = (SavedRecord & { found: StoredRecord | undefined; givesCounter?: boolean }) | { outdated: string };

/** Saves one record of one staged row at a time. */
export class RecordWriter {
  /** How to put the staged row back as it was when it was written, and the record that it matched. */
  last: { fill: SqlRequest[]; identity: string[] } | undefined;
  readonly #deeds = new Map<string, UndoData>();
  /** Those of the row in hand. */
  readonly #pending = new Map<string, UndoData>();
  /** What the next line matched, asked in the round trip of the last update. */
  #ahead: { line: number; rows: Row[] } | undefined;
  /** The last line whose new record turned out to share its key. */
  #doubled: number | undefined;
  readonly #identity: Column[];
  readonly #recorded: Column[];

  constructor(
    readonly position: number,
    readonly intake: StagedRecords,
    readonly parts: SaverParts,
  ) {
    this.#identity = intake.layout.identity.map(({ column }) => column);
    this.#recorded = recordedIdentity(intake.layout);
  }

  /** Gives nothing if the line has no such record. */
  async save(line: number, parents: Parents): Promise<Saving | undefined> {
    const { routines, answers, urns, isParent } = this.parts;
    this.last = undefined;
    const derived = await answers.find(line, parents);
    const located = await urns?.find(line, derived);
    const [row, another] = await this.#match(line, located?.fill ?? derived);
    if (!row) return undefined;
    if (another) throw await refusalFor(this.intake, line, ambiguousKeyViolation(this.intake.layout));

    const [broken = null, exists, givesId, flags] = row;
    const found = exists === '1' ? routines.readings.matched.of(row) : undefined;
    const outdated = found && this.#whyOutdated(found, line);
    if (outdated && !isParent) return { outdated };
    if (broken !== null && !outdated)
      throw await refusalFor(this.intake, line, at(routines.rules, Number(broken)).violation);

    this.last = { fill: [...derived, ...(located?.fill ?? [])], identity: found?.literals(this.#identity) ?? [] };
    let saving: Saving;
    if (!found) saving = await this.#insert(line, givesId === '1');
    else if (flags?.includes('1') && !outdated) saving = await this.#update(line, found, flags);
    else saving = { found, write: [this.position, line, 'n', found.exact(this.#recorded)] };
    if (located && saving.found) await urns?.remember(line, saving.found, located.isKnown, saving.write[2] !== 'n');
    return saving;
  }

  /** SQL that locks the record that the last row matched, if it matched one. */
  get lockSql(): string | undefined {
    const { layout: shape, work } = this.intake;
    const literals = this.last?.identity;
    return literals?.length ? lockStatement(work.session, shape.table, this.#identity, literals) : undefined;
  }

  recall([, , , identity, deed]: RecordWrite): void {
    if (deed) this.#deeds.set(encodeCells(identity), deed);
  }

  /** Ends a row. What it did counts from now on only if it was committed. */
  settle(isCommitted: boolean): void {
    if (isCommitted) for (const [name, deed] of this.#pending) this.#deeds.set(name, deed);
    this.#pending.clear();
  }

  /** An answer from ahead serves only if it calls for an update, since the lock that comes with that checks it again. */
  async #match(line: number, fill: SqlRequest[]): Promise<Row[]> {
    const { transactions, match } = this.parts.routines;
    const rows = this.#ahead?.line === line ? this.#ahead.rows : [];
    this.#ahead = undefined;
    const [broken, exists, , flags] = rows[0] ?? [];
    if (rows.length === 1 && broken === null && exists === '1' && flags?.includes('1')) return rows;
    return (await transactions.send([...fill, [await match(String(line)), true]])).at(-1)?.rows ?? [];
  }

  /** It saves a round trip where statements can share one, and a row's match needs nothing to be filled in first. */
  get #looksAhead(): boolean {
    const { routines, urns, newer } = this.parts;
    const isPlain = !urns && newer.length === 0 && this.intake.derived.size === 0;
    return isPlain && routines.transactions.session.transaction.runBatch !== undefined;
  }

  #whyOutdated(found: StoredRecord, line: number): string | undefined {
    return this.parts.newer.map(({ columns, reasonFor }) => reasonFor(found.exact(columns), line)).find(Boolean);
  }

  async #insert(line: number, givesId: boolean) {
    const { routines, isFoundByKey, isParent, isListenedTo, urns, mayDouble, beforeInsert } = this.parts;
    const { transactions, readings, read } = routines;
    const { layout: shape } = this.intake;
    await beforeInsert();
    const requests: SqlRequest[] = [[await routines.insert(givesId)(String(line)), routines.insertGivesRows]];
    if (isFoundByKey) requests.push([await read.byKey(String(line)), true]);
    else if (mayDouble) requests.push([await routines.match(String(line)), true]);
    const [inserted, withKey] = await transactions.send(requests, true);
    // On the next try the row matches the application's record. If it doubles again, a trigger is the cause.
    if (mayDouble && (withKey?.rows.length ?? 0) > 1 && this.#doubled !== line) {
      this.#doubled = line;
      throw new ConcurrentChange();
    }
    if (inserted?.count === 0 && !shape.table.reroutesInserts) throw new RowsDiscardedError();
    if (shape.partialIndex && inserted?.rows[0]?.[0] === '0') {
      const { name, columns } = shape.partialIndex;
      throw await refusalFor(
        this.intake,
        line,
        outsideIndexViolation(name, new ConstraintInputs(columns, shape).slots),
      );
    }

    const returned = inserted?.rows[0] && readings.returned?.of(inserted.rows[0]);
    let rows = (isFoundByKey && withKey?.rows) || [];
    if (returned && this.#identity.length > 0) {
      const sql = await read.insert('', '', ...returned.literals(this.#identity));
      rows = at(await transactions.send([[sql, true]]), 0).rows;
    }
    const row = rows.length === 1 ? at(rows, 0) : undefined;
    const found = row ? readings.written.of(row) : returned;
    if (!found && (isParent || isListenedTo || urns)) throw idsUnavailableError(shape);
    const identity = row && found ? found.exact(this.#recorded) : [];
    const touch = this.#note(line, 'i', identity, { fingerprint: row?.[0] ?? null });
    return { found, write: touch, event: found && this.#event('insert', found, '', []), givesCounter: givesId };
  }

  async #update(line: number, matched: StoredRecord, flags: string) {
    const { routines } = this.parts;
    const { transactions, readings, updated } = routines;
    const former = matched.exact(this.#recorded);
    const earlier = this.#pending.get(encodeCells(former)) ?? this.#deeds.get(encodeCells(former));
    if (!earlier) await this.parts.refuseTakenId?.(matched);
    const wasInserted = earlier !== undefined && earlier.changed === undefined;
    const sets = (column: Column) => flags[updated.findIndex((slot) => slot.column === column)] === '1';
    const moves = [...this.#identity, ...this.#recorded].some(sets);
    const values = moves || earlier?.changed ? await this.#valuesOf(line) : [];
    // A row may put back what an earlier one changed.
    const differs = (i: number) =>
      earlier?.changed?.[i] === '1' ? flags[i] === '0' || values[i] !== earlier.old?.[i] : flags[i] === '1';
    const changed = updated.map((_, i) => (differs(i) ? '1' : '0')).join('');

    const identity = matched.literals(this.#identity);
    const after = this.#identity.map((column, i) => {
      const value = sets(column) ? values[updated.findIndex((slot) => slot.column === column)] : undefined;
      return typeof value === 'string' ? this.intake.layout.dialect.fromExactText(value, column) : at(identity, i);
    });
    const read = async (which: string | undefined, literals: string[]): Promise<SqlRequest> => [
      await routines.read[wasInserted ? 'insert' : 'update']('', `'${which ?? ''}'`, ...literals),
      true,
    ];
    const [locked, ...replies] = await transactions.send(
      [
        [await routines.lock(String(line), '', ...identity), true],
        ...(earlier ? [await read(earlier.changed, identity)] : []),
        [await routines.update(flags)(String(line), '', ...identity)],
        await read(changed, after),
        ...(this.#looksAhead ? [[await routines.match(String(line + 1)), true] satisfies SqlRequest] : []),
      ],
      true,
    );
    if (this.#looksAhead) this.#ahead = { line: line + 1, rows: replies.pop()?.rows ?? [] };
    const [now, ...replaced] = locked?.rows[0] ?? [];
    if (now !== flags || locked?.count !== 1) throw new ConcurrentChange();
    if (replies.at(-2)?.count === 0) throw new RowsDiscardedError();

    // A trigger may have moved the record out of reach.
    const row = replies.at(-1)?.rows[0];
    if (!row && this.parts.isListenedTo) throw idsUnavailableError(this.intake.layout);
    const found = row ? readings.written.of(row) : matched;
    const isSpoilt = !row || (earlier && replies[0]?.rows[0]?.[0] !== earlier.fingerprint);
    const oldOf = (i: number) => (earlier?.changed?.[i] === '1' ? earlier.old?.[i] : replaced[i]) ?? null;
    const old = updated.map((_, i) => (differs(i) ? oldOf(i) : null));
    const deed = { fingerprint: isSpoilt ? SPOILT : (row[0] ?? null), ...(!wasInserted && { changed, old }) };
    const touch = this.#note(line, 'u', found.exact(this.#recorded), deed);
    if (moves) touch.push(former);
    return {
      found,
      write: touch,
      event: this.#event('update', found, flags, replaced),
      givesCounter: updated.some(({ column }) => column.counter && sets(column)),
    };
  }

  async #valuesOf(line: number): Promise<Row> {
    const { transactions, values } = this.parts.routines;
    return at(await transactions.send([[await values(String(line)), true]]), 0).rows[0] ?? [];
  }

  #note(line: number, kind: 'i' | 'u', identity: Cells, deed: UndoData): RecordWrite {
    // No later row can match a record that was appended.
    if (this.intake.layout.key.length > 0) this.#pending.set(encodeCells(identity), deed);
    return [this.position, line, kind, identity, deed];
  }

  #event(operation: Operation, found: StoredRecord, flags: string, replaced: Cells): SavedRecord['event'] {
    if (!this.parts.isListenedTo) return undefined;
    const { fields } = this.intake.layout.table;
    const names = this.parts.routines.updated.map(({ column }) => column.name);
    return {
      operation,
      record: Object.fromEntries(fields.map((column) => [column.name, found.shown(column)])),
      previous: Object.fromEntries(
        Object.entries(displayKey(names, replaced)).filter(([name]) => flags[names.indexOf(name)] === '1'),
      ),
    };
  }
}
