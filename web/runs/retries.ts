import type { RunSummary } from '../api/answers.js';
import { useGet } from '../api/queries.js';

export const useRetries = (retryOf: string) =>
  useGet<{ runs: RunSummary[] }>('/api/runs', { retryOf }).data?.runs ?? [];
