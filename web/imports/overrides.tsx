import { Checkbox } from '@mantine/core';
import type { ShownIssue } from '../api/types.js';
import { suggests } from '../parts/remedies.js';

const LABELS = { force: 'Import it all the same', create: 'Make the missing table from the file' };

export type Overrides = Partial<Record<keyof typeof LABELS, true>>;

interface Props {
  overrides: Overrides;
  errors: ShownIssue[] | undefined;
  isLocked: boolean;
  onChange(overrides: Overrides): void;
}

/** Each is offered only once an error has it as its remedy. */
export function OverrideInputs({ overrides, errors = [], isLocked, onChange }: Props) {
  return (Object.keys(LABELS) as (keyof Overrides)[]).map(
    (name) =>
      (name in overrides || errors.some((error) => suggests(error, name === 'force' ? 'override' : name))) && (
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
