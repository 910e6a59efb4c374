import { errorFields, type Log } from './log.js';

/** Work that is done again and again. A fault is logged when it first shows, and the rounds go on. */
export class PollingLoop {
  #wake = () => {};
  #isWanted = false;

  constructor(
    readonly log: Log,
    /** What the log says when a round fails. */
    readonly complaint: string,
  ) {}

  /** Starts the next round without the pause. */
  readonly wake = (): void => {
    this.#isWanted = true;
    this.#wake();
  };

  /** Goes on until `signal`, or until a round gives no milliseconds to pause for. */
  async run(signal: AbortSignal, round: () => Promise<number | undefined>): Promise<void> {
    let last: string | undefined;
    signal.addEventListener('abort', this.wake);
    while (!signal.aborted) {
      this.#isWanted = false;
      let pause: number | undefined = 2000;
      try {
        pause = await round();
        last = undefined;
      } catch (error) {
        const fault = errorFields(error);
        if (fault.error !== last) this.log.error(fault, this.complaint);
        last = fault.error;
      }
      if (pause === undefined) break;
      if (this.#isWanted) continue;
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        timer = setTimeout(resolve, pause);
      });
      clearTimeout(timer);
    }
    signal.removeEventListener('abort', this.wake);
  }
}
