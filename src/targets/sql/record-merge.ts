import type { Change, MergeJob, RecordSummary } from '../target.js';
import { type Arrangement, arrange, kindOf } from './arrange.js';
import type { Context } from './court.js';
import { diff, Stored } from './diff.js';
import type { Kind } from './ordering.js';
import { preview } from './preview.js';
import { Repeats } from './repeats.js';
import { screen } from './screen.js';
import { numbers } from './session.js';
import { namesOf } from './shape.js';
import type { Stage } from './stage.js';
import { GROUP, LINE, type WorkTable } from './work.js';
import { Writer } from './writer.js';

/** One record's way from staged rows to changes. Between its steps, the rows that failed anywhere are withdrawn. */
export class RecordMerge {
  #stored: Stored | undefined;
  /** The records to insert or update. Where nothing can match, this is the stage itself. */
  #changes: WorkTable | undefined;
  #arrangement: Arrangement | undefined;
  #counts: Record<Kind, number> = { update: 0, insert: 0, insertDrawingId: 0 };
  /** Copies of the rows that were withdrawn provisionally, and where each belongs. */
  readonly #bench: { copy: WorkTable; home: WorkTable }[] = [];
  summary: RecordSummary = { inserted: 0, updated: 0, unchanged: 0, repeats: 0 };

  constructor(
    readonly context: Context,
    readonly stage: Stage,
    readonly allow: MergeJob['allow'],
  ) {}

  async findRepeats(): Promise<void> {
    this.context.repeats = await Repeats.takeFrom(this.stage);
  }

  /** Starts a comparison by looking at what is stored. Starting over brings back the rows that failed provisionally. */
  async match(): Promise<void> {
    const { work, repeats } = this.context;
    if (this.#changes === this.stage.table)
      await work.session.run(`DELETE FROM ${this.stage.table.sql} WHERE ${GROUP} IS NOT NULL`);
    else await work.drop(this.#changes);
    for (const { copy, home } of this.#bench.splice(0)) {
      const restored = await work.session.run(`INSERT INTO ${home.sql} SELECT * FROM ${copy.sql}`);
      if (home === this.stage.table) this.stage.singles += restored;
      await work.drop(copy);
    }
    this.#changes = undefined;
    this.#arrangement = undefined;
    repeats?.foldAllAgain();
    this.#stored = await Stored.open(this.context);
    await this.#stored?.failAmbiguous(this.stage.table);
  }

  /** Compares and screens each row by itself, whether or not its key repeats. */
  async compareRows(): Promise<void> {
    const { context, stage } = this;
    this.#changes = this.#stored ? await diff(context, stage.table, this.#stored, false) : stage.table;
    await screen(context, this.#changes, this.allow);
    if (!context.repeats) return;
    const each = await diff(context, context.repeats.rows, this.#stored, false);
    await screen(context, each, this.allow, true);
    await context.work.drop(each);
  }

  /** Folds, compares and screens the groups of repeated keys that are new or have lost a row. */
  async compareGroups(): Promise<void> {
    const { context } = this;
    const folded = await context.repeats?.fold();
    if (!folded) return;
    const candidates = await diff(context, folded, this.#stored, true);
    await screen(context, candidates, this.allow);
    const names = namesOf(context.shape.candidateColumns);
    await context.work.session.run(
      `INSERT INTO ${this.#settled.sql} (${names}) SELECT ${names} FROM ${candidates.sql}`,
    );
    await context.work.analyze(this.#settled, [LINE, GROUP, 'lading_id0']);
    await context.work.drop(folded, candidates);
    this.#arrangement = undefined;
  }

  async arrange(): Promise<void> {
    this.#arrangement ??= await arrange(this.context, this.#settled);
  }

  async withdraw(failed: WorkTable): Promise<void> {
    const { shape, work, repeats, verdicts } = this.context;
    for (const home of verdicts.provisional ? [this.stage.table, ...(repeats ? [repeats.rows] : [])] : []) {
      const rows = `SELECT r.* FROM ${home.sql} r JOIN ${failed.sql} f ON f.${LINE} = r.${LINE}`;
      const copy = await work.keep('bench', home === this.stage.table ? `${rows} WHERE r.${GROUP} IS NULL` : rows, []);
      this.#bench.push({ copy, home });
    }
    const remove = (table: WorkTable) =>
      work.session.run(shape.dialect.deleteListed(table.sql, LINE, failed.sql, LINE));
    // This goes first: a folded record carries the line of one of its rows, and must not be counted as that row.
    await repeats?.withdraw(failed, this.#changes);
    let removed = await remove(this.stage.table);
    this.stage.singles -= removed;
    if (this.#changes && this.#changes !== this.stage.table) removed = await remove(this.#changes);
    if (this.#arrangement?.failed === removed) this.#arrangement.failed = 0;
    else this.#arrangement = undefined;
  }

  async count(): Promise<void> {
    const { shape, work, repeats } = this.context;
    const [total = 0, update = 0, insert = 0] = await numbers(
      work.session,
      `SELECT COUNT(*), ${[0, 1].map((kind) => `COUNT(CASE WHEN ${kindOf(shape, 'c')} = ${kind} THEN 1 END)`).join(', ')} FROM ${this.#settled.sql} c`,
    );
    this.#counts = { update, insert, insertDrawingId: total - update - insert };
    const { rows, groups } = (await repeats?.count()) ?? { rows: 0, groups: 0 };
    this.summary = {
      inserted: total - update,
      updated: update,
      unchanged: this.stage.singles + groups - total,
      repeats: rows - groups,
    };
  }

  preview(limit: number): Promise<Change[]> {
    return preview(this.context, this.#settled, limit);
  }

  async writer(): Promise<Writer> {
    const writer = new Writer(this.context, this.#settled, this.#counts);
    await writer.follow(this.#arrangement?.sequence);
    return writer;
  }

  get #settled(): WorkTable {
    return this.#changes ?? this.stage.table;
  }
}
