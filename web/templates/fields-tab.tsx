import { Button, Card, Group, SegmentedControl, Stack, Text } from '@mantine/core';
import { useState } from 'react';
import { issuesOf, request } from '../api/request.js';
import type { TemplatePreview } from '../api/types.js';
import { useDraft } from '../editing/draft.js';
import { FieldPanes } from '../editing/fields/field-panes.js';
import { Mapped } from '../editing/fields/mapped.js';
import { type Suggestions, useFieldsOf } from '../editing/targets.js';
import { Grid } from '../parts/grid.js';
import { Warnings } from '../parts/issues.js';
import { Empty, Failure, Waiting } from '../parts/loaded.js';
import { Section } from '../parts/page.js';
import { usePreview } from './preview.js';
import { connectionOf, recordsOf } from './records.js';
import { SampleButton } from './sample-button.js';

const ADDED = { parameter: '(a default value)', matrix: '(from the rules)', geocoder: '(from geocoding)' };

const note = (text: string) => (
  <Text size="sm" c="dimmed">
    {text}
  </Text>
);

function MappedRows({
  preview: { lines, records },
  position,
  isStale,
}: {
  preview: TemplatePreview;
  position: number;
  isStale: boolean;
}) {
  const feeds = records[position]?.feeds.filter(({ values }) => values.length > 0) ?? [];
  if (feeds.length === 0) return null;
  return (
    <Section
      title="The sample, mapped"
      about="Its first rows as the fields get them. Test the template to compare all of it with what is stored."
    >
      <div className="mapped mapped-rows" data-stale={isStale || undefined}>
        <Grid<number>
          label="Mapped sample"
          rows={[...lines.keys()]}
          columns={[
            { title: 'Line', isNumber: true, width: 60, cell: (row) => lines[row] },
            ...feeds.map(({ field, values }) => ({ title: field, cell: (row: number) => <Mapped of={values[row]} /> })),
          ]}
        />
      </div>
    </Section>
  );
}

export function FieldsTab() {
  const draft = useDraft();
  const { url, text, isReadOnly } = draft;
  const records = recordsOf(draft);
  const [wanted, setWanted] = useState(0);
  const record = records[wanted] ?? records[0];
  const connection = connectionOf(draft);
  const described = useFieldsOf(connection, record?.table ?? '');
  const { preview, issues, isStale, isOutdated, refetch } = usePreview();
  if (!record)
    return (
      <Card>
        <Empty title="There are no records">Fields belong to a record. Records are added under General.</Empty>
      </Card>
    );
  const { position, path, table, key } = record;
  const usersOf = (column: string) =>
    records
      .filter(
        (other) =>
          other !== record && preview?.records[other.position]?.feeds.some(({ columns }) => columns.includes(column)),
      )
      .map(({ title }) => title);
  const isTableMissing = described.error && issuesOf(described.error).some(({ code }) => code === 'table_not_found');
  const hasSample = draft.get(['sample']) !== undefined;
  const noColumns = isReadOnly ? (
    note('Only an administrator sees the sample.')
  ) : isStale ? (
    <Waiting what="the sample" />
  ) : (
    <Stack gap="xs">
      {note(
        hasSample
          ? 'The sample’s columns cannot be shown.'
          : 'Add a sample to see its columns, and how their values are mapped.',
      )}
      {hasSample && (
        <Button variant="default" size="xs" w="fit-content" onClick={() => refetch()}>
          Try again
        </Button>
      )}
      <SampleButton />
    </Stack>
  );
  const noFields = described.isLoading ? (
    <Waiting what="the fields" />
  ) : (
    note(table ? 'No field is linked by name.' : 'Choose this record’s table under General.')
  );
  const previewErrors = (
    <Warnings
      title="No values can be mapped yet"
      issues={issues.filter(({ code }) => hasSample || code !== 'template_incomplete')}
    />
  );
  return (
    <Stack aria-busy={isStale || described.isLoading}>
      {records.length > 1 && (
        <Group className="scroller">
          <SegmentedControl
            className="views"
            aria-label="Record"
            data={records.map((each) => ({ value: String(each.position), label: each.title }))}
            value={String(position)}
            onChange={(value) => setWanted(Number(value))}
          />
        </Group>
      )}
      <Failure error={described.error} title="Cannot load the table’s fields" onRetry={described.refetch} />
      {isTableMissing &&
        note('Choose another table under General. To make this one, test the template and import its sample.')}
      {/* Once there are panes, this goes below them, so that they do not jump while a formula is typed. */}
      {!preview && previewErrors}
      <FieldPanes
        key={position}
        path={[...path, 'fields']}
        columns={preview?.columns.map(({ name, values, addedBy }) => ({
          name,
          values,
          note: addedBy && ADDED[addedBy],
          elsewhere: usersOf(name),
        }))}
        fields={described.data?.fields}
        feeds={preview?.records[position]?.feeds}
        lines={preview?.lines}
        isStale={isOutdated}
        keyFields={key}
        records={records.slice(0, position).map(({ name }) => name)}
        connection={connection}
        sourceTitle="Columns of the file"
        targetTitle={table ? `Fields of ${table}` : 'Fields'}
        noColumns={noColumns}
        noFields={noFields}
        suggest={
          preview &&
          described.data &&
          (() => request<Suggestions>(`POST ${url}/links`, { json: { text, record: position } }))
        }
      />
      {preview && previewErrors}
      <Warnings title="About the sample" issues={preview?.warnings} />
      {preview && <MappedRows preview={preview} position={position} isStale={isOutdated} />}
    </Stack>
  );
}
