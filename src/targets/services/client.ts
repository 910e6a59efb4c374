// Every request to a service: paced, signed, waited out when throttled, and repeated only where that is safe.

import { LadingError } from '../../core/errors.js';
import { describeNetworkError, http, isTlsError, retryAfterMs, wasNeverSent } from '../../core/http.js';
import { redact } from '../../core/secrets.js';
import { clock } from './clock.js';
import { parseJson } from './values.js';

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** A path goes to the host that signing in gave. */
  url: string;
  body?: string | Buffer;
  /** Default: JSON. */
  type?: string;
  /** `repeatable` if sending it twice does no harm. Absent for a request that changes nothing. */
  writes?: 'repeatable' | 'once';
  /** It asks for a token, so it carries none. */
  isSignIn?: boolean;
  /** The answer is a file, and not JSON. */
  expectsFile?: boolean;
}

export interface Reply<Body = unknown> {
  status: number;
  headers: Headers;
  text: string;
  /** Absent if the text is not JSON. */
  body: Body;
  /** An earlier try got no clear answer, and may have done the work already. */
  mayBeDuplicate: boolean;
}

/**
 * Why a request did not succeed.
 * - `throttled`, `expired`, `quota`, `tooLarge`, `missing`, `refused` and `unreachable`: the service did nothing.
 * - `unsure`: it may have done all of it, or some.
 */
export interface CallFailure {
  kind: 'throttled' | 'expired' | 'quota' | 'tooLarge' | 'missing' | 'refused' | 'unreachable' | 'unknownOutcome';
  /** In the service's words. */
  reason: string;
  serviceCode?: string;
  /** Milliseconds. */
  waitMs?: number;
  advice?: string;
  /** In place of what its kind implies. */
  retryable?: boolean;
}

/** Absent for the kinds that the file's own values can cause. */
const RETRYABLE: Partial<Record<CallFailure['kind'], boolean>> = {
  throttled: true,
  quota: true,
  unreachable: true,
  unsure: true,
  expired: false,
  missing: false,
};

export class ServiceError extends LadingError {
  constructor(
    message: string,
    readonly failure: CallFailure,
    /** What was sent may have been saved. */
    public unsure = false,
  ) {
    const retryable = failure.retryable ?? RETRYABLE[failure.kind];
    super([{ message: redact(message), ...(retryable !== undefined && { retryable }) }]);
  }
}

export const isCallFailure = (error: unknown, ...kinds: CallFailure['kind'][]): error is ServiceError =>
  error instanceof ServiceError && kinds.includes(error.failure.kind);

export interface SignIn {
  /** Of every request. */
  headers: Record<string, string>;
  /** Where it is only known once signed in. */
  host?: string;
}

/** What the clients of one connection can share. */
export interface Session {
  signIn?: SignIn;
  /** When the latest calls were answered. The service counted each no later than that. */
  recentCalls: number[];
}

export interface Protocol {
  name: string;
  /** Milliseconds to wait for an answer. */
  timeout: number;
  /** The most calls in a stretch of milliseconds. */
  rate?: { calls: number; per: number };
  /** It is asked again once its token has expired. */
  signIn(): Promise<SignIn>;
  failureOf(reply: Reply, request: Request): CallFailure | undefined;
}

/** For each kind of trouble that may pass: how often a request is sent again, and the first wait, which then doubles. */
const PATIENCE: Partial<Record<CallFailure['kind'], { tries: number; wait: number }>> = {
  throttled: { tries: 30, wait: 1000 },
  unsure: { tries: 5, wait: 500 },
  unreachable: { tries: 2, wait: 250 },
  expired: { tries: 2, wait: 0 },
};
const LONGEST_BACKOFF = 30_000;
/** A service that asks for a longer wait has, in effect, no calls left. */
const LONGEST_WAIT = 15 * 60_000;
/** An upload is given a millisecond more for this many bytes. */
const SLOWEST_UPLOAD = 100;

const WORDING: Record<CallFailure['kind'], [cause: string, remedy: string]> = {
  throttled: ['kept asking for fewer calls', 'Try again when it is less busy'],
  expired: ['does not accept its own token', 'Check the connection in lading.yaml'],
  quota: ['has no calls left in its quota', 'Wait until the quota is renewed'],
  tooLarge: ['found the request too large', 'Send shorter values'],
  missing: ['does not know what was asked for', 'Check "url" in lading.yaml'],
  refused: ['refused the request', 'Check the template, and the rights of the connection'],
  unreachable: ['cannot be reached', 'Check the network, and the connection in lading.yaml'],
  unknownOutcome: ['gave no clear answer', 'Try again later'],
};

