import { LadingError, messageOf } from '../../core/errors.js';
import type { Query } from '../../targets/row-writer.js';
import { TransactionLost } from '../../targets/sql/session.js';
import { unlessStalled } from './stalls.js';
import type { Context, Values } from './types.js';

/** Knows whether anything has asked for its outcome. `await` calls the `then` of a subclass. */
class Answer<T> extends Promise<T> {
  isHeard = false;

  // biome-ignore lint/suspicious/noThenProperty: it is a promise.
  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.isHeard = true;
    return super.then(onValue, onError);
  }
}

/** A plugin's queries during one row. They run one after another, and none can stray into the next row's transaction. */
export class Queries {
  hasWritten = false;
  #last: Promise<unknown> = Promise.resolve();
  #isOver = false;
  #lost: TransactionLost | undefined;
  readonly #failures: { answer: Answer<Values[]>; error: unknown; isLate: boolean }[] = [];

  constructor(readonly run: Query) {}

  readonly query: Context['query'] = (sql, parameters) => {
    if (this.#isOver)
      return Promise.reject(new Error('The row has ended, and its transaction with it. Await each query'));
    const outcome = this.#last.then(async () => {
      if (this.#lost) throw this.#lost;
      try {
        const { rows, writes } = await this.run(sql, parameters);
        this.hasWritten ||= writes;
        return rows;
      } catch (error) {
        if (error instanceof TransactionLost) this.#lost = error;
        // A mistake in a query is its row's, and no reason to stop the run.
        throw error instanceof LadingError ? new Error(error.message) : error;
      }
    });
    const answer = new Answer<Values[]>((resolve) => resolve(outcome));
    this.#last = answer.catch((error: unknown) => this.#failures.push({ answer, error, isLate: this.#isOver }));
    answer.isHeard = false;
    return answer;
  };

  /**
   * Does the work, and waits for the queries that it left running. A failed query that it did not await fails it, and so
   * does one that ended the transaction, even if caught.
   */
  async during<T>(work: () => T | Promise<T>): Promise<T> {
    const result = await unlessStalled(work).finally(() => {
      this.#isOver = true;
      return this.#last;
    });
    if (this.#lost) throw this.#lost;
    const missed = this.#failures.find(({ answer, isLate }) => isLate || !answer.isHeard);
    if (missed) throw new Error(`A query that was not awaited failed: ${messageOf(missed.error)}`);
    return result;
  }
}
