// How a file writes its dates and numbers, where it cannot tell that itself.
import { Autocomplete, Button, Group, Select, Stack, Text } from '@mantine/core';
import { useState } from 'react';
import type { Choice, ShownIssue } from '../api/types.js';
import { Arrival } from '../parts/focus.js';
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

/** Only the first is asked, since its answer may settle the others. */
export const questionIn = (errors: ShownIssue[] = []) => errors.find(({ choices }) => choices);

interface QuestionProps {
  issue: ShownIssue;
  /** The answer is to rewrite a value that was typed, and to set nothing. */
  isOfTyped?: boolean;
  onAnswer(choice: Choice): void;
}

export function Question({ issue: { choices = [], column, value }, isOfTyped, onAnswer }: QuestionProps) {
  const [first] = choices;
  if (!first) return null;
  const kind = first.setting === 'dateFormat' ? 'date' : 'number';
  const reach = isOfTyped ? 'only where you typed this' : `for each ${kind} in this file`;
  return (
    <Arrival>
      <Section
        title={`Which ${kind} is ${value}?`}
        about={`${column ? `The column "${column}"` : 'The file'} does not show how it is to be read, and Lading never guesses. Your answer holds ${reach}.`}
      >
        <Group align="stretch">
          {choices.map((choice) => (
            <Button key={choice.value} variant="default" h="auto" py="sm" onClick={() => onAnswer(choice)}>
              <Stack gap={2} align="flex-start" component="span">
                <Text span fw={600}>
                  {choice.reading}
                </Text>
                <Text span size="sm" c="dimmed">
                  {settingIn(choice)}
                </Text>
                {choice.against && !isOfTyped && (
                  <Text span size="sm" fw={600} ta="left" className="value">
                    The column "{choice.against}" is written another way, and would be misread.
                  </Text>
                )}
              </Stack>
            </Button>
          ))}
        </Group>
      </Section>
    </Arrival>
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
