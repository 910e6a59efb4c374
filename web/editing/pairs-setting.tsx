import { ActionIcon, Autocomplete, Button, Group, Input, Stack, TextInput } from '@mantine/core';
import { IconPlus, IconX } from '@tabler/icons-react';
import { useState } from 'react';
import { useDraft } from './draft.js';
import { type Bound, LIST } from './inputs.js';
import { inline } from './yaml/print.js';
import { settingsOf, textOf } from './yaml/values.js';

interface Props extends Bound {
  /** What the two sides are called, such as `['Field', 'Column']`. */
  sides: [name: string, value: string];
  names?: string[];
  values?: string[];
}

const BLANK = { name: '', value: '', isWritten: false };

/** A map of names to single values. A pair is written only once it has both, as an empty value would mean something. */
export function PairsSetting({ path, label, description, sides, names = [], values = [] }: Props) {
  const { get, set, isReadOnly } = useDraft();
  const pairs = settingsOf(get(path));
  // The last row is written as soon as it is whole, so that going straight on to Save cannot lose it.
  const [{ name, value, isWritten }, setLast] = useState(BLANK);
  if (isWritten && pairs[name] !== value) setLast(BLANK);
  const listed = Object.entries(pairs).filter(([each]) => !isWritten || each !== name);
  const isListed = (wanted: string) => listed.some(([each]) => each === wanted);
  function setNew([newName, newValue]: [string, string]) {
    const isWhole = newName !== '' && newValue !== '' && !isListed(newName);
    if (isWritten) set([...path, name], undefined);
    if (isWhole) set([...path, newName], newValue);
    setLast({ name: newName, value: newValue, isWritten: isWhole });
  }
  const common = { ...LIST, flex: 1, miw: 0 };
  const [nameChoices, valueChoices] = [[...new Set(names)], [...new Set(values)]];
  return (
    <Input.Wrapper label={label} description={description} labelElement="div" role="group" aria-label={label}>
      <Stack gap={6} mt={6}>
        {listed.map(([each, given]) => (
          <Group key={each} gap="xs" wrap="nowrap">
            <TextInput flex={1} variant="filled" readOnly value={each} aria-label={sides[0]} />
            <Autocomplete
              {...common}
              aria-label={`${sides[1]} for ${each}`}
              data={valueChoices}
              readOnly={isReadOnly || typeof given === 'object'}
              value={typeof given === 'object' ? inline(given) : textOf(given)}
              onChange={(text) => set([...path, each], text)}
            />
            {!isReadOnly && (
              <ActionIcon
                variant="default"
                h={36}
                w={80}
                aria-label={`Remove ${each}`}
                onClick={() => set([...path, each], undefined)}
              >
                <IconX size={16} />
              </ActionIcon>
            )}
          </Group>
        ))}
        {isReadOnly && Object.keys(pairs).length === 0 && <Input.Description>None.</Input.Description>}
        {!isReadOnly && (
          <Group gap="xs" wrap="nowrap" align="flex-start">
            <Autocomplete
              {...common}
              aria-label={`New ${sides[0].toLowerCase()}`}
              placeholder={sides[0]}
              data={nameChoices}
              value={name}
              error={isListed(name) && 'It is there already'}
              onChange={(text) => setNew([text, value])}
            />
            <Autocomplete
              {...common}
              aria-label={`New ${sides[1].toLowerCase()}`}
              placeholder={sides[1]}
              data={valueChoices}
              value={value}
              onChange={(text) => setNew([name, text])}
            />
            <Button
              variant="default"
              w={80}
              px={0}
              leftSection={<IconPlus size={14} />}
              disabled={!isWritten}
              onClick={() => setLast(BLANK)}
            >
              More
            </Button>
          </Group>
        )}
      </Stack>
    </Input.Wrapper>
  );
}
