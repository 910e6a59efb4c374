// The stored position of each schedule and change trigger. All servers share it, so only one of them fires each time.
import type { History } from '../../history/history.js';
import { newRunId } from '../../run/result.js';
import { JobStore, type NewJob, PIPELINES_QUEUE, queueTablesOf } from '../queue/jobs.js';

export const laneOf = (pipeline: string) => `pipeline ${pipeline}`;

/** The runs that a pipeline's schedule and triggers start share a lane, so it never overlaps itself. */
export function pipelineJob(pipeline: string, input: string, user: string, id = newRunId()): NewJob {
  return { id, queue: PIPELINES_QUEUE, lane: laneOf(pipeline), work: { kind: 'pipeline', pipeline, input, user } };
}

export class TriggerState<Cursor> {
  readonly #id: string;
  #version = 0;

  constructor(
    readonly history: History,
    kind: 'schedule' | 'changes',
    pipeline: string,
    /** The trigger's settings. A position that was reached with other settings is ignored. */
    readonly settings: string,
  ) {
    this.#id = `${kind} ${pipeline}`;
  }

  async read(): Promise<{ cursor?: Cursor; error?: string }> {
    const db = queueTablesOf(this.history);
    const row = await db.selectFrom('lading_triggers').selectAll().where('id', '=', this.#id).executeTakeFirst();
    this.#version = row?.version ?? 0;
    const { settings, place } = JSON.parse(row?.place ?? '{}');
    return { cursor: settings === this.settings ? place : undefined, error: row?.problem ?? undefined };
  }

  /**
   * Saves the position and queues the runs in one transaction. Gives false if another server has saved one since
   * `read`.
   */
  advance(cursor: Cursor, runs: NewJob[]): Promise<boolean> {
    const row = {
      version: this.#version + 1,
      place: JSON.stringify({ settings: this.settings, place: cursor }),
      problem: null,
    };
    return queueTablesOf(this.history)
      .transaction()
      .execute(async (db) => {
        const { numInsertedOrUpdatedRows } = await db
          .insertInto('lading_triggers')
          .values({ id: this.#id, ...row })
          .onConflict((conflict) =>
            conflict.column('id').doUpdateSet(row).where('lading_triggers.version', '=', this.#version),
          )
          .executeTakeFirst();
        if (!numInsertedOrUpdatedRows) return false;
        for (const run of runs) await new JobStore(this.history, db).add(run);
        return true;
      });
  }

  /** Saves why the trigger cannot be polled. Null clears that. */
  async setError(error: string | null): Promise<void> {
    await queueTablesOf(this.history)
      .insertInto('lading_triggers')
      .values({ id: this.#id, version: 0, place: '{}', problem: error })
      .onConflict((conflict) => conflict.column('id').doUpdateSet({ problem: error }))
      .execute();
  }
}
