import { Badge } from '@mantine/core';
import type { RunSummary } from '../api/types.js';

export const STATUSES: Record<RunSummary['status'], [label: string, colour: string]> = {
  completed: ['Completed', 'green'],
  partial: ['Some rows failed', 'yellow'],
  validation_error: ['File refused', 'red'],
  validation_failed: ['Validation failed', 'red'],
  error: ['Error', 'red'],
  interrupted: ['Interrupted', 'red'],
  running: ['Running', 'blue'],
  queued: ['Queued', 'blue'],
  undone: ['Undone', 'gray'],
};

export function Status({ of }: { of: RunSummary['status'] }) {
  const [label, colour] = STATUSES[of];
  return (
    <Badge color={colour} miw="max-content">
      {label}
    </Badge>
  );
}
