import { setTimeout as sleep } from 'node:timers/promises';
import { milliseconds } from '../../config/duration.js';
import type { WebhookSettings } from '../../config/schemas/webhook.js';
import { LadingError } from '../../core/errors.js';
import { describeNetworkError, http, retryAfterMs, wasNeverSent } from '../../core/http.js';
import { isLoopback, keepSecret, redact } from '../../core/secrets.js';
import { quoted } from '../../core/wording.js';
import { UnknownOutcomeError } from '../method.js';

/** How often, and how many milliseconds at most, a receiver may ask for a message to wait. */
const [MAX_WAITS, MAX_WAIT] = [5, 60_000];

export class Webhook {
  readonly #url: URL;

  /** Throws a `Stop` for settings that cannot work. */
  constructor(readonly settings: WebhookSettings) {
    const url = URL.canParse(settings.url) ? new URL(settings.url) : undefined;
    if (url?.protocol !== 'https:' && !(url?.protocol === 'http:' && isLoopback(url.hostname)))
      throw new LadingError(
        'The "url" of a webhook must start with https://, unless it is on this machine. Correct it in lading.yaml',
      );
    if (url.username || url.password)
      throw new LadingError('The "url" of a webhook cannot hold a password. Give it an Authorization under "headers"');
    // A webhook's URL is often its only password.
    const values = Object.values(settings.headers ?? {}).flatMap((value) => [value, ...value.split(' ').slice(1)]);
    const parts = url.pathname.split('/').filter(({ length }) => length >= 16);
    for (const secret of [url.href, url.pathname, ...parts, ...url.searchParams.values(), ...values])
      keepSecret(secret);
    try {
      new Headers(settings.headers);
    } catch {
      throw new LadingError(
        'The "headers" of a webhook must be plain names and values, each on one line. Correct them in lading.yaml',
      );
    }
    this.#url = url;
  }

  async post(json: string, key: string, signal: AbortSignal | undefined): Promise<{ status: number }> {
    for (let waits = 0; ; waits++) {
      const { status, headers, excerpt } = await this.#send(json, key);
      if (status >= 200 && status < 300) return { status };
      const asked = retryAfterMs(headers);
      const wait = asked ?? 2 ** waits * 1000;
      if ((status === 429 || (status === 503 && asked !== undefined)) && waits < MAX_WAITS && wait <= MAX_WAIT) {
        await sleep(wait, undefined, { signal });
        continue;
      }
      const answer = `The webhook answered ${status}${excerpt && `: ${quoted(excerpt)}`}`;
      // A gateway gives these when it has passed the request on and heard nothing back.
      if (status === 502 || status === 504) throw new UnknownOutcomeError(answer);
      throw new Error(status < 400 ? `${answer}. A message is not redirected, so correct its "url"` : answer);
    }
  }

  async #send(body: string, key: string): Promise<{ status: number; headers: Headers; excerpt: string }> {
    const { headers = {}, timeout = '60s' } = this.settings;
    // Two spellings of one name would be sent as a list of both values.
    const own = Object.fromEntries(new Headers(headers));
    let response: Response;
    try {
      response = await http.post(this.#url, {
        body,
        headers: { 'content-type': 'application/json', 'idempotency-key': key, ...own },
        timeout: false,
        signal: AbortSignal.timeout(milliseconds(timeout)),
        retry: 0,
        redirect: 'manual',
        throwHttpErrors: false,
      });
    } catch (error) {
      if (!wasNeverSent(error))
        throw new UnknownOutcomeError(`The webhook gave no answer: ${describeNetworkError(error)}`);
      throw new LadingError(
        `Cannot reach the webhook at ${this.#url.host}: ${describeNetworkError(error)}. Check its "url" in lading.yaml`,
      );
    }
    const reader = response.body?.getReader();
    const start = await reader?.read().catch(() => undefined);
    await reader?.cancel().catch(() => {});
    const excerpt = redact(new TextDecoder().decode(start?.value)).trim();
    return { status: response.status, headers: response.headers, excerpt };
  }
}
