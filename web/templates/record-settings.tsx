import { ActionIcon, Anchor, Button, Group, Paper, Stack, Text, Title } from '@mantine/core';
import { IconArrowDown, IconArrowUp, IconPlus, IconTrash } from '@tabler/icons-react';
import { useState } from 'react';
import { useDraft } from '../editing/draft.js';
import { FlagSetting, Inputs, TableSetting, TextSetting } from '../editing/inputs.js';
import { KeySetting } from '../editing/key-setting.js';
import { PairsSetting } from '../editing/pairs-setting.js';
import { useFieldsOf } from '../editing/targets.js';
import { insertAt, moveIn } from '../editing/yaml/edits.js';
import { Confirm } from '../parts/confirm.js';
import { Section } from '../parts/page.js';
import { connectionOf, type RecordOutline, recordsOf } from './records.js';
import { SendingSettings } from './sending-settings.js';

const RARE = ['urn', 'where', 'optional', 'batch', 'bulk', 'readFirst'];

/** Records are drawn by position, so the focus would stay behind on another one. */
const focusOn = (position: number) => setTimeout(() => document.getElementById(`record-${position}`)?.focus());

function RecordSettings({ record: { position, path, title, table }, count }: { record: RecordOutline; count: number }) {
  const draft = useDraft();
  const connection = connectionOf(draft);
  const fields = useFieldsOf(connection, table).data?.fields?.map(({ name }) => name);
  const at = (name: string) => [...path, name];
  const hasRare = RARE.some((name) => draft.get(at(name)) !== undefined);
  const [isOpen, setOpen] = useState(false);
  const [isRemoving, setRemoving] = useState(false);
  const move = (by: number) => draft.edit(moveIn(['records'], position, position + by)) && focusOn(position + by);
  return (
    <Paper
      withBorder
      p="md"
      role="group"
      id={`record-${position}`}
      tabIndex={-1}
      className="mantine-focus-auto"
      aria-label={`Record ${position + 1}`}
    >
      <Stack gap="sm">
        <Group justify="space-between">
          <Title order={3} className="value">
            {count > 1 && `${position + 1}. `}
            {title}
          </Title>
          {!draft.isReadOnly && (
            <Group gap={6}>
              {count > 1 && (
                <>
                  <ActionIcon
                    variant="default"
                    aria-label={`Move ${title} up`}
                    disabled={position === 0}
                    onClick={() => move(-1)}
                  >
                    <IconArrowUp size={16} />
                  </ActionIcon>
                  <ActionIcon
                    variant="default"
                    aria-label={`Move ${title} down`}
                    disabled={position === count - 1}
                    onClick={() => move(1)}
                  >
                    <IconArrowDown size={16} />
                  </ActionIcon>
                </>
              )}
              <ActionIcon variant="default" aria-label={`Remove ${title}`} onClick={() => setRemoving(true)}>
                <IconTrash size={16} />
              </ActionIcon>
            </Group>
          )}
        </Group>
        <Inputs>
          <TableSetting path={at('table')} connection={connection} />
          <KeySetting key={title} path={at('key')} fields={fields} />
          <TextSetting
            path={at('name')}
            label="Name of the record"
            placeholder={table}
            description="In results, and where later records point at it."
          />
        </Inputs>
        {isOpen || hasRare ? (
          <Stack gap="sm" onFocus={() => setOpen(true)}>
            <Inputs>
              <SendingSettings path={path} isOfRecord />
              <TextSetting
                path={at('urn')}
                label="Outside name (URN)"
                description="Matches by a name that Lading remembers, such as acme-Order-{Order No}."
              />
            </Inputs>
            <FlagSetting path={at('optional')} label="Leave this record out of a row where all its columns are blank" />
            <PairsSetting
              path={at('where')}
              label="Match only records with these values"
              description="New records get them too."
              sides={['Field', 'Value']}
              names={fields}
            />
          </Stack>
        ) : (
          !draft.isReadOnly && (
            <Anchor component="button" size="sm" w="fit-content" onClick={() => setOpen(true)}>
              More settings of this record
            </Anchor>
          )
        )}
      </Stack>
      {isRemoving && (
        <Confirm
          title={`Remove ${title}?`}
          action="Remove"
          isDanger
          onConfirm={() => draft.set(path, undefined)}
          onClose={() => setRemoving(false)}
        >
          <Text size="sm">
            The template will no longer write this record, and its links go with it. The table is not touched.
          </Text>
        </Confirm>
      )}
    </Paper>
  );
}

export function Records() {
  const draft = useDraft();
  const records = recordsOf(draft);
  // With no `fields`, a new record would take every column that is named like a field, unasked.
  const add = () =>
    draft.edit(insertAt(['records'], records.length, { table: '', fields: {} })) && focusOn(records.length);
  return (
    <Section
      title="Records"
      about="What each row makes or updates, in this order. A record can point at those before it."
      actions={
        !draft.isReadOnly && (
          <Button variant="default" size="xs" leftSection={<IconPlus size={14} />} onClick={add}>
            Add a record
          </Button>
        )
      }
    >
      {records.map((record) => (
        <RecordSettings key={record.position} record={record} count={records.length} />
      ))}
      {records.length === 0 && (
        <Text size="sm" c="dimmed">
          None. The template needs one, unless it has an import statement or a method.
        </Text>
      )}
    </Section>
  );
}
