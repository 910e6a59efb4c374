import { Button, Group, Select, TextInput } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { IconSearch } from '@tabler/icons-react';
import { keepPreviousData, useInfiniteQuery } from '@tanstack/react-query';
import { useSearchParams } from 'wouter';
import { request } from '../api/request.js';
import type { RunSummary } from '../api/types.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Section } from '../parts/page.js';
import { STATUSES } from '../parts/status.js';
import { useTemplates } from '../templates/listed.js';
import { isOpen, RunTable } from './run-table.js';

const FILTERS = ['file', 'status', 'template', 'pipeline', 'since', 'until'] as const;
const STATUS_CHOICES = Object.entries(STATUSES).map(([value, [label]]) => ({ value, label }));

/** The start of a day of the reader's own, or of one after it. */
function instantOf(day: string | undefined, later = 0): string | undefined {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + later);
  return Number.isNaN(date.getTime()) || date.getFullYear() > 9999 ? undefined : date.toISOString();
}

export function RecentRuns() {
  // They are in the address, so that going back finds them as they were.
  const [params, setParams] = useSearchParams();
  const [search] = useDebouncedValue(params.toString(), 250);
  const filter = Object.fromEntries(
    [...new URLSearchParams(search)].filter(([name]) => FILTERS.some((each) => each === name)),
  );
  const query = { ...filter, since: instantOf(filter.since), until: instantOf(filter.until, 1), limit: 25 };
  const runs = useInfiniteQuery({
    queryKey: ['/api/runs', 'pages', query],
    queryFn: ({ pageParam: after, signal }) =>
      request<{ runs: RunSummary[]; next: string | null }>('GET /api/runs', { query: { ...query, after }, signal }),
    initialPageParam: '',
    getNextPageParam: ({ next }) => next,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data?.pages[0]?.runs.some(isOpen) ? 2000 : 10_000),
  });
  const templates = useTemplates().data?.templates.map(({ name }) => name) ?? [];
  const isFiltered = FILTERS.some((name) => params.has(name));

  function set(name: (typeof FILTERS)[number], value: string | null) {
    const next = new URLSearchParams(params);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true });
  }
  const input = (name: 'file' | 'since' | 'until') => ({
    value: params.get(name) ?? '',
    onChange: ({ target }: { target: HTMLInputElement }) => set(name, target.value),
  });

  return (
    <Section title="Recent runs" about={params.has('pipeline') && `Of the pipeline ${params.get('pipeline')}`}>
      <Group role="search" align="flex-end" gap="sm">
        <TextInput label="File name" leftSection={<IconSearch size={16} />} flex="1 1 160px" {...input('file')} />
        <Select
          label="Status"
          placeholder="Any"
          data={STATUS_CHOICES}
          value={params.get('status')}
          onChange={(value) => set('status', value)}
          w={170}
        />
        <Select
          label="Template"
          placeholder="Any"
          data={templates}
          searchable
          value={params.get('template')}
          onChange={(value) => set('template', value)}
          w={170}
        />
        <TextInput label="From" type="date" {...input('since')} />
        <TextInput label="To" type="date" {...input('until')} />
        <Button variant="default" onClick={() => setParams({}, { replace: true })} disabled={!isFiltered}>
          Clear
        </Button>
      </Group>
      <Loaded query={runs} what="the runs">
        {({ pages }) =>
          pages[0]?.runs.length ? (
            <RunTable label="Runs" runs={pages.flatMap((page) => page.runs)} />
          ) : isFiltered ? (
            <Empty title="No run matches">Change or clear the filters.</Empty>
          ) : (
            <Empty title="No runs yet">
              Every import and pipeline will be listed here, whether it came from this page, a watch or the command
              line.
            </Empty>
          )
        }
      </Loaded>
      {runs.hasNextPage && (
        <Button variant="default" mx="auto" loading={runs.isFetchingNextPage} onClick={() => runs.fetchNextPage()}>
          Show older runs
        </Button>
      )}
    </Section>
  );
}
