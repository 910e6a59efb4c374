import { statSync } from 'node:fs';
import { join } from 'node:path';
import { loadPipeline, PIPELINES } from '../../config/pipeline/load.js';
import type { Pipeline } from '../../config/pipeline/schema.js';
import { Semaphore } from '../../core/semaphore.js';
import type { History } from '../../history/history.js';
import { isAlive } from '../../history/owner.js';
import { errorFields, type Log } from '../processes/log.js';
import { PollingLoop } from '../processes/polling-loop.js';
import { RunnerPool } from '../processes/pool.js';
import { moduleAt } from '../processes/runner-process.js';
import { JobStore } from '../queue/jobs.js';
import type { calls } from './calls.js';
import { laneOf, pipelineJob } from './trigger-state.js';
import { changeTriggerOf, scheduleOf } from './triggers.js';

const TICK = 500;
const BETWEEN_LOOKS = { database: 1000, service: 60_000, fault: 10_000 };
const LONGEST_LOOK = 10 * 60_000;

/** A pipeline's file as it was last read. */
interface Known {
  stamp: string;
  /** Absent if the file is broken. */
  pipeline?: Pipeline;
  /** Before these times, its schedule and its table need no look. */
  scheduleDue: number;
  changesDue: number;
}

/** Queues pipelines' runs when their schedules come round and their tables change. */
export class Scheduler {
  readonly #known = new Map<string, Known>();
  readonly #looks = new Set<Promise<void>>();
  readonly #gate = new Semaphore(4);
  readonly #jobs: JobStore;
  readonly #runners: RunnerPool<typeof calls>;

  constructor(
    readonly history: History,
    readonly log: Log,
    readonly onQueued: () => void,
  ) {
    this.#jobs = new JobStore(history);
    this.#runners = new RunnerPool(moduleAt('calls', import.meta.url), history.workspace.folder);
  }

  /** `onReady` is called when each trigger has had its first look, from which changes count. */
  async run(signal: AbortSignal, onReady = () => {}): Promise<void> {
    let isFirst = true;
    await new PollingLoop(this.log, 'cannot keep the schedules').run(signal, async () => {
      await this.#tick(signal).finally(() => {
        if (isFirst) void Promise.all(this.#looks).then(onReady);
        isFirst = false;
      });
      return TICK;
    });
    await this.#runners.close();
    await Promise.all(this.#looks);
  }

  async #tick(signal: AbortSignal): Promise<void> {
    for (const { name, file } of PIPELINES.files(this.history.workspace)) {
      const known = await this.#read(name, file);
      if (!known.pipeline) continue;
      if (Date.now() >= known.scheduleDue) known.scheduleDue = await this.#keepSchedule(name, known.pipeline);
      if (Date.now() < known.changesDue) continue;
      known.changesDue = Infinity;
      const look = this.#look(name, known.pipeline, signal).then((pause) => {
        known.changesDue = Date.now() + pause;
        this.#looks.delete(look);
      });
      this.#looks.add(look);
    }
  }

  async #read(name: string, file: string): Promise<Known> {
    const { workspace } = this.history;
    const found = statSync(join(PIPELINES.folderOf(workspace), file), { throwIfNoEntry: false });
    const stamp = `${found?.mtimeMs} ${found?.size}`;
    const earlier = this.#known.get(file);
    if (earlier?.stamp === stamp) return earlier;
    const loaded = await loadPipeline(workspace, name).catch((error: unknown) => {
      this.log.error({ pipeline: name, ...errorFields(error) }, 'the pipeline is broken, and nothing will start it');
    });
    const known = { stamp, pipeline: loaded?.value, scheduleDue: 0, changesDue: 0 };
    this.#known.set(file, known);
    return known;
  }

  /** Times that passed with no server up make one run. Gives when to look again. */
  async #keepSchedule(name: string, pipeline: Pipeline): Promise<number> {
    const schedule = scheduleOf(this.history, name, pipeline);
    if (!schedule) return Infinity;
    const { place } = await schedule.place.read();
    const now = new Date();
    const due = place && (place.next === null ? Infinity : Date.parse(place.next));
    if (due !== undefined && due > +now) return due;
    const isBusy = due !== undefined && (await this.#isBusy(name));
    const runs = due === undefined || isBusy ? [] : [pipelineJob(name, '{}', 'schedule')];
    if (await schedule.place.advance({ next: schedule.after(now) }, runs)) {
      if (isBusy) this.log.warn({ pipeline: name }, 'a scheduled run is left out, since the last has not ended');
      this.onQueued();
    }
    return 0;
  }

  async #isBusy(name: string): Promise<boolean> {
    if (await this.#jobs.hasLane(laneOf(name))) return true;
    const running = await this.history.store.find({ unsettled: true });
    return running.some(({ pipeline, owner }) => pipeline === name && isAlive(owner));
  }

  /** Gives how long to pause before the next. It does not reject. */
  async #look(name: string, pipeline: Pipeline, stop: AbortSignal): Promise<number> {
    const trigger = changeTriggerOf(this.history, name, pipeline);
    if (!trigger) return Infinity;
    const started = Date.now();
    let before: string | undefined;
    try {
      // What changes meanwhile stays in the table, and the queue stays short.
      if (await this.#jobs.hasLane(laneOf(name))) return 0;
      const { place, problem } = await trigger.place.read();
      before = problem;
      const look = await this.#gate.pass(() =>
        this.#runners.call(
          'lookForChanges',
          { watched: trigger.watched, place },
          { signal: AbortSignal.timeout(LONGEST_LOOK) },
        ),
      );
      const runs = look.changes.map((record) => pipelineJob(name, record, 'change'));
      if (look.place && (await trigger.place.advance(look.place, runs))) this.onQueued();
      else if (problem) await trigger.place.setError(null);
      if (look.isService) return BETWEEN_LOOKS.service;
      // A table that is slow to search is left alone most of the time.
      return place && runs.length === 0
        ? Math.max(BETWEEN_LOOKS.database, (Date.now() - started) * 3)
        : BETWEEN_LOOKS.database;
    } catch (error) {
      const fault = errorFields(error);
      if (stop.aborted || fault.error === before) return BETWEEN_LOOKS.fault;
      this.log.error({ pipeline: name, ...fault }, 'cannot look for changes');
      await trigger.place.setError(fault.error).catch(() => {});
      return BETWEEN_LOOKS.fault;
    }
  }
}
