import { ActionIcon, Button, Code, Group, Text, TextInput } from '@mantine/core';
import { IconX } from '@tabler/icons-react';
import { useState } from 'react';
import { Confirm } from '../../parts/confirm.js';
import { Section } from '../../parts/page.js';
import { setAt } from '../yaml/edits.js';
import { textOf } from '../yaml/values.js';
import type { Mapping } from './mapping.js';
import { longForm } from './model.js';

function NewWildcard({ mapping: { map, path, change }, onClose }: { mapping: Mapping; onClose(): void }) {
  const [columns, setColumns] = useState('*');
  const [fields, setFields] = useState('*');
  const problem = (text: string) => text.split('*').length !== 2 && 'It needs one *';
  const ofFields = problem(fields) || (Object.hasOwn(map, fields) && 'These fields have a wildcard already');
  return (
    <Confirm
      title="Add a wildcard"
      action="Add"
      isReady={!problem(columns) && !ofFields}
      onConfirm={() => change(setAt([...path, fields], columns))}
      onClose={onClose}
    >
      <Text size="sm">
        The * stands for the same words on both sides: <Code>Delivery *</Code> and <Code>ship_*</Code> link Delivery
        City to ship_city.
      </Text>
      <TextInput
        data-autofocus
        label="Columns named"
        value={columns}
        error={problem(columns)}
        onChange={({ target }) => setColumns(target.value)}
      />
      <TextInput
        label="Fields named"
        value={fields}
        error={ofFields}
        onChange={({ target }) => setFields(target.value)}
      />
    </Confirm>
  );
}

export function Wildcards({ mapping }: { mapping: Mapping }) {
  const { map, path, wildcards, isDefault, isReadOnly, feeds, isStale, change } = mapping;
  const [isAdding, setAdding] = useState(false);
  if (isReadOnly && wildcards.length === 0) return null;
  return (
    <Section
      title="Wildcards"
      about={
        wildcards.length > 0
          ? 'They link by name the fields that have no link of their own. To unlink one of those, turn the wildcards into links.'
          : 'None. A wildcard links columns to fields by name, those that a later file brings too.'
      }
      actions={
        !isReadOnly && (
          <>
            {wildcards.length > 0 && feeds && mapping.fields && (
              <Button size="xs" variant="default" disabled={isStale} onClick={mapping.spellOut}>
                Turn into links
              </Button>
            )}
            <Button size="xs" variant="default" onClick={() => setAdding(true)}>
              Add a wildcard
            </Button>
          </>
        )
      }
    >
      {wildcards.map((name) => {
        const { from = name, required, on } = longForm(map[name]);
        return (
          <Group key={name} gap="xs">
            <Text size="sm">
              {name === '*' && from === '*' ? (
                'Each column feeds the field of the same name'
              ) : (
                <>
                  Columns named <Code>{textOf(from)}</Code> feed fields named <Code>{name}</Code>
                </>
              )}
              {required === true && ', which must not be blank'}
              {on !== undefined && `, in ${on === 'insert' ? 'new' : 'existing'} records only`}
              {isDefault && ' (the default)'}
            </Text>
            {!isReadOnly && (
              <ActionIcon
                size="sm"
                variant="default"
                aria-label={`Remove the wildcard ${name}`}
                onClick={() => change(setAt([...path, name], undefined))}
              >
                <IconX size={14} />
              </ActionIcon>
            )}
          </Group>
        );
      })}
      {isAdding && <NewWildcard mapping={mapping} onClose={() => setAdding(false)} />}
    </Section>
  );
}
