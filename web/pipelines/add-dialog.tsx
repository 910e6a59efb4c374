import { Group, Modal, SimpleGrid, Stack, Text, ThemeIcon, Title, UnstyledButton } from '@mantine/core';
import type { StepKind } from '../api/types.js';
import { GROUPS, KINDS } from './kinds.js';

interface Props {
  /** The kinds that are not allowed at this position. */
  without: StepKind[];
  onChoose(kind: StepKind): void;
  onClose(): void;
}

export function KindIcon({ kind }: { kind: StepKind }) {
  const { icon: Icon, group } = KINDS[kind];
  return (
    <ThemeIcon variant="light" color={GROUPS[group]} size={32} component="span">
      <Icon size={18} />
    </ThemeIcon>
  );
}

export function AddDialog({ without, onChoose, onClose }: Props) {
  const kinds = (Object.keys(KINDS) as StepKind[]).filter((kind) => !without.includes(kind));
  return (
    <Modal opened title="Add a step" size={900} onClose={onClose} returnFocus={false}>
      <Stack gap="sm">
        {Object.keys(GROUPS).map((group) => (
          <div key={group}>
            <Title order={3} size="sm" c="dimmed" mb={4}>
              {group}
            </Title>
            <SimpleGrid cols={{ base: 1, sm: 3 }} spacing="xs" verticalSpacing="xs">
              {kinds
                .filter((kind) => KINDS[kind].group === group)
                .map((kind) => (
                  <UnstyledButton
                    key={kind}
                    className="kind"
                    data-autofocus={kind === kinds[0] || undefined}
                    onClick={() => onChoose(kind)}
                  >
                    <Group component="span" wrap="nowrap" align="flex-start" gap="sm">
                      <KindIcon kind={kind} />
                      <span>
                        <Text span display="block" size="sm" fw={600}>
                          {KINDS[kind].name}
                        </Text>
                        <Text span display="block" size="xs" c="dimmed">
                          {KINDS[kind].about}
                        </Text>
                      </span>
                    </Group>
                  </UnstyledButton>
                ))}
            </SimpleGrid>
          </div>
        ))}
      </Stack>
    </Modal>
  );
}
