// A plan or a run of the pipeline, from its start to its result.
import { useMutation } from '@tanstack/react-query';
import { useEffect, useRef, useState } from 'react';
import { refresh } from '../api/queries.js';
import { request, requestResult } from '../api/request.js';
import type { PipelineResult, Progress } from '../api/types.js';
import { routeOf } from './listed.js';

export interface RunRequest {
  isPlan: boolean;
  /** The pipeline as it was then. */
  text: string;
  input: string;
  limit: number | undefined;
}

/** What was refused before it started has only its status and errors. */
export type Result = Pick<PipelineResult, 'status' | 'errors'> & Partial<PipelineResult>;

export function useExecution(name: string) {
  const [progress, onProgress] = useState<Progress>();
  const stop = useRef<AbortController>(null);
  useEffect(() => () => stop.current?.abort(), []);
  const doing = useMutation({
    mutationFn({ isPlan, text, input, limit }: RunRequest) {
      onProgress(undefined);
      cancelling.reset();
      const sent = { query: { limit }, onProgress };
      if (!isPlan)
        return requestResult<Result>(`POST ${routeOf(name)}/runs`, { ...sent, body: input }).finally(
          () => void refresh('/api/runs', '/api/days', '/api/pipelines'),
        );
      stop.current = new AbortController();
      return requestResult<Result>(`POST ${routeOf(name)}/plans`, {
        ...sent,
        json: { text, input },
        signal: stop.current.signal,
      });
    },
  });
  const cancelling = useMutation({ mutationFn: (run: string) => request(`POST /api/runs/${run}/cancel`) });
  function dismiss() {
    stop.current?.abort();
    doing.reset();
  }
  const { variables: order, data: result, error, isPending, mutate: start } = doing;
  return { order, result, error, isPending, progress, start, dismiss, cancelling };
}

export type Execution = ReturnType<typeof useExecution>;

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
