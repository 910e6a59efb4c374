import { Select } from '@mantine/core';
import type { TemplateSummary } from '../api/answers.js';

interface Props {
  templates: TemplateSummary[];
  /** The names of those that fit the file, best first. */
  fitting: string[];
  value: string | undefined;
  isLocked: boolean;
  onChange(name: string): void;
}

export function TemplateChoice({ templates, fitting, value, isLocked, onChange }: Props) {
  const labels = new Map(templates.map(({ name, label }) => [name, label ? `${label} (${name})` : name]));
  const itemOf = (name: string) => ({ value: name, label: labels.get(name) ?? name });
  const others = templates.map(({ name }) => name).filter((name) => !fitting.includes(name));
  const groups = [
    { group: 'Fits this file', items: fitting.map(itemOf) },
    { group: 'Others', items: others.map(itemOf) },
  ];
  return (
    <Select
      label="Template"
      placeholder="Choose one"
      data={groups.filter(({ items }) => items.length > 0)}
      value={value ?? null}
      onChange={(name) => name && onChange(name)}
      allowDeselect={false}
      searchable
      nothingFoundMessage="No such template"
      disabled={isLocked}
      w={260}
    />
  );
}
