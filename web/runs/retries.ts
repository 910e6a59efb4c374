import { useGet } from '../api/queries.js';
import type { RunSummary } from '../api/types.js';

export const useRetries = (retryOf: string) =>
  useGet<{ runs: RunSummary[] }>('/api/runs', { retryOf }).data?.runs ?? [];
