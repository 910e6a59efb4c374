import { LadingError } from '../../core/errors.js';

export interface LeaseTiming {
  /** Milliseconds between renewals. */
  interval: number;
  /** The holder stops this long after its last renewal. It must be well before others may take over. */
  timeout: number;
}

/** Extends a lease in the history's database. Gives false if another process holds it by now. */
type Renewal = () => Promise<boolean>;

/** The exclusive right to work on a job or a watch. It lasts only while this process keeps renewing it. */
export class Lease {
  readonly #lost = new AbortController();
  /** Aborts when the lease is lost. */
  readonly signal: AbortSignal = this.#lost.signal;
  readonly #timer: NodeJS.Timeout;
  #isRenewing = false;

  constructor(
    private readonly renewal: Renewal,
    private readonly timing: LeaseTiming,
    private renewedAt = Date.now(),
  ) {
    this.#timer = setInterval(() => this.#heartbeat(), timing.interval).unref();
  }

  /** Throws if the lease is lost. Pass a `renewal` to write something in the same statement. */
  async renew(renewal = this.renewal): Promise<void> {
    const started = Date.now();
    if (await renewal()) this.renewedAt = started;
    else this.#lose();
    this.signal.throwIfAborted();
  }

  /** Gives up the lease if it is overdue for renewal, since another process may be about to take it. */
  checkTimeout(): void {
    if (Date.now() - this.renewedAt > this.timing.timeout) this.#lose();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  async #heartbeat(): Promise<void> {
    if (this.#isRenewing) return this.checkTimeout();
    this.#isRenewing = true;
    await this.renew().catch(() => this.checkTimeout());
    this.#isRenewing = false;
  }

  #lose(): void {
    const message = 'This process could not reach the history for too long, so it stopped its work. Try again';
    this.#lost.abort(new LadingError('lease_lost', message));
  }
}
