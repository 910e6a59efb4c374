import { Badge, Button, Card, Group, Select, Stack, Text } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { useGet } from '../api/queries.js';
import { issuesOf, part, request } from '../api/request.js';
import type { ConnectionSummary, Description } from '../api/types.js';
import { Grid } from '../parts/grid.js';
import { IssueList } from '../parts/issues.js';
import { Loaded } from '../parts/loaded.js';
import { Page, Section } from '../parts/page.js';
import { useCan } from '../shell/me.js';

const KINDS: Record<string, string> = {
  postgres: 'PostgreSQL',
  mysql: 'MySQL',
  sqlite: 'SQLite',
  quickbase: 'Quickbase',
  salesforce: 'Salesforce',
  marketo: 'Marketo',
  smtp: 'Mail',
  webhook: 'Webhook',
};

function Actions({ connection, onBrowse }: { connection: ConnectionSummary; onBrowse(): void }) {
  const { name, kind } = connection;
  const testing = useMutation({
    mutationFn: () => request<{ found: string }>(`POST /api/connections/${part(name)}/test`),
  });
  if (kind === 'webhook')
    return (
      <Text inherit c="dimmed">
        It cannot be tested without sending to it.
      </Text>
    );
  return (
    <Stack gap={6}>
      <Group gap="xs">
        <Button
          variant="default"
          size="xs"
          aria-label={`Test ${name}`}
          loading={testing.isPending}
          onClick={() => testing.mutate()}
        >
          Test
        </Button>
        {kind !== 'smtp' && (
          <Button variant="default" size="xs" aria-label={`Tables of ${name}`} onClick={onBrowse}>
            Tables
          </Button>
        )}
        <span role="status">
          {testing.data && <Badge color="green">Connected, and found {testing.data.found}</Badge>}
          {testing.error && <Badge color="red">Failed</Badge>}
        </span>
      </Group>
      {testing.error && <IssueList issues={issuesOf(testing.error)} />}
    </Stack>
  );
}

function Tables({ name }: { name: string }) {
  const [table, setTable] = useState<string | null>(null);
  const path = `/api/connections/${part(name)}` as const;
  // A service counts each call.
  const tables = useGet<Description>(path, {}, { refetchOnWindowFocus: false });
  const fields = useGet<Description>(path, { table }, { enabled: table !== null, refetchOnWindowFocus: false });
  return (
    <Section title={`Tables of ${name}`}>
      <Loaded query={tables} what="the tables">
        {({ tables: found = [] }) => (
          <Select
            label="Table"
            placeholder={found.length > 0 ? 'Choose one to see its fields' : 'There are none'}
            data={found.map((each) => ({
              value: each.name,
              label: each.label ? `${each.label} (${each.name})` : each.name,
            }))}
            value={table}
            onChange={setTable}
            searchable
            maw={360}
          />
        )}
      </Loaded>
      {table !== null && (
        <Loaded query={fields} what="the fields">
          {({ fields: found = [] }) => (
            <Grid
              label="Fields"
              rows={found}
              columns={[
                { title: 'Field', cell: (field) => [field.name, ...field.aliases].join(', ') },
                { title: 'Type', cell: ({ type, choices }) => (choices ? `${type}: ${choices.join(', ')}` : type) },
                {
                  title: 'Notes',
                  cell: ({ key, required, readOnly }) =>
                    [key && 'key', required && 'required', readOnly && 'read-only'].filter(Boolean).join(', '),
                },
              ]}
            />
          )}
        </Loaded>
      )}
    </Section>
  );
}

export default function ConnectionsPage() {
  const isAdmin = useCan('admin');
  const [browsed, setBrowsed] = useState<string>();
  const query = useGet<{ connections: ConnectionSummary[] }>('/api/connections');
  return (
    <Page
      title="Connections"
      about="They are set in lading.yaml on the server, so that no password passes through a browser."
    >
      <Card>
        <Loaded query={query} what="the connections">
          {({ connections }) => (
            <Grid
              label="Connections"
              rows={connections}
              keyOf={({ name }) => name}
              columns={[
                { title: 'Name', cell: ({ name }) => <b>{name}</b> },
                { title: 'Kind', cell: ({ kind }) => (kind ? (KINDS[kind] ?? kind) : 'Unknown') },
                { title: 'Address', cell: ({ target }) => <span className="value">{target}</span> },
                isAdmin && {
                  title: 'Actions',
                  width: '42%',
                  cell: (connection) => (
                    <Actions connection={connection} onBrowse={() => setBrowsed(connection.name)} />
                  ),
                },
              ]}
            />
          )}
        </Loaded>
      </Card>
      {browsed !== undefined && <Tables key={browsed} name={browsed} />}
    </Page>
  );
}
