import { ConfigurationError, type LadingError, systemCodeOf, TransientError } from '../../core/errors.js';
import {
  extractCredentials,
  failureFromError,
  failureFromStatus,
  type HttpFailure,
  http,
  isTransient,
  withRetries,
} from '../../core/http.js';
import { counted } from '../../core/wording.js';

const MAX_ATTEMPTS = 4;
const RETRIES = { isIdempotent: true, limit: MAX_ATTEMPTS - 1, maxWaitMs: 120_000 };

/** The server was reached, but did not answer in time. */
export class GeocoderTimeout extends Error {}

interface GeocodingRequest {
  query?: Record<string, string>;
  form?: FormData;
  timeoutMs: number;
  beforeAttempt?: () => Promise<void>;
  /** The caller can send fewer addresses, so a timeout throws `GeocoderTimeout` and is not retried. */
  canSplit?: boolean;
  signal?: AbortSignal;
}

type Attempt = { body: Buffer; failure?: undefined } | { failure: HttpFailure; status?: number; isTimeout: boolean };

/** Sends requests to a geocoder. Messages name only its host and never quote a response, as both may hold an API key. */
export class GeocodingServer {
  readonly #url: URL;
  readonly #headers: Record<string, string>;

  constructor(address: URL) {
    ({ url: this.#url, headers: this.#headers } = extractCredentials(address));
  }

  async request(request: GeocodingRequest): Promise<Buffer> {
    const result = await withRetries(
      async () => {
        await request.beforeAttempt?.();
        const attempt = await this.#attempt(request);
        if (attempt.failure && attempt.isTimeout && request.canSplit) throw new GeocoderTimeout();
        return attempt;
      },
      { ...RETRIES, signal: request.signal },
    );
    if (result.failure) throw this.#errorOf(result.failure, result.status);
    return result.body;
  }

  /** For a response that must not be read as "no match". */
  invalidResponse(description: string, body: string): LadingError {
    const what = /^\s*</.test(body) ? 'a web page, not results' : description;
    // The error is transient, because a busy server sends a maintenance page or half a response with the status 200.
    return new TransientError(
      'geocoder_failed',
      this.#message(`answered with ${what}. Check geocode.url and geocode.provider, or import again later`),
    );
  }

  async #attempt({ query = {}, form, timeoutMs, signal }: GeocodingRequest): Promise<Attempt> {
    const url = new URL(this.#url);
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
    const deadline = AbortSignal.timeout(timeoutMs);
    try {
      const response = await http(url, {
        method: form ? 'post' : 'get',
        body: form,
        headers: this.#headers,
        signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
      });
      const body = Buffer.from(await response.arrayBuffer());
      const { status } = response;
      if (status === 200) return { body };
      const failure = failureFromStatus(response) ?? { kind: 'refused', reason: `HTTP ${status}` };
      return { failure, status, isTimeout: status === 504 };
    } catch (error) {
      signal?.throwIfAborted();
      const isTimeout = deadline.aborted || /^UND_ERR_(?:HEADERS|BODY)_TIMEOUT/.test(systemCodeOf(Object(error).cause));
      return { failure: failureFromError(error), isTimeout };
    }
  }

  #errorOf(failure: HttpFailure, status: number | undefined): LadingError {
    const { reason, waitMs = 0 } = failure;
    if (isTransient(failure)) {
      const cause =
        waitMs > RETRIES.maxWaitMs
          ? `asks for a pause of ${counted(Math.ceil(waitMs / 60_000), 'minute')}. Import again then`
          : `failed ${MAX_ATTEMPTS} times: ${reason}. Check geocode.url, or import again later`;
      return new TransientError('geocoder_failed', this.#message(cause));
    }
    const errorOf = (cause: string) => new ConfigurationError('geocoder_failed', this.#message(cause));
    if (status === undefined) return errorOf(`cannot be reached: ${reason}. Check geocode.url`);
    if (status >= 300 && status < 400)
      return errorOf(`redirects elsewhere (${reason}). Give its final address as geocode.url`);
    const subject =
      status === 401 || status === 403 ? 'that you may use it, and any key in geocode.url' : 'the geocode settings';
    return errorOf(`refused the request (${reason}). Check ${subject}`);
  }

  #message(cause: string): string {
    return `The geocoder at ${this.#url.host} ${cause}. The addresses found so far are kept`;
  }
}
