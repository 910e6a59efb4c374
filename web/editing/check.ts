import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { createContext, use } from 'react';
import { requestResult } from '../api/request.js';
import type { ShownIssue } from '../api/types.js';
import type { Draft } from './draft.js';

export interface Check {
  errors: ShownIssue[];
  warnings: ShownIssue[];
  /** Whether there has been an answer. */
  isKnown: boolean;
  /** The answer is about an earlier text, or is being asked for again. */
  isStale: boolean;
  /** Why there is no answer. */
  failure: Error | null;
  validate(): void;
}

/** Asks a route about the draft, once the typing pauses. The last answer stays until the next has come. */
export function useDraftQuery<Answer>(draft: Draft, route: string, pause: number, more?: object) {
  const [text] = useDebouncedValue(draft.text, pause);
  const query = useQuery({
    queryKey: ['draft', draft.url, route, text, more],
    queryFn: ({ signal }) => requestResult<Answer>(`POST ${draft.url}/${route}`, { json: { text, ...more }, signal }),
    enabled: !draft.isReadOnly,
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const { data, error, refetch } = query;
  return { data, error, refetch, isStale: !draft.isReadOnly && (text !== draft.text || query.isFetching) };
}

type Found = { errors: ShownIssue[]; warnings?: ShownIssue[] };

export const useCheckState = (draft: Draft) => checkOf(useDraftQuery<Found>(draft, 'check', 1000));

export function checkOf({ data, error, isStale, refetch }: ReturnType<typeof useDraftQuery<Found>>): Check {
  const { errors = [], warnings = [] } = (!error && data) || {};
  return {
    errors,
    warnings,
    isKnown: !error && data !== undefined,
    isStale,
    failure: error,
    validate: () => refetch(),
  };
}

export const CheckContext = createContext<Check | undefined>(undefined);

export function useCheck(): Check {
  const check = use(CheckContext);
  if (!check) throw new Error('An editor is needed around this part');
  return check;
}

/** A pipeline's check also finds the mistakes of the files that it uses. */
export const isOwn = ({ file }: ShownIssue, { kind, name }: Draft) =>
  file === undefined || file.replace(/\.\w+$/, '') === `${kind}/${name}`;
