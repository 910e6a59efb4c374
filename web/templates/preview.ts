import { useMemo, useState } from 'react';
import { issuesOf } from '../api/request.js';
import type { ShownIssue, TemplatePreview } from '../api/types.js';
import { useDraftQuery } from '../editing/check.js';
import { useDraft } from '../editing/draft.js';
import { setAt } from '../editing/yaml/edits.js';
import { listOf, readYaml, settingsOf, valueAt } from '../editing/yaml/values.js';

/** A new template with no link has nothing under `fields`. That is an error, but its columns are needed to correct it. */
function withEmptyFields(text: string): string {
  try {
    return listOf(valueAt(readYaml(text).value, ['records'])).reduce<string>(
      (sum, record, i) => (settingsOf(record).fields === null ? setAt(['records', i, 'fields'], {})(sum) : sum),
      text,
    );
  } catch {
    return text;
  }
}

/** While the draft cannot be read, as in the middle of an edit, the last columns and links stay. Their values do not. */
export function usePreview() {
  const draft = useDraft();
  const text = useMemo(() => withEmptyFields(draft.text), [draft.text]);
  const { data, error, isStale, refetch } = useDraftQuery<TemplatePreview | { status: 'error'; errors: ShownIssue[] }>(
    { ...draft, text },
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
  const issues = error ? issuesOf(error) : (data?.errors ?? []);
  return { preview, issues, isStale, isOutdated: isStale || !fresh, refetch };
}
