import { Text, Textarea, TextInput } from '@mantine/core';
import { useState } from 'react';
import { ask } from '../api/request.js';
import { useCheck } from '../editing/check.js';
import { type SavedFile, useDraft } from '../editing/draft.js';
import { BELOW } from '../editing/inputs.js';
import { Confirm } from '../parts/confirm.js';
import { Errors } from '../parts/problems.js';
import { useOutline } from './outline.js';
import { isJson, type Order } from './trial.js';

const isSound = (input: string) => input.trim() === '' || isJson(input);

export function InputField({ label, description }: { label: string; description: string }) {
  const { input, setInput } = useOutline();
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
      value={input}
      error={!isSound(input) && 'This is not JSON. Put names and texts in double quotes, as in {"status": "open"}'}
      onChange={({ target }) => setInput(target.value)}
    />
  );
}

interface Props {
  isPlan: boolean;
  /** That of the last plan. A run never starts with one, or it would do only a part of the work unasked. */
  lastLimit: number | undefined;
  onStart(order: Order): void;
  onClose(): void;
}

export function TrialDialog({ isPlan, lastLimit, onStart, onClose }: Props) {
  const { url, text, isDirty, saving, saved } = useDraft();
  const { input } = useOutline();
  const { errors, isStale } = useCheck();
  const [limit, setLimit] = useState(isPlan ? String(lastLimit ?? '') : '');
  const isLimit = /^(?:[1-9]\d{0,8})?$/.test(limit.trim());
  const known = isStale ? [] : errors;

  /** The server runs the file that it has, which must be the one in view. */
  async function savedText(): Promise<string> {
    if (isDirty) return (await saving.mutateAsync({})).text;
    if ((await ask<SavedFile>(`GET ${url}`)).version === saved.version) return text;
    throw new Error('Someone has changed this pipeline since you opened it. Reload the page to see what would run');
  }

  async function start() {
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
      isReady={isLimit && isSound(input) && known.length === 0}
      onConfirm={start}
      onClose={onClose}
    >
      <Errors title="Mend these first" problems={known.map(({ message }) => ({ message }))} />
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
      <InputField label="Input" description="Optional. JSON that the steps see as trigger." />
    </Confirm>
  );
}
