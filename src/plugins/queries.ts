import { Stop } from '../problems.js';
import type { Query } from '../targets/rows.js';
import { TransactionLost } from '../targets/sql/session.js';
import type { Context } from './types.js';

/** A plugin's queries during one row. They run one after another, and none can stray into the next row's transaction. */
export class Queries {
  hasWritten = false;
  #last: Promise<unknown> = Promise.resolve();
  #isOver = false;
  #lost: TransactionLost | undefined;

  constructor(readonly run: Query) {}

  readonly query: Context['query'] = (sql, parameters) => {
    if (this.#isOver)
      return Promise.reject(new Error('The row has ended, and its transaction with it. Await each query'));
    const answer = this.#last.then(async () => {
      if (this.#lost) throw this.#lost;
      try {
        const { rows, writes } = await this.run(sql, parameters);
        this.hasWritten ||= writes;
        return rows;
      } catch (error) {
        if (error instanceof TransactionLost) this.#lost = error;
        // A mistake in a query is its row's, and no reason to stop the run.
        throw error instanceof Stop ? new Error(error.message) : error;
      }
    });
    this.#last = answer.catch(() => {});
    return answer;
  };

  /** Does the work, and waits for the queries that it left running. One that ended the transaction fails it, even if caught. */
  async during<T>(work: () => T | Promise<T>): Promise<T> {
    const result = await (async () => work())().finally(() => {
      this.#isOver = true;
      return this.#last;
    });
    if (this.#lost) throw this.#lost;
    return result;
  }
}
