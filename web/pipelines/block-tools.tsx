import { ActionIcon, Group, Menu, Text } from '@mantine/core';
import {
  IconArrowDown,
  IconArrowUp,
  IconCopy,
  IconDots,
  IconIndentDecrease,
  IconIndentIncrease,
  IconRowInsertBottom,
  IconRowInsertTop,
  IconTrash,
} from '@tabler/icons-react';
import { useRef } from 'react';
import { useArranging } from './arranging.js';
import { wordsOf } from './kinds.js';
import { useOutline } from './outline.js';
import { gapAt, idOf, movesOf, type Step, stepAt } from './steps.js';

const QUIET = { variant: 'subtle', color: 'gray' };

export function BlockTools({ step }: { step: Step }) {
  const { top } = useOutline();
  const { move, startAdding, copy, remove } = useArranging();
  const button = useRef<HTMLButtonElement>(null);
  const moves = movesOf(top, step);
  const { title } = wordsOf(step);
  const arrow = (way: 'up' | 'down', Icon: typeof IconArrowUp) => (
    <ActionIcon
      {...QUIET}
      id={`${idOf(step.path)}:${way}`}
      aria-label={`Move ${way}: ${title}`}
      title={`Move ${way}`}
      disabled={!moves[way]}
      bg={moves[way] ? undefined : 'transparent'}
      onClick={() => move(step, moves[way], `:${way}`)}
    >
      <Icon size={16} />
    </ActionIcon>
  );
  const sideways = (way: 'in' | 'out', Icon: typeof IconArrowUp, other: Step | undefined) =>
    other && (
      <Menu.Item leftSection={<Icon size={16} />} onClick={() => move(step, moves[way])}>
        <Text inherit truncate maw={280} component="div">
          Move {way === 'in' ? 'into' : 'out of'} “{wordsOf(other).title}”
        </Text>
      </Menu.Item>
    );
  return (
    <Group gap={2} wrap="nowrap">
      {arrow('up', IconArrowUp)}
      {arrow('down', IconArrowDown)}
      {/* Its own return of the focus comes late, and would take it from the step that was moved. */}
      <Menu
        position="bottom-end"
        withInitialFocusPlaceholder={false}
        returnFocus={false}
        onClose={() => button.current?.focus()}
      >
        <Menu.Target>
          <ActionIcon {...QUIET} ref={button} aria-label={`More for ${title}`}>
            <IconDots size={16} />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          {sideways('in', IconIndentIncrease, moves.in && stepAt(top, moves.in.list))}
          {sideways('out', IconIndentDecrease, stepAt(top, gapAt(step).list))}
          <Menu.Item leftSection={<IconRowInsertTop size={16} />} onClick={() => startAdding(gapAt(step))}>
            Add a step above
          </Menu.Item>
          <Menu.Item leftSection={<IconRowInsertBottom size={16} />} onClick={() => startAdding(gapAt(step, 1))}>
            Add a step below
          </Menu.Item>
          <Menu.Item leftSection={<IconCopy size={16} />} onClick={() => copy(step)}>
            Duplicate
          </Menu.Item>
          <Menu.Item leftSection={<IconTrash size={16} />} c="red" onClick={() => remove(step)}>
            {step.lists.some(({ steps }) => steps.length > 0) ? 'Remove, with its steps' : 'Remove'}
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
    </Group>
  );
}
