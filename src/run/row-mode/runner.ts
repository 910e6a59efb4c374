import { type Issue, LadingError, messageOf, TransientError } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { redact } from '../../core/secrets.js';
import { HELD, NOT_RUN, unsureOf, type WasCommitted } from '../../history/recovery/row-mode-runs.js';
import type { RowEffects, RowLog, RowLogEntry } from '../../history/row-mode/log.js';
import { type Method, type MethodEnvironment, StaleRowError, UnknownOutcomeError } from '../../methods/method.js';
import { Queries } from '../../methods/plugins/queries.js';
import { Stalled } from '../../methods/plugins/stalls.js';
import type { Context, Listener } from '../../methods/plugins/types.js';
import { RowRefusedError, type RowWriter } from '../../targets/row-writer.js';
import { UnconfirmedCommitError } from '../../targets/target.js';
import type { RowCounter } from '../row-counter.js';
import type { PendingRow } from './pending-rows.js';

export interface RunnerSetting {
  id: string;
  /** The import that this run is, or retries. */
  origin: string;
  /** Absent where the connection is not a database. */
  writer: RowWriter | undefined;
  venue: MethodEnvironment;
  log: RowLog;
  ledger: RowCounter;
  /** By the record's position. */
  listeners: { table: string; listeners: Listener[] }[];
  /** For a retry, by line: how often each row has been tried, and which must not be tried again. */
  attempts: Map<number, number>;
  held: Set<number>;
  signal: AbortSignal | undefined;
  /** Takes the tables' import locks. */
  lock(): Promise<void>;
  /** Called before each row. It may throw to stop the run. */
  beforeRow(done: number): void;
  wasCommitted: WasCommitted;
}

/** The most characters of a method's result that are kept. */
const MAX_RESULT = 10_000;

function kept(result: unknown): unknown {
  try {
    const json = JSON.stringify(result, (_, value) => (typeof value === 'bigint' ? String(value) : value));
    return json === undefined || json.length > MAX_RESULT ? undefined : JSON.parse(redact(json));
  } catch {
    // The row has had its effect, and must not fail over what it says of it.
    return undefined;
  }
}

/** Runs the rows in order, each in its own transaction, and accounts for each in the log as it goes. */
export class RowRunner {
  readonly #started = new Set<Method>();
  #isLocked = true;
  /** The last line that is accounted for. */
  #settled = 0;

  constructor(readonly setting: RunnerSetting) {}

