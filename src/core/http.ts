// The HTTP client and its retry policy. Import this module lazily: most runs never need it.
import { AsyncLocalStorage } from 'node:async_hooks';
import { lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import { unescape as decodeUrl } from 'node:querystring';
import { setTimeout } from 'node:timers/promises';
import ky from 'ky';
import type { Dispatcher } from 'undici';
import type { IssueCode } from './codes/index.js';
import { LadingError, messageOf, systemCodeOf } from './errors.js';
import { isAllowedHost, isPrivateAddress } from './private-addresses.js';

/** Matches only errors of the handshake. Other TLS errors can occur after a request was sent. */
const TLS_HANDSHAKE_ERROR =
  /CERT|SIGNATURE|^ERR_(?:SSL|TLS)_.*(?:HANDSHAKE|VERSION|PROTOCOL|PACKET_LENGTH|UNKNOWN_CA|UNRECOGNIZED_NAME)/;
const NO_CONNECTION = /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(?:HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$/;

const guard = new AsyncLocalStorage<Dispatcher>();

const privateAddressError = (host: string) =>
  new LadingError(
    'host_not_allowed',
    `${host} is a private address, and the URL came from a request or a record. To fetch from it, list it under "allowHosts" in lading.yaml`,
  );

/** Checks the very addresses that the connection uses, so that DNS cannot change its answer after the check. */
const publicLookup: LookupFunction = (host, options, done) =>
  lookup(host, options, (error, found, family) => {
    if (error) return done(error, found, family);
    const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address);
    done(addresses.some(isPrivateAddress) ? privateAddressError(host) : null, found, family);
  });

/** While `work` runs, `http` connects to no private address outside `allowHosts`, even after a redirect. */
export async function guarded<T>(allowHosts: readonly string[] = [], work: () => Promise<T>): Promise<T> {
  const { Agent, buildConnector } = await import('undici');
  const [anywhere, publicOnly] = [buildConnector({}), buildConnector({ lookup: publicLookup })];
  const agent = new Agent({
    connect(options, done) {
      const { protocol, host, hostname } = options;
      if (isAllowedHost(allowHosts, new URL(`${protocol}//${host}`))) return anywhere(options, done);
      if (isIP(hostname) && isPrivateAddress(hostname)) return done(privateAddressError(hostname), null);
      publicOnly(options, done);
    },
  });
  return guard.run(agent, work).finally(() => agent.destroy());
}

/** Sends a request once, and returns the response whatever its status. Use `withRetries` to send it again. */
export const http = ky.create({
  headers: { 'user-agent': 'Lading (data importer)' },
  // Callers pass a signal instead, because ky's timeout does not cover the response's body.
  timeout: false,
  // ky's own retries would bypass rate limits and token renewal, and miss an error in the response's body.
  retry: 0,
  throwHttpErrors: false,
  // A redirect would carry credentials or data to a server that the user did not choose.
  redirect: 'manual',
  fetch(request, init) {
    const dispatcher = guard.getStore();
    if (!dispatcher) return fetch(request, init);
    return fetch(request, { ...init, dispatcher } as unknown as RequestInit).catch((error: unknown) => {
      throw error instanceof Error && error.cause instanceof LadingError ? error.cause : error;
    });
  },
});

/** Moves a URL's user and password into a header, because fetch refuses a URL that has them. */
export function extractCredentials(address: URL): { url: URL; headers: Record<string, string> } {
  const url = new URL(address);
  if (!url.username && !url.password) return { url, headers: {} };
  const credentials = Buffer.from(decodeUrl(`${url.username}:${url.password}`)).toString('base64');
  [url.username, url.password] = ['', ''];
  return { url, headers: { authorization: `Basic ${credentials}` } };
}

/** The failures that a retry may get past, each with the wait before its first retry. Each further wait is twice as long. */
const FIRST_WAIT_MS = { throttled: 1000, unknownOutcome: 500, unreachable: 250, expired: 0 };
const MAX_BACKOFF_MS = 30_000;

type TransientKind = keyof typeof FIRST_WAIT_MS;

/** Why a request did not succeed. After `unknownOutcome` the server may have acted on it. After any other kind it has not. */
export interface HttpFailure {
  kind: TransientKind | 'quota' | 'tooLarge' | 'notFound' | 'refused';
  reason: string;
  /** Set where the cause is more specific than the kind. */
  code?: IssueCode;
  /** The wait that the server asked for. */
  waitMs?: number;
  /** Overrides what the kind implies. */
  retryable?: boolean;
}

export const isTransient = ({ kind, retryable }: HttpFailure) => retryable ?? kind in FIRST_WAIT_MS;

export function failureFromStatus(
  { status, headers }: Pick<Response, 'status' | 'headers'>,
  now?: number,
): HttpFailure | undefined {
  if (status < 300) return undefined;
  const reason = `HTTP ${status}`;
  const waitMs = retryAfterMs(headers, now);
  if (status === 429) return { kind: 'throttled', reason, waitMs };
  if (status >= 500 || status === 408) return { kind: 'unknownOutcome', reason, waitMs };
  if (status === 401) return { kind: 'refused', reason, code: 'authentication_failed', retryable: false };
  if (status === 403) return { kind: 'refused', reason, code: 'permission_denied', retryable: false };
  return { kind: status === 404 ? 'notFound' : status === 413 ? 'tooLarge' : 'refused', reason };
}

export const isTimeout = (error: unknown) => error instanceof Error && error.name === 'TimeoutError';

/** For a request that got no response. The reason never includes the URL, which may hold a secret. */
export function failureFromError(error: unknown): HttpFailure & { code: IssueCode } {
  const cause = (error instanceof Error && error.cause) || error;
  const reason = isTimeout(error) ? 'no answer came in time' : messageOf(cause).replace(/\bhttps?:\/\/\S+/g, 'the URL');
  const systemCode = systemCodeOf(cause);
  if (TLS_HANDSHAKE_ERROR.test(systemCode))
    return { kind: 'unreachable', reason, code: 'tls_failed', retryable: false };
  if (NO_CONNECTION.test(systemCode)) return { kind: 'unreachable', reason, code: 'connection_failed' };
  return { kind: 'unknownOutcome', reason, code: 'connection_lost' };
}

/** The wait that Retry-After asks for. The header holds seconds or a date. */
export function retryAfterMs(headers: Headers, now = Date.now()): number | undefined {
  const header = headers.get('retry-after') ?? '';
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}

export interface RetryOptions {
  /** Whether it is harmless if the server acts on the request twice. */
  isIdempotent: boolean;
  /** The most retries in all, or for each kind of failure. */
  limit: number | Partial<Record<HttpFailure['kind'], number>>;
  /** If the server asks for a longer wait, there is no retry. */
  maxWaitMs: number;
  signal?: AbortSignal;
  /** Replaces the timer. */
  sleep?(ms: number): Promise<void>;
}

/**
 * Calls `attempt` until it has no failure or no retry is allowed, and returns its last result. A request that is not
 * idempotent is never sent again after an unknown outcome.
 */
export async function withRetries<Result extends { failure?: HttpFailure }>(
  attempt: () => Promise<Result>,
  { isIdempotent, limit, maxWaitMs, signal, sleep = (ms) => setTimeout(ms, undefined, { signal }) }: RetryOptions,
): Promise<Result> {
  const retried: HttpFailure['kind'][] = [];
  for (;;) {
    const result = await attempt();
    if (!result.failure || result.failure.retryable === false) return result;
    const { kind, waitMs } = result.failure;
    if (!(kind in FIRST_WAIT_MS) || (kind === 'unknownOutcome' && !isIdempotent)) return result;
    const retriesOfKind = retried.filter((each) => each === kind).length;
    const hasRetryLeft = typeof limit === 'number' ? retried.length < limit : retriesOfKind < (limit[kind] ?? 0);
    if (!hasRetryLeft || (waitMs ?? 0) > maxWaitMs) return result;
    retried.push(kind);
    await sleep(waitMs ?? Math.min(FIRST_WAIT_MS[kind as TransientKind] * 2 ** retriesOfKind, MAX_BACKOFF_MS));
  }
}
