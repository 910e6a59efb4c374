import { Stack, Text } from '@mantine/core';
import type { ImportResult, PlanResult, ResultRow, ShownIssue } from '../api/types.js';
import { Changes } from './changes.js';
import { CountsByRecord, RowCounts } from './counts.js';
import { Grid, Value } from './grid.js';
import { Errors, Warnings } from './issues.js';
import { Section } from './page.js';
import { describe } from './remedies.js';
import { counted, figure } from './wording.js';

export const isOfRow = ({ line, file }: ShownIssue) => line !== undefined && file === undefined;

export const isStopped = ({ status }: { status: string }) => status === 'error' || status.startsWith('validation');

export const changesIn = ({ records }: Pick<ImportResult, 'records'>) =>
  Object.values(records).reduce((sum, { inserted, updated, upserted = 0 }) => sum + inserted + updated + upserted, 0);

/** The rows of a statement. */
export function ResultRows({ label, rows }: { label: string; rows: ResultRow[] }) {
  if (rows.length === 0) return <Text c="dimmed">The statement gave no rows.</Text>;
  const columns = Object.keys(rows[0] ?? {}).map((title) => ({
    title,
    cell: (row: ResultRow) => <Value of={row[title]} />,
  }));
  return <Grid label={label} maxHeight={480} rows={rows} columns={columns} />;
}

export function ErrorsByLine({ errors }: { errors: ShownIssue[] }) {
  return (
    <Grid
      label="Errors by line"
      maxHeight={320}
      rows={errors}
      columns={[
        { title: 'Line', isNumber: true, width: 60, cell: ({ line = 0 }) => figure(line) },
        { title: 'Column', cell: ({ column }) => column },
        { title: 'Value', cell: ({ value }) => value !== undefined && <Value of={value} /> },
        {
          title: 'What is wrong',
          width: '55%',
          cell: (error) => <span className="value">{describe(error)}</span>,
        },
      ]}
    />
  );
}

/** All that a plan says. */
export function Plan({ plan }: { plan: PlanResult }) {
  const { rows, records, errors, warnings, changes = [], preview, calls } = plan;
  const ofRows = errors.filter(isOfRow);
  return (
    <Stack gap="lg">
      <Errors title="Nothing would be imported" issues={errors.filter((error) => !isOfRow(error))} />
      {rows.read > 0 && <RowCounts rows={rows} isPlan />}
      <Warnings issues={warnings} />
      {ofRows.length > 0 && (
        <Section
          title="Errors"
          about={[
            isStopped(plan)
              ? 'Nothing can be imported as it is.'
              : 'These rows would be left out. You can correct them after the import.',
            rows.failed > ofRows.length
              ? `These are the first ${figure(ofRows.length)} of ${figure(rows.failed)}.`
              : '',
          ].join(' ')}
        >
          <ErrorsByLine errors={ofRows} />
        </Section>
      )}
      {!isStopped(plan) && Object.keys(records).length > 0 && (
        <Section
          title="Changes"
          about={calls !== undefined && `The import would take ${counted(calls, 'call')} to the service.`}
        >
          <CountsByRecord records={records} isPlan />
          {changesIn(plan) === 0 && <Text c="dimmed">No record would change.</Text>}
          <Changes changes={changes} total={changesIn(plan)} />
        </Section>
      )}
      {preview && (
        <Section title="Preview">
          <ResultRows label="Preview" rows={preview} />
        </Section>
      )}
    </Stack>
  );
}
