import { TextInput } from '@mantine/core';
import { BELOW } from '../editing/inputs.js';
import { useTemplates } from './listed.js';

export function useNameProblem(name: string): string | undefined {
  const isTaken = useTemplates().data?.templates.some((each) => each.name.toLowerCase() === name.toLowerCase());
  return isTaken ? 'There is a template of this name already' : undefined;
}

export function NameInput({ value, onChange }: { value: string; onChange(name: string): void }) {
  return (
    <TextInput
      {...BELOW}
      data-autofocus
      label="Name"
      description="Up to 60 letters, digits, - and _. Watches and pipelines use it."
      maxLength={60}
      value={value}
      error={useNameProblem(value)}
      onChange={({ target }) => onChange(target.value)}
    />
  );
}
