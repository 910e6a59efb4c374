import { Card, Stack, Tabs } from '@mantine/core';
import { IconAlertCircle } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { CheckResults, type Scope, useCheckResults } from './check-results.js';

interface Props extends Scope {
  general: ReactNode;
  /** Without it there is no such tab. */
  fields?: ReactNode;
  errorHandling: ReactNode;
  first?: 'general' | 'fields';
}

export function EditorTabs({ general, fields, errorHandling, only, first = 'general' }: Props) {
  const { errors, warnings, isKnown } = useCheckResults(only);
  const issues = (
    <Card>
      <CheckResults only={only} />
    </Card>
  );
  const tabs = [
    ['general', 'General', general],
    ['fields', 'Fields', fields],
    ['errors', 'Error handling', errorHandling],
    ['issues', `Errors and warnings${isKnown ? ` (${errors.length + warnings.length})` : ''}`, issues],
  ] as const;
  const shown = tabs.filter(([, , content]) => content);
  const alarm = errors.length > 0 && <IconAlertCircle size={16} color="var(--mantine-color-error)" aria-hidden />;
  return (
    <Tabs defaultValue={first} keepMounted={false}>
      <Tabs.List mb="md">
        {shown.map(([id, title]) => (
          <Tabs.Tab key={id} value={id} leftSection={id === 'issues' && alarm}>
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
