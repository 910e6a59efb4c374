// What is shown in place of something that is loading, has failed or is empty.
import { Alert, Button, Group, Loader, Stack, Text } from '@mantine/core';
import { IconAlertCircle } from '@tabler/icons-react';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { issuesOf } from '../api/request.js';
import { IssueList } from './issues.js';

export function Waiting({ what }: { what: string }) {
  return (
    <Group justify="center" p="xl" gap="sm" role="status" aria-busy>
      <Loader size="sm" />
      <Text c="dimmed">Loading {what}…</Text>
    </Group>
  );
}

/** Shows nothing without an error. */
export function Failure({ error, title, onRetry }: { error: Error | null; title?: string; onRetry?(): unknown }) {
  if (!error) return null;
  return (
    <Alert color="red" title={title} icon={<IconAlertCircle />}>
      <IssueList issues={issuesOf(error)} />
      {onRetry && (
        <Button variant="default" size="xs" mt="sm" onClick={() => onRetry()}>
          Try again
        </Button>
      )}
    </Alert>
  );
}

/** `children` say what to do about it. */
export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <Stack align="center" ta="center" gap={6} py="xl">
      <Text fw={600}>{title}</Text>
      <Text c="dimmed" size="sm" maw={520} component="div">
        {children}
      </Text>
    </Stack>
  );
}

interface Props<Data> {
  query: Pick<UseQueryResult<Data>, 'data' | 'error'> & { refetch(): unknown };
  /** As in "Loading the runs". */
  what: string;
  children(data: Data): ReactNode;
}

/** What was read before stays in view when reading it again fails. */
export function Loaded<Data>({ query: { data, error, refetch }, what, children }: Props<Data>) {
  return (
    <>
      <Failure error={error} title={`Cannot load ${what}`} onRetry={refetch} />
      {data !== undefined ? children(data) : !error && <Waiting what={what} />}
    </>
  );
}
