import { append, at } from '../../lists.js';
import { Stop } from '../../problems.js';
import { figure } from '../../wording.js';
import { counterSlot, kindOf, type Sequence } from './arrange.js';
import { type Context, Court } from './court.js';
import { KINDS, type Kind, kindOfStep } from './ordering.js';
import { numbers, type Refusal, type Session } from './session.js';
import type { Shape, Slot } from './shape.js';
import type { Charge } from './verdicts.js';
import { all, LINE, type WorkTable } from './work.js';

/** The most rows that the database may refuse unforeseen in one run. Each costs several statements to find. */
export const MAX_REFUSALS = 20_000;

const TURN = 'lading_turn';
const RING = 'lading_ring';

/** A statement succeeded, and wrote fewer records than it was given. */
class Swallowed extends Error {}

/** Changes that one statement can write, each with its turn. Those that share a turn cannot be parted. */
interface Step {
  kind: Kind;
  lines: number[];
  turns: number[];
  hasRings: boolean;
}

export function refusalOf(session: Session, error: unknown): Refusal | undefined {
  if (error instanceof Swallowed)
    return { kind: 'relation', message: 'a trigger or a policy discarded it without a word' };
  const refusal = session.refusal(error);
  return refusal?.kind === 'denied' ? undefined : refusal;
}

/** Writes one record's changes to its table. */
export class Writer {
  readonly #shape: Shape;
  readonly #session: Session;
  #updated: Slot[] = [];
  #order: WorkTable | undefined;
  #steps: Step[] | undefined;
  #counterIsBehind = false;

  constructor(
    readonly context: Context,
    readonly changes: WorkTable,
    readonly counts: Record<Kind, number>,
  ) {
    this.#shape = context.shape;
    this.#session = context.work.session;
  }

  /**
   * Locks the records to be updated, so that they stay as this read finds them. Gives false if the application has
   * deleted or changed one since the comparison, which then has to be made again.
   */
  async lock(): Promise<boolean> {
    if (this.counts.update === 0) return true;
    const shape = this.#shape;
    const slots = shape.written('update');
    const [locked, ...changing] = await numbers(
      this.#session,
      `SELECT COUNT(*), ${slots.map(({ name }) => `MAX(${name})`).join(', ')} FROM (
         SELECT ${slots.map((slot) => `CASE WHEN ${shape.changes(slot, 'c', 't')} THEN 1 ELSE 0 END AS ${slot.name}`).join(', ')}
         FROM ${this.changes.sql} c JOIN ${shape.table.sql} t ON ${shape.identifies('c', 't')}
         WHERE ${all(shape.matches('c', 't'), shape.narrowing, shape.changesAny('c', 't'))} ${shape.dialect.lockClause}) locked`,
    );
    this.#updated = slots.filter((_, i) => changing[i] === 1);
    return locked === this.counts.update;
  }

