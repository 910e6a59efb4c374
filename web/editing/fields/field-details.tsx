import { Checkbox, NativeSelect, Stack, Text, TextInput } from '@mantine/core';
import { useDraft } from '../draft.js';
import { FormulaSetting } from '../formula-editor.js';
import { ChoiceSetting, Inputs, TextSetting } from '../inputs.js';
import { type Settings, textOf } from '../yaml/values.js';
import { LookupDetails } from './lookup-details.js';
import type { Mapping } from './mapping.js';
import type { Origin, Row } from './model.js';

interface Props {
  mapping: Mapping;
  row: Row;
}

const ORIGINS: Record<Origin, string> = {
  from: 'A column',
  value: 'A fixed value',
  formula: 'A formula',
  ref: 'An earlier record',
  lookup: 'A lookup in another table',
};

function factsOf({ field, isKey }: Row): string {
  if (!field) return '';
  return [
    `Type: ${field.type}.`,
    field.aliases.length > 0 && `Also called ${field.aliases.join(', ')}.`,
    isKey ? 'Rows are matched to records by it.' : field.key && 'It is a key of the table, or a part of one.',
    field.required && 'A new record must have it.',
    field.readOnly && 'The target gives it its value.',
    field.choices && `One of: ${field.choices.join(', ')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function OriginDetails({ mapping, row }: Props) {
  const { set, isReadOnly } = useDraft();
  const { origin, settings } = row;
  const at = (name: string) => [...mapping.pathOf(row), name];
  if (origin === 'formula')
    return <FormulaSetting path={at('formula')} label="Formula" columns={mapping.columnNames} />;
  if (origin === 'lookup') return <LookupDetails mapping={mapping} row={row} />;
  if (origin === 'ref')
    return (
      <Inputs>
        <ChoiceSetting path={at('ref')} label="Record" choices={(mapping.records ?? []).map((name) => [name, name])} />
        <TextSetting path={at('return')} label="Field to take" placeholder="Its key" />
      </Inputs>
    );
  if (origin === 'value')
    return (
      <>
        {settings.value !== null && (
          <TextInput
            label="Value"
            description="Write a date as 2025-01-31, and a number with a point."
            readOnly={isReadOnly}
            value={textOf(settings.value)}
            onChange={({ target }) => set(at('value'), target.value)}
          />
        )}
        <Checkbox
          label="No value: clear the field"
          disabled={isReadOnly}
          checked={settings.value === null}
          onChange={({ target }) => set(at('value'), target.checked ? null : '')}
        />
      </>
    );
  if (origin !== 'from') return null;
  return (
    <TextInput
      label="Column"
      description="It can be one that is not in the list."
      readOnly={isReadOnly}
      value={textOf(settings.from ?? row.entry)}
      onChange={({ target }) => mapping.adjust(row, { from: target.value })}
    />
  );
}

export function FieldDetails({ mapping, row }: Props) {
  const { records = [], isReadOnly } = mapping;
  const { settings, field } = row;
  const origin = row.origin === 'wildcard' ? 'from' : row.origin;
  const [column] = row.columns;
  const starts: Record<string, Settings> = {
    from: { from: column ?? row.name },
    value: { value: '' },
    formula: { formula: column ? `{${column}}` : '' },
    ref: { ref: records.at(-1) },
    lookup: { lookup: { table: '', by: {} } },
  };
  const choices = Object.entries({ '': 'Nothing', ...ORIGINS })
    .filter(([value]) => value !== 'ref' || records.length > 0 || origin === 'ref')
    .map(([value, label]) => ({ value, label, disabled: value === '' && row.origin === 'wildcard' }));
  const flag = (name: string, label: string) => (
    <Checkbox
      label={label}
      disabled={isReadOnly}
      checked={settings[name] === true}
      onChange={({ target }) => mapping.adjust(row, { [name]: target.checked || undefined })}
    />
  );
  return (
    <Stack gap="sm" className="details" role="group" aria-label={`Details of ${row.name}`}>
      <Text size="sm" c="dimmed" className="value">
        {factsOf(row)}
      </Text>
      {(origin || !field?.readOnly) && (
        <Inputs>
          <NativeSelect
            label="Filled from"
            disabled={isReadOnly}
            data={choices}
            value={origin ?? ''}
            onChange={({ target }) => {
              const start = starts[target.value];
              if (start) mapping.setOrigin(row, start);
              else mapping.unlink(row);
            }}
          />
          {origin && (
            <NativeSelect
              label="Written to"
              disabled={isReadOnly}
              data={[
                { value: '', label: 'New and existing records' },
                { value: 'insert', label: 'New records only' },
                { value: 'update', label: 'Existing records only' },
              ]}
              value={textOf(settings.on)}
              onChange={({ target }) => mapping.adjust(row, { on: target.value || undefined })}
            />
          )}
        </Inputs>
      )}
      <OriginDetails mapping={mapping} row={row} />
      {origin && origin !== 'value' && flag('required', 'Required: a row fails if this is blank')}
      {origin === 'from' && flag('optional', 'The column may be missing')}
    </Stack>
  );
}
