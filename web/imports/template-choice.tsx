import { Select } from '@mantine/core';
import type { TemplateSummary } from '../api/types.js';

interface Props {
  templates: TemplateSummary[];
  /** The names of those that fit the file, best first. */
  matching: string[];
  value: string | undefined;
  isLocked: boolean;
  onChange(name: string): void;
}

export function TemplateChoice({ templates, matching, value, isLocked, onChange }: Props) {
  const labels = new Map(templates.map(({ name, label }) => [name, label ? `${label} (${name})` : name]));
  const itemOf = (name: string) => ({ value: name, label: labels.get(name) ?? name });
  const others = templates.map(({ name }) => name).filter((name) => !matching.includes(name));
  const groups = [
    { group: 'Fits this file', items: matching.map(itemOf) },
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