/** What any service means by an HTTP status. */
export function failureFromStatus({ status, headers }: Reply, said: string | undefined): CallFailure | undefined {
  if (status < 300) return undefined;
  const reason = said ? `${said} (HTTP ${status})` : `HTTP ${status}`;
  const wait = retryAfterMs(headers, clock.now()) || undefined;
  if (status === 429) return { kind: 'throttled', reason, waitMs: wait };
  if (status >= 500 || status === 408) return { kind: 'unknownOutcome', reason, waitMs: wait };
  if (status === 401 || status === 403) return { kind: 'refused', reason, retryable: false };
  return { kind: status === 404 ? 'missing' : status === 413 ? 'tooLarge' : 'refused', reason };
}

function jsonIn(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

export class Client {
  /** Requests sent so far, whatever became of them. */
  calls = 0;
  readonly #interruption = new AbortController();

  constructor(
    readonly protocol: Protocol,
    readonly session: Session,
  ) {}

  get name(): string {
    return this.protocol.name;
  }

  async send<Body>(request: Request): Promise<Reply<Body>> {
    const tries = new Map<CallFailure['kind'], number>();
    let mayBeDuplicate = false;
    try {
      for (;;) {
        const answer = await this.#attempt(request);
        if (!('kind' in answer)) return { ...answer, mayBeDuplicate } as Reply<Body>;
        const { kind, waitMs: wait } = answer;
        if (kind === 'expired') this.session.signIn = undefined;
        if (kind === 'unknownOutcome' && request.writes) mayBeDuplicate = true;
        const patience = mayBeDuplicate && request.writes === 'once' ? undefined : PATIENCE[kind];
        const tried = tries.get(kind) ?? 0;
        if (!patience || tried >= patience.tries) throw this.error(answer);
        if (wait && wait > LONGEST_WAIT) throw this.error({ ...answer, kind: 'quota' });
        tries.set(kind, tried + 1);
        await this.wait(wait ?? Math.min(patience.wait * 2 ** tried, LONGEST_BACKOFF));
      }
    } catch (error) {
      if (error instanceof ServiceError) error.unsure = mayBeDuplicate;
      throw error;
    }
  }

  error(failure: CallFailure): ServiceError {
    const [cause, remedy] = WORDING[failure.kind];
    const reason = redact(failure.reason).replace(/\.$/, '').slice(0, 500);
    return new ServiceError(`${this.name} ${cause}: ${reason}. ${failure.advice ?? remedy}`, failure);
  }

  async wait(ms: number): Promise<void> {
    await clock.sleep(ms, this.#interruption.signal).catch(() => {});
    this.#heedInterruption();
  }

  /** Ends any wait or read. A write that is under way is heard out, or nobody would know what it did. */
  interrupt(): void {
    this.#interruption.abort();
  }

  #heedInterruption(): void {
    if (this.#interruption.signal.aborted)
      throw new ServiceError('The run was interrupted', { kind: 'refused', reason: 'interrupted', retryable: true });
  }

  async #attempt(request: Request): Promise<Omit<Reply, 'repeated'> | CallFailure> {
    const { method, url, body, type = 'application/json', isSignIn, writes, expectsFile } = request;
    const { rate, timeout } = this.protocol;
    if (!isSignIn) this.session.signIn ??= await this.protocol.signIn();
    const { recentCalls: recent, signIn } = this.session;
    if (rate && recent.length >= rate.calls) {
      const due = (recent.shift() ?? 0) + rate.per - clock.now();
      if (due > 0) await this.wait(due);
    }
    this.#heedInterruption();

    const controller = new AbortController();
    const abort = () => controller.abort(new DOMException('No answer', 'TimeoutError'));
    // The timer covers the answer's body too, which the HTTP client's own does not.
    const timer = setTimeout(abort, timeout + (body?.length ?? 0) / SLOWEST_UPLOAD);
    if (!writes) this.#interruption.signal.addEventListener('abort', abort);
    this.calls++;
    let reply: Reply;
    try {
      const response = await http(url[0] === '/' ? signIn?.host + url : url, {
        method,
        body,
        headers: { ...(isSignIn ? {} : signIn?.headers), ...(body !== undefined && { 'content-type': type }) },
        signal: controller.signal,
        timeout: false,
        retry: 0,
        throwHttpErrors: false,
        // A redirect would carry the token, or the records, to a place that nobody named.
        redirect: 'manual',
      });
      const [{ status, headers }, text] = [response, await response.text()];
      reply = { status, headers, text, body: jsonIn(text), mayBeDuplicate: false };
    } catch (error) {
      return {
        kind: wasNeverSent(error) ? 'unreachable' : 'unknownOutcome',
        reason: describeNetworkError(error),
        retryable: !isTlsError(error),
      };
    } finally {
      clearTimeout(timer);
      this.#interruption.signal.removeEventListener('abort', abort);
      if (rate) recent.push(clock.now());
    }
    const failure = this.protocol.failureOf(reply, request);
    if (failure || expectsFile || (typeof reply.body === 'object' && reply.body !== null)) return failure ?? reply;
    return { kind: 'unknownOutcome', reason: 'its answer is not JSON' };
  }
}
