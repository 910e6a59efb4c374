import { useGet } from '../api/queries.js';
import { part } from '../api/request.js';
import type { RunSummary, ShownIssue } from '../api/types.js';
import { scheduleInWords } from './schedule-words.js';

export interface Listed {
  name: string;
  description: string | null;
  schedule: string | null;
  timezone?: string;
  trigger: 'webhook' | 'changes' | null;
  next: string | null;
  last: RunSummary | null;
  errors: ShownIssue[];
}

export const usePipelines = () => useGet<{ pipelines: Listed[] }>('/api/pipelines', {}, { refetchInterval: 15_000 });

export const hrefOf = (name: string) => `/pipelines/${part(name)}` as const;

export const routeOf = (name: string) => `/api${hrefOf(name)}` as const;

const TRIGGERS = { webhook: 'When its webhook is called', changes: 'When a record changes' };

export function startsOf({ schedule, timezone, trigger }: Listed): string[] {
  const ways = [schedule && scheduleInWords(schedule, timezone), trigger && TRIGGERS[trigger]];
  return schedule || trigger ? ways.flatMap((way) => way || []) : ['By hand'];
}
