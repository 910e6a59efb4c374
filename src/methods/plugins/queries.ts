import { LadingError, messageOf } from '../../core/errors.js';
import { TransactionLost } from '../../targets/sql/session.js';
import type { Query } from '../../targets/statements.js';
import { unlessStalled } from './stalls.js';
import type { Context, Values } from './types.js';

/** A promise that records whether it was awaited. `await` calls the `then` of a subclass. */
class QueryPromise<T> extends Promise<T> {
  isAwaited = false;

  // biome-ignore lint/suspicious/noThenProperty: it is a promise.
  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.isAwaited = true;
    return super.then(onValue, onError);
  }
}

/** A plugin's queries during one row. They run one after another, and none can run in the next row's transaction. */
export class Queries {
  hasWritten = false;
  #last: Promise<unknown> = Promise.resolve();
  #isOver = false;
  #lost: TransactionLost | undefined;
  readonly #failures: { promise: QueryPromise<Values[]>; error: unknown; isLate: boolean }[] = [];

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
        // A mistake in a query fails its row, and does not stop the run.
        throw error instanceof LadingError ? new Error(error.message) : error;
      }
    });
    const promise = new QueryPromise<Values[]>((resolve) => resolve(outcome));
    this.#last = promise.catch((error: unknown) => this.#failures.push({ promise, error, isLate: this.#isOver }));
    promise.isAwaited = false;
    return promise;
  };

  /**
   * Does the work, and waits for the queries that it left running. The work fails if a query that it did not await failed,
   * or if a query ended the transaction, even when its error was caught.
   */
  async during<T>(work: () => T | Promise<T>): Promise<T> {
    const result = await unlessStalled(work).finally(() => {
      this.#isOver = true;
      return this.#last;
    });
    if (this.#lost) throw this.#lost;
    const missed = this.#failures.find(({ promise, isLate }) => isLate || !promise.isAwaited);
    if (missed) throw new Error(`A query that was not awaited failed: ${messageOf(missed.error)}`);
    return result;
  }
}
