// A list of settings that the user adds to and takes from, one line each.
import { ActionIcon, Group, Input, Select, Stack, TextInput } from '@mantine/core';
import { IconPlus, IconX } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { useDraft } from '../../editing/draft.js';
import { LIST } from '../../editing/inputs.js';

interface Props {
  label: string;
  description: string;
  /** What adds a line. */
  adder: ReactNode;
  children: ReactNode[];
}

export function Rows({ label, description, adder, children }: Props) {
  const { isReadOnly } = useDraft();
  if (isReadOnly && children.length === 0) return null;
  return (
    <Input.Wrapper label={label} description={description} labelElement="div" role="group" aria-label={label}>
      <Stack gap={6} mt={6}>
        {children}
        {!isReadOnly && adder}
      </Stack>
    </Input.Wrapper>
  );
}

export function Row({ name, onRemove, children }: { name: string; onRemove(): void; children: ReactNode }) {
  const { isReadOnly } = useDraft();
  return (
    <Group gap="xs" align="flex-start" role="group" aria-label={name}>
      {children}
      {!isReadOnly && (
        <ActionIcon variant="default" size={36} aria-label={`Remove ${name}`} onClick={onRemove}>
          <IconX size={16} />
        </ActionIcon>
      )}
    </Group>
  );
}

export const RowName = ({ label, name }: { label: string; name: string }) => (
  <TextInput w={200} variant="filled" readOnly aria-label={label} value={name} />
);

export function FieldAdder({
  label,
  fields,
  onAdd,
}: {
  label: string;
  fields: string[] | undefined;
  onAdd(field: string): void;
}) {
  return (
    <Select
      {...LIST}
      // It starts empty again after each choice.
      value={null}
      w={260}
      aria-label={label}
      placeholder={fields ? `${label}…` : 'Choose a table first'}
      leftSection={<IconPlus size={14} />}
      searchable
      nothingFoundMessage={fields ? 'No such field' : 'The fields are not known yet'}
      data={fields ?? []}
      onChange={(field) => field && onAdd(field)}
    />
  );
}
