import { unescape as unescapeUrl } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigurationError, LadingError, systemCodeOf, TransientError } from '../../core/errors.js';
import { describeNetworkError, http, isTlsError, isTransientStatus, retryAfterMs } from '../../core/http.js';
import { counted } from '../../core/wording.js';

const TRIES = 4;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 120_000;
const KEPT = 'The addresses found so far are kept';

/** The server was reached, but ran out of time. */
export class GeocoderTimeout extends LadingError {}

interface Question {
  query?: Record<string, string>;
  form?: FormData;
  timeoutMs: number;
  /** Awaited before each try. */
  beforeAttempt?: () => Promise<void>;
  /** The caller will ask for less, so a timeout is not tried again. */
  canSplit?: boolean;
  signal?: AbortSignal;
}

interface Failure {
  cause: string;
  slow: boolean;
  waitMs?: number;
}

/** A geocoder's address. Messages name only its host, and repeat nothing that it says: both may hold a key. */
export class GeocodingServer {
  readonly #url: URL;
  readonly #headers: Record<string, string> = {};

  constructor(url: URL) {
    this.#url = new URL(url);
    if (url.username || url.password) {
      // fetch refuses a URL with a password in it.
      this.#headers.authorization = `Basic ${Buffer.from(unescapeUrl(`${url.username}:${url.password}`)).toString('base64')}`;
      this.#url.username = '';
      this.#url.password = '';
    }
  }

  /** The client's own retries are not used: they would skip the rate limit, and miss a reply that breaks off. */
  async request(question: Question): Promise<Buffer> {
    for (let tries = 1; ; tries++) {
      await question.beforeAttempt?.();
      const reply = await this.#try(question);
      if (Buffer.isBuffer(reply)) return reply;
      const { cause, slow, waitMs = FIRST_WAIT_MS * 2 ** (tries - 1) } = reply;
      if (slow && question.canSplit) throw new GeocoderTimeout(cause);
      if (waitMs > LONGEST_WAIT_MS)
        throw this.#outage(`asks for a pause of ${counted(Math.ceil(waitMs / 60_000), 'minute')}. Import again then`);
      if (tries === TRIES)
        throw this.#outage(`failed ${TRIES} times: ${cause}. Check geocode.url, or import again later`);
      await sleep(waitMs, undefined, { signal: question.signal });
    }
  }

  /** For a reply that must not be read as "no match". */
  invalidResponse(cause: string, body: string): LadingError {
    const what = /^\s*</.test(body) ? 'a web page, not results' : cause;
    // A busy server sends a maintenance page or half a reply with the status 200.
    return this.#outage(`answered with ${what}. Check geocode.url and geocode.provider, or import again later`);
  }

  async #try({ query = {}, form, timeoutMs, signal }: Question): Promise<Buffer | Failure> {
    const url = new URL(this.#url);
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
    const deadline = AbortSignal.timeout(timeoutMs);
    let response: Response;
    let body: Buffer;
    try {
      response = await http(url, {
        method: form ? 'post' : 'get',
        body: form,
        headers: this.#headers,
        retry: 0,
        timeout: false,
        throwHttpErrors: false,
        // Addresses go only to the server that the user chose.
        redirect: 'manual',
        signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
      });
      body = Buffer.from(await response.arrayBuffer());
    } catch (error) {
      signal?.throwIfAborted();
      if (isTlsError(error))
        throw this.#refusal(`cannot be reached: ${describeNetworkError(error)}. Check geocode.url`);
      const slow = deadline.aborted || /^UND_ERR_(?:HEADERS|BODY)_TIMEOUT/.test(systemCodeOf(Object(error).cause));
      return { cause: slow ? 'no answer came in time' : describeNetworkError(error), slow };
    }
    const { status } = response;
    if (status === 200) return body;
    if (isTransientStatus(status))
      return { cause: `HTTP ${status}`, slow: status === 504, waitMs: retryAfterMs(response.headers) };
    if (status >= 300 && status < 400)
      throw this.#refusal(`redirects elsewhere (HTTP ${status}). Give its final address as geocode.url`);
    const remedy =
      status === 401 || status === 403 ? 'that you may use it, and any key in geocode.url' : 'the geocode settings';
    throw this.#refusal(`refused the request (HTTP ${status}). Check ${remedy}`);
  }

  #outage = (what: string) => new TransientError(this.#message(what));
  #refusal = (what: string) => new ConfigurationError(this.#message(what));
  #message = (what: string) => `The geocoder at ${this.#url.host} ${what}. ${KEPT}`;
}
