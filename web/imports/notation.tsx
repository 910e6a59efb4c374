// How a file writes its dates and numbers, where it cannot tell that itself.
import { Autocomplete, Button, Group, Select, Stack, Text } from '@mantine/core';
import { useState } from 'react';
import type { Choice, Problem } from '../api/answers.js';
import { Section } from '../parts/page.js';

export type Notation = Partial<Record<Choice['setting'], string>>;

const FORMATS = [
  'DD/MM/YYYY',
  'MM/DD/YYYY',
  'DD.MM.YYYY',
  'DD-MM-YYYY',
  'MM-DD-YYYY',
  'DD/MM/YY',
  'MM/DD/YY',
  'serial',
];
const MARKS = [
  { value: '.', label: 'Point, as in 1,234.50' },
  { value: ',', label: 'Comma, as in 1.234,50' },
];

const settingIn = ({ setting, value }: Choice) =>
  setting === 'dateFormat' ? value : `decimal ${value === '.' ? 'point' : 'comma'}`;

/** Asks the first open question. Its answer may settle the others. */
export function Question({ errors, onAnswer }: { errors: Problem[]; onAnswer(answer: Notation): void }) {
  const { choices = [], column, value } = errors.find((error) => error.choices) ?? {};
  const [first] = choices;
  if (!first) return null;
  const kind = first.setting === 'dateFormat' ? 'date' : 'number';
  return (
    <Section
      title={`Which ${kind} is ${value}?`}
      about={`${column ? `The column "${column}"` : 'The file'} does not show how it is to be read, and Lading never guesses. Your answer holds for each ${kind} in this file.`}
    >
      <Group>
        {choices.map((choice) => (
          <Button
            key={choice.value}
            variant="default"
            h="auto"
            py="sm"
            onClick={() => onAnswer({ [choice.setting]: choice.value })}
          >
            <Stack gap={2} align="flex-start" component="span">
              <Text span fw={600}>
                {choice.reading}
              </Text>
              <Text span size="sm" c="dimmed">
                {settingIn(choice)}
              </Text>
            </Stack>
          </Button>
        ))}
      </Group>
    </Section>
  );
}

interface Props {
  notation: Notation;
  isLocked: boolean;
  onChange(notation: Notation): void;
}

export function NotationInputs({ notation: { dateFormat = '', decimal }, isLocked, onChange }: Props) {
  const [typed, setTyped] = useState<string>();
  function commit(text = typed) {
    setTyped(undefined);
    if (text !== undefined && text.trim() !== dateFormat) onChange({ dateFormat: text.trim() || undefined });
  }
  return (
    <>
      <Autocomplete
        label="Date format"
        placeholder="Automatic"
        data={FORMATS}
        value={typed ?? dateFormat}
        onChange={setTyped}
        onOptionSubmit={commit}
        onBlur={() => commit()}
        onKeyDown={({ key }) => key === 'Enter' && commit()}
        disabled={isLocked}
        w={160}
      />
      <Select
        label="Decimal mark"
        data={[{ value: '', label: 'Automatic' }, ...MARKS]}
        value={decimal ?? ''}
        onChange={(value) => onChange({ decimal: value || undefined })}
        allowDeselect={false}
        disabled={isLocked}
        w={200}
      />
    </>
  );
}