  /** If something stops it, it fails the rows that are left, and gives the cause. */
  async run(turns: Iterable<PendingRow>): Promise<{ stop: unknown } | undefined> {
    const { ledger, beforeRow } = this.setting;
    let stopped: { stop: unknown } | undefined;
    let done = 0;
    for (const turn of turns) {
      try {
        if (!stopped) beforeRow(done++);
        if (!stopped) await this.#take(turn);
      } catch (stop) {
        stopped = { stop };
        await this.#rollBack().catch(() => {});
      }
      if (this.#settled < turn.line) ledger.fail({ line: turn.line, message: NOT_RUN });
    }
    return stopped;
  }

  async #take({ line, items: staged, action: item }: PendingRow): Promise<void> {
    if (this.setting.held.has(line)) return this.#fail('held', line, { message: HELD });
    const { method, call, labels = {} } = await item();
    if (!method) return this.#save(line, staged, labels);
    if (!call) throw new Error(`line ${line} no longer passes its checks`);

    const { writer, venue, log } = this.setting;
    // A method may start an import of its own, which would wait for this run's tables.
    if (this.#isLocked) await writer?.transactions.unlock();
    this.#isLocked = false;
    if (!this.#started.has(method)) await method.start?.(venue);
    this.#started.add(method);
    const isOutside = method.effect === 'outside';
    if (isOutside) log.append(['call', line, method.name], true);
    const queries = this.#queries();
    let result: unknown;
    let hasReturned = false;
    try {
      await queries.during(async () => {
        result = await call(this.#context(line, labels, queries));
        hasReturned = true;
      });
    } catch (error) {
      if (error instanceof StaleRowError) return this.#skip(line, error.message);
      // A method that did not throw has not disowned what it did outside the transaction.
      const isUnsure = error instanceof UnknownOutcomeError || (isOutside && (hasReturned || error instanceof Stalled));
      const message = isUnsure ? unsureOf(messageOf(error)) : error instanceof LadingError ? NOT_RUN : messageOf(error);
      this.#fail(isUnsure ? 'unsure' : 'failed', line, { message }, method.name);
      if (error instanceof LadingError) throw error;
      return this.#rollBack();
    }
    await this.#commit(line, { method: method.name, result: kept(result), isOutside });
  }

  async #save(line: number, staged: number[], labels: Context['labels']): Promise<void> {
    const { listeners, lock } = this.setting;
    const writer = this.setting.writer as RowWriter;
    if (!this.#isLocked) await lock();
    this.#isLocked = true;
    let work: RowEffects;
    try {
      const saved = await writer.save(staged);
      if ('outdated' in saved) return await this.#skip(line, saved.outdated);
      work = { touches: saved.map(({ write: touch }) => touch) };
      for (const { write: touch, event } of saved) {
        const { table, listeners: own } = at(listeners, touch[0]);
        for (const listener of event ? own : []) {
          const queries = this.#queries();
          await queries
            .during(() => event && listener({ ...event, table }, this.#context(line, labels, queries)))
            .catch((error: unknown) => {
              throw new RowRefusedError({ message: `A listener of ${table} refused the row: ${messageOf(error)}` });
            });
          if (queries.hasWritten) work.wrote = true;
        }
      }
    } catch (error) {
      if (!(error instanceof RowRefusedError)) throw error;
      this.#fail('failed', line, error.issue);
      return this.#rollBack();
    }
    if (await this.#commit(line, work)) writer.afterCommit();
  }

  /** Notes first what the commit will mean, so that a crash at any instant leaves the truth to be found. */
  async #commit(line: number, work: RowEffects): Promise<boolean> {
    const { id, writer, log, wasCommitted } = this.setting;
    const transactions = writer?.transactions;
    if (!transactions?.hasWritten) {
      this.#land(line, work);
      await transactions?.commit();
      return true;
    }
    let mark: string | undefined;
    try {
      mark = await transactions.mark(`${id} ${line}`);
      if (!work.isOutside) log.reserveThrough(line);
      log.append(['commit', line, work, mark]);
      await transactions.commit();
    } catch (error) {
      const landed = error instanceof UnconfirmedCommitError && (await wasCommitted(mark));
      const cause = messageOf(error);
      if (landed) this.#land(line);
      else if (landed === undefined)
        this.#fail(
          'unsure',
          line,
          { message: unsureOf(`The database did not answer the commit: ${cause}`) },
          work.method,
        );
      else if (work.isOutside)
        this.#fail(
          'unsure',
          line,
          { message: unsureOf(`${work.method} ran, and what it wrote could not be committed: ${cause}`) },
          work.method,
        );
      else
        this.#fail('failed', line, error instanceof RowRefusedError ? error.issue : { message: NOT_RUN }, work.method);
      if (!(error instanceof RowRefusedError))
        throw error instanceof UnconfirmedCommitError
          ? new TransientError(
              `The connection to the database was lost: ${cause}. Run what is left with "lading retry"`,
            )
          : error;
      await this.#rollBack();
      return false;
    }
    this.#land(line);
    return true;
  }

  #land(line: number, work?: RowEffects): void {
    this.#settled = line;
    this.setting.log.append(work ? ['done', line, work] : ['done', line]);
  }

  #fail(
    kind: Extract<RowLogEntry[0], 'failed' | 'skipped' | 'unsure' | 'held'>,
    line: number,
    given: Omit<Issue, 'line'>,
    method?: string,
  ): void {
    const problem = { ...given, message: redact(given.message) };
    this.#settled = line;
    this.setting.ledger.fail({ line, ...problem, skipped: kind === 'skipped' });
    this.setting.log.append([kind, line, problem, method]);
  }

  #skip(line: number, reason: string): Promise<void> {
    this.#fail('skipped', line, { message: `Skipped, because ${reason}. Add --force to import it all the same` });
    return this.#rollBack();
  }

  async #rollBack(): Promise<void> {
    await this.setting.writer?.transactions.rollback();
  }

  #queries(): Queries {
    return new Queries(async (sql, parameters) => (await this.setting.venue.database()).query(sql, parameters));
  }

  #context(line: number, labels: Context['labels'], { query }: Queries): Context {
    const { id, origin, attempts, signal } = this.setting;
    return {
      run: id,
      line,
      attempt: (attempts.get(line) ?? 0) + 1,
      idempotencyKey: `${origin}-${line}`,
      labels,
      signal,
      query,
    };
  }
}
