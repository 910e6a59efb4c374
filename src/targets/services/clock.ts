import { setTimeout } from 'node:timers/promises';

/** Every wait for a service goes through here, so that a test can let the time pass at once. */
export const clock = {
  now: () => Date.now(),
  sleep: (ms: number, signal: AbortSignal): Promise<void> => setTimeout(ms, undefined, { signal }),
};
