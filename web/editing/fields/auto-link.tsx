import { Alert, Button, Group, Stack, Text } from '@mantine/core';
import { IconWand } from '@tabler/icons-react';
import { useMutation } from '@tanstack/react-query';
import { useRef } from 'react';
import { Failure } from '../../parts/loaded.js';
import { counted } from '../../parts/wording.js';
import type { Suggestions } from '../targets.js';
import type { Mapping } from './mapping.js';
import type { Row } from './model.js';

/** Links the chosen fields, or all if none is chosen. It never replaces a link, and leaves each doubt to the user. */
export function useAutoLink(mapping: Mapping, chosen: Row[], suggest: (() => Promise<Suggestions>) | undefined) {
  // The user can go on editing while the request runs.
  const latest = useRef(mapping);
  latest.current = mapping;
  const linking = useMutation({
    async mutationFn(earlier: Suggestions['links']) {
      const { links = [], doubts = [] } = (await suggest?.()) ?? {};
      const { rows, link } = latest.current;
      const isWanted = (name: string) => chosen.length === 0 || chosen.some((row) => row.name === name);
      const open = (name: string) =>
        rows.find((row) => row.name === name && !row.origin && !row.field?.readOnly && isWanted(name));
      const isTaken = (column: string) => rows.some((row) => row.origin !== 'formula' && row.columns.includes(column));
      const suggested = links.filter(({ field }) => open(field));
      const made = suggested.filter(({ column }) => !isTaken(column));
      if (made.length > 0) link(...made.map(({ field, column }): [Row, string] => [open(field) as Row, column]));
      const seconds = suggested
        .filter(({ column }) => isTaken(column))
        .map((each) => ({ ...each, reason: 'the column feeds another field' }));
      const unsure = doubts.filter(({ field, column }) => open(field) && !isTaken(column));
      return { count: made.length, links: [...earlier, ...made], doubts: [...seconds, ...unsure] };
    },
  });
  const { count = 0, links = linking.variables ?? [], doubts = [] } = linking.data ?? {};
  const automatic = mapping.rows.filter(
    (row) =>
      row.origin === 'from' && links.some(({ field, column }) => field === row.name && column === row.settings.from),
  );
  const questions = doubts.flatMap((doubt) => {
    const row = mapping.rows.find(({ name, origin }) => name === doubt.field && !origin);
    return row ? { ...doubt, row } : [];
  });

  const buttons = suggest && (
    <>
      <Button
        size="xs"
        variant="light"
        leftSection={<IconWand size={14} />}
        loading={linking.isPending}
        onClick={() => linking.mutate(links)}
      >
        {chosen.length > 0 ? `Link ${chosen.length} automatically` : 'Link automatically'}
      </Button>
      {automatic.length > 0 && (
        <Button size="xs" variant="default" onClick={() => mapping.unlink(...automatic) && linking.reset()}>
          Clear automatic links
        </Button>
      )}
    </>
  );
  const outcome = (
    <>
      <Failure error={linking.error} title="Cannot link automatically" />
      {linking.isSuccess && (
        <Alert role="status" p="xs" color={questions.length > 0 ? 'yellow' : 'blue'}>
          <Stack gap={6}>
            <Text size="sm">
              {count > 0 ? `Linked ${counted(count, 'field')}.` : 'No sure link was found for a field that has none.'}
              {questions.length > 0 && ' These might fit too. Link those that are right:'}
            </Text>
            {questions.map(({ row, column, reason }) => (
              <Group key={`${row.name} ${column}`} justify="space-between" wrap="nowrap">
                <Text size="sm" className="value">
                  <b>{column}</b> to <b>{row.name}</b>: {reason}
                </Text>
                <Button
                  size="compact-xs"
                  variant="default"
                  flex="none"
                  aria-label={`Link ${column} to ${row.name}`}
                  onClick={() => mapping.link([row, column])}
                >
                  Link
                </Button>
              </Group>
            ))}
          </Stack>
        </Alert>
      )}
    </>
  );
  return { automatic, buttons, outcome };
}
