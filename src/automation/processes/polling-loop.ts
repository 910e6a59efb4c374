import { errorFields, type Log } from './log.js';

/** Repeats a piece of work. An error is logged once, when it first occurs, and does not end the loop. */
export class PollingLoop {
  #endPause = () => {};
  #isWoken = false;

  constructor(
    readonly log: Log,
    /** The log's message when a poll fails. */
    readonly errorMessage: string,
  ) {}

  /** Starts the next poll without the pause. */
  readonly wake = (): void => {
    this.#isWoken = true;
    this.#endPause();
  };

  /** `poll` gives the milliseconds to pause for. The loop ends at `signal`, or when `poll` gives nothing. */
  async run(signal: AbortSignal, poll: () => Promise<number | undefined>): Promise<void> {
    let lastError: string | undefined;
    signal.addEventListener('abort', this.wake);
    while (!signal.aborted) {
      this.#isWoken = false;
      let pause: number | undefined = 2000;
      try {
        pause = await poll();
        lastError = undefined;
      } catch (error) {
        const fields = errorFields(error);
        if (fields.error !== lastError) this.log.error(fields, this.errorMessage);
        lastError = fields.error;
      }
      if (pause === undefined) break;
      if (this.#isWoken) continue;
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#endPause = resolve;
        timer = setTimeout(resolve, pause);
      });
      clearTimeout(timer);
    }
    signal.removeEventListener('abort', this.wake);
  }
}
