// A plan or a run of the pipeline, from its start to its result.
import { useMutation } from '@tanstack/react-query';
import { useEffect, useRef, useState } from 'react';
import type { PipelineResult, Progress } from '../api/answers.js';
import { refresh } from '../api/queries.js';
import { ask, attempt } from '../api/request.js';
import { routeOf } from './listed.js';

export interface Order {
  isPlan: boolean;
  /** The pipeline as it was then. */
  text: string;
  input: string;
  limit: number | undefined;
}

/** What was refused before it started has only its status and errors. */
export type Result = Pick<PipelineResult, 'status' | 'errors'> & Partial<PipelineResult>;

export function useTrial(name: string) {
  const [progress, onProgress] = useState<Progress>();
  const stop = useRef<AbortController>(null);
  useEffect(() => () => stop.current?.abort(), []);
  const doing = useMutation({
    mutationFn({ isPlan, text, input, limit }: Order) {
      onProgress(undefined);
      cancelling.reset();
      const sent = { query: { limit }, onProgress };
      if (!isPlan)
        return attempt<Result>(`POST ${routeOf(name)}/runs`, { ...sent, body: input }).finally(
          () => void refresh('/api/runs', '/api/days', '/api/pipelines'),
        );
      stop.current = new AbortController();
      return attempt<Result>(`POST ${routeOf(name)}/plans`, {
        ...sent,
        json: { text, input },
        signal: stop.current.signal,
      });
    },
  });
  const cancelling = useMutation({ mutationFn: (run: string) => ask(`POST /api/runs/${run}/cancel`) });
  function dismiss() {
    stop.current?.abort();
    doing.reset();
  }
  const { variables: order, data: result, error, isPending, mutate: start } = doing;
  return { order, result, error, isPending, progress, start, dismiss, cancelling };
}

export type Trial = ReturnType<typeof useTrial>;

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
