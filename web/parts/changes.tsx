// What a plan would do to the tables: a row for each record, with the old value beside the new.
import { Badge, Group, Stack, Text, Title, VisuallyHidden } from '@mantine/core';
import type { Change, UndoChange } from '../api/types.js';
import { Grid, Value } from './grid.js';
import { figure } from './wording.js';
import './changes.css';

type AnyChange = Omit<Change, 'operation'> & { operation: Change['operation'] | UndoChange['operation'] };

const OPERATIONS = {
  insert: ['Insert', 'green'],
  update: ['Update', 'blue'],
  delete: ['Delete', 'red'],
  restore: ['Restore', 'blue'],
} as const;

function Cell({ change: { operation, key, fields }, name }: { change: AnyChange; name: string }) {
  const field = Object.hasOwn(fields, name) ? fields[name] : undefined;
  if (!field) return Object.hasOwn(key, name) && <Value of={key[name]} />;
  if (operation === 'insert') return <Value of={field.to} />;
  return (
    <Group gap={6} wrap="nowrap" component="span">
      <del>
        <Value of={field.from} />
      </del>
      <span aria-hidden>→</span>
      <VisuallyHidden> becomes </VisuallyHidden>
      <ins>
        <Value of={field.to} />
      </ins>
    </Group>
  );
}

function OfRecord({ record, changes }: { record: string; changes: AnyChange[] }) {
  const namesIn = (part: 'key' | 'fields') => changes.flatMap((change) => Object.keys(change[part]));
  // What overwrites something comes first, since that is what can do harm.
  const overwritten = changes.flatMap(({ operation, fields }) => (operation === 'insert' ? [] : Object.keys(fields)));
  const names = [...new Set([...namesIn('key'), ...overwritten, ...namesIn('fields')])];
  return (
    <div className="changes">
      <Title order={3} mb={4} className="value">
        {record}
      </Title>
      <Grid
        label={`Changes to ${record}`}
        rows={changes}
        maxHeight={560}
        columns={[
          { title: 'Line', isNumber: true, width: 60, cell: ({ line }) => figure(line) },
          {
            title: 'Change',
            width: 100,
            cell: ({ operation }) => (
              <Badge color={OPERATIONS[operation][1]} miw="max-content">
                {OPERATIONS[operation][0]}
              </Badge>
            ),
          },
          ...names.map((name) => ({ title: name, cell: (change: AnyChange) => <Cell change={change} name={name} /> })),
        ]}
      />
    </div>
  );
}

/** `total` is how many there are, of which a plan lists the first. */
export function Changes({ changes, total = 0 }: { changes: AnyChange[]; total?: number }) {
  const records = [...new Set(changes.map(({ record }) => record))];
  return (
    <Stack>
      {records.map((record) => (
        <OfRecord key={record} record={record} changes={changes.filter((change) => change.record === record)} />
      ))}
      {total > changes.length && changes.length > 0 && (
        <Text size="sm" c="dimmed">
          These are the first {figure(changes.length)} of {figure(total)} changes.
        </Text>
      )}
    </Stack>
  );
}
