// The one HTTP client. Import it on first use: most runs never need it.
import { AsyncLocalStorage } from 'node:async_hooks';
import { lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import ky, { TimeoutError } from 'ky';
import type { Dispatcher } from 'undici';
import { LadingError, messageOf, systemCodeOf } from './errors.js';
import { isAllowedHost, isPrivateAddress } from './private-addresses.js';

/** Of the faults of TLS, only those of a handshake are here. The others can come after a request has left. */
const TLS_REFUSAL =
  /CERT|SIGNATURE|^ERR_(?:SSL|TLS)_.*(?:HANDSHAKE|VERSION|PROTOCOL|PACKET_LENGTH|UNKNOWN_CA|UNRECOGNIZED_NAME)/;
const NO_CONNECTION = /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(?:HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$/;

const guard = new AsyncLocalStorage<Dispatcher>();

const refusal = (host: string) =>
  new LadingError(
    `${host} is a private address, and the URL came from a request or a record. To fetch from it, list it under "allowHosts" in lading.yaml`,
  );

/** The addresses that are judged are those that are connected to, so a name cannot change its answer in between. */
const publicLookup: LookupFunction = (host, options, done) =>
  lookup(host, options, (error, found, family) => {
    if (error) return done(error, found, family);
    const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address);
    done(addresses.some(isPrivateAddress) ? refusal(host) : null, found, family);
  });

/** While `work` runs, `http` connects to no private address but those of `allowHosts`, after a redirect either. */
export async function guarded<T>(allowHosts: readonly string[] = [], work: () => Promise<T>): Promise<T> {
  const { Agent, buildConnector } = await import('undici');
  const [anywhere, publicOnly] = [buildConnector({}), buildConnector({ lookup: publicLookup })];
  const agent = new Agent({
    connect(options, done) {
      const { protocol, host, hostname } = options;
      if (isAllowedHost(allowHosts, new URL(`${protocol}//${host}`))) return anywhere(options, done);
      if (isIP(hostname) && isPrivateAddress(hostname)) return done(refusal(hostname), null);
      publicOnly(options, done);
    },
  });
  return guard.run(agent, work).finally(() => agent.destroy());
}

/** It retries only requests that are safe to repeat, and honours Retry-After. */
export const http = ky.create({
  headers: { 'user-agent': 'Lading (data importer)' },
  timeout: 60_000,
  retry: {
    limit: 3,
    maxRetryAfter: 60_000,
    shouldRetry: ({ error }) => (error instanceof LadingError ? false : undefined),
  },
  fetch(request, init) {
    const dispatcher = guard.getStore();
    if (!dispatcher) return fetch(request, init);
    return fetch(request, { ...init, dispatcher } as unknown as RequestInit).catch((error: unknown) => {
      throw error instanceof Error && error.cause instanceof LadingError ? error.cause : error;
    });
  },
});

/** Why a request got no answer. It never repeats the URL, which may hold a secret. */
export function describeNetworkError(error: unknown): string {
  if (error instanceof TimeoutError || (error instanceof Error && error.name === 'TimeoutError'))
    return 'no answer came in time';
  return messageOf((error instanceof Error && error.cause) || error).replace(/\bhttps?:\/\/\S+/g, 'the URL');
}

/** Whether a request failed before it could leave, so that sending it again repeats nothing. */
export const wasNeverSent = (error: unknown) =>
  isTlsError(error) || (error instanceof Error && NO_CONNECTION.test(systemCodeOf(error.cause)));

/** Whether a request that got no answer failed on a certificate or a TLS setting, which waiting does not fix. */
export const isTlsError = (error: unknown) => error instanceof Error && TLS_REFUSAL.test(systemCodeOf(error.cause));

/** Whether an HTTP status says that the same request may succeed later. */
export const isTransientStatus = (status: number) => status === 408 || status === 429 || status >= 500;

/** The milliseconds that Retry-After asks for. It holds seconds or a date. */
export function retryAfterMs(headers: Headers, now = Date.now()): number | undefined {
  const asked = headers.get('retry-after') ?? '';
  const wait = /^\d+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - now;
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}