  /** Takes the order to write in, if it is not the file's. */
  async follow(sequence: Sequence | undefined): Promise<void> {
    if (!sequence) return;
    const byStep = new Map<number, number[]>();
    for (const [node, step] of sequence.step.entries()) if (step >= 0) append(byStep, step, node);
    let turn = 0;
    const ring: number[] = [];
    this.#steps = [...byStep]
      .sort(([a], [b]) => a - b)
      .map(([step, nodes]) => {
        nodes.sort((a, b) => at(sequence.turn, a) - at(sequence.turn, b));
        for (const node of nodes) ring.push(at(sequence.inRing, node));
        return {
          kind: kindOfStep(step),
          lines: nodes.map((node) => at(sequence.lines, node)),
          turns: nodes.map((node, i) =>
            i > 0 && sequence.turn[node] === sequence.turn[at(nodes, i - 1)] ? turn : ++turn,
          ),
          hasRings: nodes.some((node) => sequence.inRing[node] === 1),
        };
      });
    const { work } = this.context;
    const [lines, turns] = [this.#steps.flatMap((step) => step.lines), this.#steps.flatMap((step) => step.turns)];
    this.#order = await work.fill('order', { [LINE]: lines, [TURN]: turns, [RING]: ring }, TURN);
    await work.index(this.changes, [LINE]);
  }

  /** Writes everything, or throws what the database said. */
  async writeAll(): Promise<void> {
    if (this.#steps) for (const step of this.#steps) await this.#writeRange(step, 0, step.lines.length);
    else for (const kind of KINDS) if (this.counts[kind] > 0) await this.#write(kind, undefined, this.counts[kind]);
    await this.#advanceCounters();
  }

  /** Readies `findRefused`. It is apart because what it makes has to outlast the savepoint of the search. */
  async prepareSearch(): Promise<void> {
    if (this.#steps) return;
    const steps = KINDS.map((kind): Step => ({ kind, lines: [], turns: [], hasRings: false }));
    await this.#session.each(
      `SELECT c.${LINE}, ${kindOf(this.#shape, 'c')} FROM ${this.changes.sql} c ORDER BY c.${LINE}`,
      ([line, kind]) => at(steps, Number(kind)).lines.push(Number(line)),
    );
    this.#steps = steps.map((step) => ({ ...step, turns: step.lines }));
    await this.context.work.index(this.changes, [LINE]);
  }

  /**
   * Writes in runs, to find the changes that the database refuses. A refused run is halved, and a run that lands
   * lets the next be longer, so the cost follows the number of refusals rather than of rows.
   */
  async findRefused(allowance: number): Promise<Map<number, Refusal>> {
    const refused = new Map<number, Refusal>();
    for (const step of this.#steps ?? []) {
      const { lines, turns } = step;
      let length = lines.length;
      let suspectUntil = 0;
      for (let from = 0; from < lines.length; ) {
        let to = Math.min(from + length, lines.length);
        while (to < lines.length && turns[to] === turns[to - 1]) to++;
        try {
          await this.#session.attempt(() => this.#writeRange(step, from, to));
          length = to < suspectUntil ? Math.ceil((suspectUntil - to) / 2) : length * 2;
        } catch (error) {
          const refusal = refusalOf(this.#session, error);
          if (!refusal) throw error;
          if (turns[from] !== turns[to - 1]) {
            suspectUntil = to;
            length = Math.ceil(Math.min(length, to - from) / 2);
            continue;
          }
          for (const line of lines.slice(from, to)) refused.set(line, refusal);
          if (refused.size > allowance) {
            throw new Stop(
              `The database refused more than ${figure(MAX_REFUSALS)} rows that Lading could not check ahead, which is the limit. ` +
                `Mend the cause, or split the file. Of line ${lines[from]} it said: ${refusal.message}`,
            );
          }
          [length, suspectUntil] = [4, 0];
        }
        from = to;
      }
    }
    return refused;
  }

  blame(refused: Map<number, Refusal>): Promise<void> {
    const charge = ({ message }: Refusal): Charge => ({
      slots: [],
      message: () => `The database refused the row: ${message}`,
    });
    return new Court(this.context, this.changes).each(
      new Map([...refused].map(([line, refusal]) => [line, charge(refusal)])),
    );
  }

  #writeRange({ kind, turns, hasRings }: Step, from: number, to: number): Promise<void> {
    return this.#write(kind, `BETWEEN ${turns[from]} AND ${turns[to - 1]}`, to - from, hasRings);
  }

  async #write(kind: Kind, range: string | undefined, expected: number, hasRings = false): Promise<void> {
    const shape = this.#shape;
    const { table, dialect } = shape;
    const order = this.#order;
    const source = `${this.changes.sql} c ${order ? `JOIN ${order.sql} o ON o.${LINE} = c.${LINE}` : ''}`;
    const turn = order ? `o.${TURN}` : `c.${LINE}`;
    const id = counterSlot(shape);
    const chosen = all(
      range && `${turn} ${range}`,
      shape.is(kind === 'update' ? 'update' : 'insert', 'c'),
      id && kind !== 'update' && `c.${id.name} IS ${kind === 'insert' ? 'NOT ' : ''}NULL`,
    );

    if (kind === 'update') {
      const set = this.#updated.map(({ column }): [string, string] => [column.sql, shape.updated(column, 'c', 't')]);
      const written = await this.#session.run(
        dialect.update({ table, source, set, where: all(chosen, shape.identifies('c', 't')) }),
      );
      if (written < expected) throw new Swallowed();
      this.#counterIsBehind ||= this.#updated.some(({ column }) => column.counter);
      return;
    }

    if (kind === 'insertDrawingId') await this.#advanceCounters();
    const slots = shape.written('insert').filter((slot) => slot !== id || kind === 'insert');
    // Where each row is checked as it comes, records that point at each other get their references afterwards.
    const links =
      hasRings && dialect.capabilities.checksEachRow ? table.parents.filter((link) => link.table === table.sql) : [];
    const late = slots.filter(({ column }) => !column.notNull && links.some((link) => link.own.includes(column)));
    const valueFor = (slot: Slot) => {
      const value = slot === id ? `c.${slot.name}` : (shape.inserted(slot.column, 'c', true) ?? 'NULL');
      return late.includes(slot) ? `CASE WHEN o.${RING} = 0 THEN ${value} END` : value;
    };
    // MariaDB refuses to leave out a column that has no default, even one that a trigger is about to fill.
    const forTrigger = table.fields.filter(
      (column) =>
        column.setByTrigger &&
        column.notNull &&
        !column.readOnly &&
        !column.generatedId &&
        !shape.inserted(column, 'c', true),
    );
    const columns = [...slots.map(({ column }) => column), ...forTrigger].map(({ sql }) => sql);
    const values = [...slots.map(valueFor), ...forTrigger.map(() => 'NULL')];
    const insert = `INSERT ${table.conflictClause ?? ''} INTO ${table.sql} (${columns.join(', ')}) ${dialect.overrideClause}
      SELECT ${values.join(', ')} FROM ${source} WHERE ${chosen} ORDER BY ${turn}`;
    const written = await (columns.length === 0 ? this.#insertDefaults(expected) : this.#session.run(insert));
    if (written < expected && !table.reroutesInserts) throw new Swallowed();
    this.#counterIsBehind ||= slots.some(({ column }) => column.counter);

    for (const link of late.length > 0 ? links : []) {
      const found = shape.slots.flatMap(({ column, name }) =>
        link.columns.includes(column.sql) ? `t.${column.sql} = c.${name}` : [],
      );
      if (found.length < link.columns.length) throw new Swallowed();
      const set = late.map(({ column }): [string, string] => [column.sql, shape.inserted(column, 'c', true) ?? 'NULL']);
      await this.#session.run(dialect.update({ table, source, set, where: all(chosen, `o.${RING} = 1`, ...found) }));
    }
  }

  /** Inserts records for rows that say nothing in any mapped field. */
  async #insertDefaults(count: number): Promise<number> {
    const { table, dialect } = this.#shape;
    let written = 0;
    for (let i = 0; i < count; i++)
      written += await this.#session.run(`INSERT INTO ${table.sql} ${dialect.defaultsClause}`);
    return written;
  }

  async #advanceCounters(): Promise<void> {
    if (!this.#counterIsBehind) return;
    for (const { column, seen } of this.#shape.slots) {
      if (column.counter && seen.value) await this.#session.advanceCounter?.(this.#shape.table, column);
    }
    this.#counterIsBehind = false;
  }
}
