import { expect, test } from 'vitest';
import { failureFromError, type HttpFailure, type RetryOptions, retryAfterMs, withRetries } from '../src/core/http.js';

const failing = (code: string) => new TypeError('fetch failed', { cause: Object.assign(new Error(code), { code }) });

test('a request counts as never sent only if no connection was made', () => {
  const before = [
    'ECONNREFUSED',
    'UND_ERR_CONNECT_TIMEOUT',
    'CERT_HAS_EXPIRED',
    'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
    'ERR_TLS_CERT_ALTNAME_INVALID',
    'ERR_SSL_WRONG_VERSION_NUMBER',
    'ERR_SSL_SSLV3_ALERT_HANDSHAKE_FAILURE',
  ];
  const atAnyTime = [
    'ECONNRESET',
    'UND_ERR_SOCKET',
    'ERR_SSL_DECRYPTION_FAILED_OR_BAD_RECORD_MAC',
    'ERR_SSL_TLSV1_ALERT_INTERNAL_ERROR',
  ];
  expect([...before, ...atAnyTime].filter((code) => failureFromError(failing(code)).kind === 'unreachable')).toEqual(
    before,
  );
});

/** Fails with each of `failures` in turn, and then succeeds. */
async function retried(failures: Omit<HttpFailure, 'reason'>[], options: Partial<RetryOptions> = {}) {
  const waits: number[] = [];
  const pending = failures.map((failure) => ({ ...failure, reason: '' }));
  const { failure } = await withRetries(async () => ({ failure: pending.shift() }), {
    isIdempotent: true,
    limit: 3,
    maxWaitMs: 60_000,
    sleep: async (ms) => void waits.push(ms),
    ...options,
  });
  return { waits, failed: failure?.kind };
}

const UNKNOWN = { kind: 'unknownOutcome' } as const;
const THROTTLED = { kind: 'throttled' } as const;

test('a request that is not idempotent is sent again only if the server did not act on it', async () => {
  expect(await retried([THROTTLED, { kind: 'unreachable' }, UNKNOWN], { isIdempotent: false })).toEqual({
    waits: [1000, 250],
    failed: 'unknownOutcome',
  });
});

test('retries wait twice as long each time, up to a limit in all or for each kind', async () => {
  const failures = [UNKNOWN, UNKNOWN, THROTTLED, UNKNOWN];
  expect(await retried(failures)).toEqual({ waits: [500, 1000, 1000], failed: 'unknownOutcome' });
  expect(await retried(failures, { limit: { unknownOutcome: 3, throttled: 1 } })).toEqual({
    waits: [500, 1000, 1000, 2000],
  });
});

test("the server's own wait is used, unless it is too long", async () => {
  expect(
    await retried([
      { ...THROTTLED, waitMs: 7000 },
      { ...THROTTLED, waitMs: 61_000 },
    ]),
  ).toEqual({ waits: [7000], failed: 'throttled' });
});

test('a refusal and a TLS error are not retried', async () => {
  for (const failure of [{ kind: 'refused' } as const, failureFromError(failing('CERT_HAS_EXPIRED'))])
    expect(await retried([failure])).toEqual({ waits: [], failed: failure.kind });
});

test('Retry-After holds seconds or a date', () => {
  const now = Date.parse('2025-03-09T14:05:00Z');
  const asked = ['7', 'Sun, 09 Mar 2025 14:05:30 GMT', 'Sun, 09 Mar 2025 14:00:00 GMT', 'soon'];
  expect(asked.map((value) => retryAfterMs(new Headers({ 'retry-after': value }), now))).toEqual([
    7000,
    30_000,
    0,
    undefined,
  ]);
  expect(retryAfterMs(new Headers(), now)).toBeUndefined();
});
