import { expect, test } from 'vitest';
import { retryAfterMs, wasNeverSent } from '../src/core/http.js';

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
  expect([...before, ...atAnyTime].filter((code) => wasNeverSent(failing(code)))).toEqual(before);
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
