import { useState } from 'react';
import type { Problem, TemplatePreview } from '../api/answers.js';
import { problemsOf } from '../api/request.js';
import { useTried } from '../editing/check.js';
import { useDraft } from '../editing/draft.js';

/** While the draft cannot be read, as in the middle of an edit, the last columns and links stay. Their values do not. */
export function usePreview() {
  const { data, error, isStale, refetch } = useTried<TemplatePreview | { status: 'error'; errors: Problem[] }>(
    useDraft(),
    'preview',
    350,
  );
  const fresh = !error && data?.status === 'completed' ? data : undefined;
  const [last, setLast] = useState(fresh);
  if (fresh && fresh !== last) setLast(fresh);
  const preview =
    fresh ??
    (last && {
      ...last,
      warnings: [],
      records: last.records.map(({ feeds }) => ({ feeds: feeds.map((feed) => ({ ...feed, values: [] })) })),
    });
  const problems = error ? problemsOf(error) : (data?.errors ?? []);
  return { preview, problems, isStale, isOutdated: isStale || !fresh, refetch };
}
