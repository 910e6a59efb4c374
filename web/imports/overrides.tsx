import { Checkbox } from '@mantine/core';
import type { Problem } from '../api/answers.js';

const LABELS = { force: 'Import it all the same', create: 'Make the missing table from the file' };

export type Overrides = Partial<Record<keyof typeof LABELS, true>>;

interface Props {
  overrides: Overrides;
  errors: Problem[] | undefined;
  isLocked: boolean;
  onChange(overrides: Overrides): void;
}

/** Each is offered only once a refusal has named it as the remedy. */
export function OverrideInputs({ overrides, errors = [], isLocked, onChange }: Props) {
  return (Object.keys(LABELS) as (keyof Overrides)[]).map(
    (name) =>
      (name in overrides || errors.some(({ message }) => message.includes(`add --${name}`))) && (
        <Checkbox
          key={name}
          label={LABELS[name]}
          checked={overrides[name] ?? false}
          disabled={isLocked}
          onChange={({ target }) => onChange({ ...overrides, [name]: target.checked || undefined })}
        />
      ),
  );
}
