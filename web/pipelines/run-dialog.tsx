import { Button, Text, Textarea, TextInput } from '@mantine/core';
import { useState } from 'react';
import { request } from '../api/request.js';
import { useCheck } from '../editing/check.js';
import { type SavedFile, useDraft } from '../editing/draft.js';
import { BELOW } from '../editing/inputs.js';
import { Confirm } from '../parts/confirm.js';
import { Errors } from '../parts/issues.js';
import { isJson, type RunRequest } from './execution.js';
import { useOutline } from './outline.js';

const isValidInput = (input: string) => input.trim() === '' || isJson(input);

interface InputProps {
  label: string;
  description: string;
  value: string;
  onChange(json: string): void;
}

export function InputField({ label, description, value, onChange }: InputProps) {
  return (
    <Textarea
      {...BELOW}
      label={label}
      description={description}
      placeholder='{"id": 7}'
      autosize
      minRows={2}
      maxRows={12}
      spellCheck={false}
      styles={{ input: { fontFamily: 'var(--mantine-font-family-monospace)' } }}
      value={value}
      error={!isValidInput(value) && 'This is not JSON. Put names and texts in double quotes, as in {"status": "open"}'}
      onChange={({ target }) => onChange(target.value)}
    />
  );
}

interface Props {
  isPlan: boolean;
  last: RunRequest | undefined;
  onStart(order: RunRequest): void;
  onClose(): void;
}

export function RunDialog({ isPlan, last, onStart, onClose }: Props) {
  const { url, text, isDirty, saving, saved } = useDraft();
  const example = useOutline();
  const { errors, isStale } = useCheck();
  // A run starts with neither a limit nor the example, or it could do a part of the work, or write made-up values, unasked.
  const [limit, setLimit] = useState(isPlan ? String(last?.limit ?? '') : '');
  const [input, setInput] = useState(isPlan ? example.input : '');
  const planned = !isPlan && last?.isPlan && last.input !== '{}' && input === '' && last.input;
  const isLimit = /^(?:[1-9]\d{0,8})?$/.test(limit.trim());
  const known = isStale ? [] : errors;

  /** The server runs the file that it has, which must be the one in view. */
  async function savedText(): Promise<string> {
    if (isDirty) return (await saving.mutateAsync({})).text;
    if ((await request<SavedFile>(`GET ${url}`)).version === saved.version) return text;
    throw new Error('Someone has changed this pipeline since you opened it. Reload the page to see what would run');
  }

  async function start() {
    if (isPlan) example.setInput(input);
    onStart({
      isPlan,
      text: isPlan ? text : await savedText(),
      input: input.trim() || '{}',
      limit: Number(limit) || undefined,
    });
  }

  return (
    <Confirm
      title={isPlan ? 'Plan the pipeline' : 'Run the pipeline'}
      action={isPlan ? 'Plan' : isDirty ? 'Save and run' : 'Run'}
      isReady={isLimit && isValidInput(input) && known.length === 0}
      onConfirm={start}
      onClose={onClose}
    >
      <Errors title="Correct these first" issues={known.map(({ message }) => ({ message }))} />
      <Text size="sm">
        {isPlan
          ? 'A plan shows what the steps in view would change, saved or not. It writes nothing.'
          : 'A run writes to your tables and services.'}
      </Text>
      <TextInput
        {...BELOW}
        data-autofocus
        label="Limit"
        inputMode="numeric"
        placeholder="None"
        description="The most records that each search finds, and each import reads."
        value={limit}
        error={!isLimit && 'Give a whole number, 1 or more'}
        onChange={({ target }) => setLimit(target.value)}
      />
      <InputField
        label="Input"
        description="Optional. JSON that the steps see as trigger."
        value={input}
        onChange={setInput}
      />
      {planned && (
        <Button variant="default" size="xs" w="fit-content" onClick={() => setInput(planned)}>
          Use the plan’s input
        </Button>
      )}
    </Confirm>
  );
}
