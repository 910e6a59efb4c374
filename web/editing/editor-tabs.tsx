import { Card, Stack, Tabs } from '@mantine/core';
import { IconAlertCircle } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { Findings, type Scope, useFindings } from './findings.js';

interface Props extends Scope {
  general: ReactNode;
  /** Without it there is no such tab. */
  fields?: ReactNode;
  errorHandling: ReactNode;
  first?: 'general' | 'fields';
}

export function EditorTabs({ general, fields, errorHandling, only, first = 'general' }: Props) {
  const { errors, warnings, isKnown } = useFindings(only);
  const findings = (
    <Card>
      <Findings only={only} />
    </Card>
  );
  const tabs = [
    ['general', 'General', general],
    ['fields', 'Fields', fields],
    ['errors', 'Error handling', errorHandling],
    ['findings', `Errors and warnings${isKnown ? ` (${errors.length + warnings.length})` : ''}`, findings],
  ] as const;
  const shown = tabs.filter(([, , content]) => content);
  const alarm = errors.length > 0 && <IconAlertCircle size={16} color="var(--mantine-color-error)" aria-hidden />;
  return (
    <Tabs defaultValue={first} keepMounted={false}>
      <Tabs.List mb="md">
        {shown.map(([id, title]) => (
          <Tabs.Tab key={id} value={id} leftSection={id === 'findings' && alarm}>
            {title}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      {shown.map(([id, , content]) => (
        <Tabs.Panel key={id} value={id}>
          <Stack>{content}</Stack>
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}
