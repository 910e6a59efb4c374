// The one HTTP client. Import it on first use: most runs never need it.
import ky, { TimeoutError } from 'ky';
import { messageOf } from './problems.js';

/** It retries only requests that are safe to repeat, and honours Retry-After. */
export const http = ky.create({
  headers: { 'user-agent': 'Lading (data importer)' },
  timeout: 60_000,
  retry: { limit: 3, maxRetryAfter: 60_000 },
});

/** Why a request got no answer. It never repeats the URL, which may hold a secret. */
export function silenceOf(error: unknown): string {
  if (error instanceof TimeoutError || (error instanceof Error && error.name === 'TimeoutError'))
    return 'no answer came in time';
  return messageOf((error instanceof Error && error.cause) || error).replace(/\bhttps?:\/\/\S+/g, 'the URL');
}
