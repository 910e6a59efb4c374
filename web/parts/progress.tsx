import { Progress as Bar, Button, Group, Stack, Text } from '@mantine/core';
import type { Progress } from '../api/types.js';
import { counted, figure } from './wording.js';

const PHASES: Record<Progress['phase'], string> = {
  uploading: 'Sending the file',
  starting: 'Starting',
  queued: 'Waiting for a worker',
  surveying: 'Looking through the file',
  geocoding: 'Finding addresses',
  reading: 'Reading and checking rows',
  waiting: 'Waiting for another import into the same table',
  comparing: 'Comparing with the tables',
  writing: 'Writing',
  committing: 'Committing',
};

export function Working({ progress, onCancel }: { progress: Progress | undefined; onCancel?(): void }) {
  const { phase = 'starting', rows = 0, failed = 0, fraction = 0 } = progress ?? {};
  const isMeasured = ['uploading', 'surveying', 'reading'].includes(phase) && fraction > 0;
  return (
    <Stack gap="xs" aria-busy>
      <Group justify="space-between" mih={30}>
        <Text size="sm" fw={600} role="status">
          {PHASES[phase]}…
        </Text>
        <Group gap="sm">
          <Text size="sm" c="dimmed">
            {rows > 0 && counted(rows, 'row')}
            {failed > 0 && `, ${figure(failed)} failed`}
          </Text>
          {onCancel && phase !== 'committing' && (
            <Button variant="default" size="xs" onClick={onCancel}>
              Cancel
            </Button>
          )}
        </Group>
      </Group>
      <Bar value={isMeasured ? Math.round(fraction * 100) : 100} animated={!isMeasured} aria-label="Progress" />
    </Stack>
  );
}
