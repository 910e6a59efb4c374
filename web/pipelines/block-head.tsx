import { Badge, Group, Text, UnstyledButton } from '@mantine/core';
import { IconChevronDown, IconChevronRight, IconGripVertical } from '@tabler/icons-react';
import type { KeyboardEvent } from 'react';
import { useCheckResults } from '../editing/check-results.js';
import { useDraft } from '../editing/draft.js';
import { textOf } from '../editing/yaml/values.js';
import { counted, figure } from '../parts/wording.js';
import { KindIcon } from './add-dialog.js';
import { useArranging } from './arranging.js';
import { BlockTools } from './block-tools.js';
import { useDropping } from './dropping.js';
import { wordsOf } from './kinds.js';
import { useOutline, useOwnIssues } from './outline.js';
import { type Direction, gapAt, idOf, movesOf, type Step } from './steps.js';

const KEYS: Record<string, Direction> = { ArrowUp: 'up', ArrowDown: 'down', ArrowRight: 'in', ArrowLeft: 'out' };

export function BlockHead({ step, isOpen }: { step: Step; isOpen: boolean }) {
  const { isReadOnly } = useDraft();
  const { top } = useOutline();
  const { toggle, move, countsOf, setDragged } = useArranging();
  const { errors, warnings } = useCheckResults(useOwnIssues(step));
  const [inner] = step.lists;
  const dropping = useDropping(gapAt(step), inner ? { list: inner.path, index: 0 } : gapAt(step, 1));
  const { name, summary } = wordsOf(step);
  const [label, description] = [textOf(step.settings.label), textOf(step.settings.description)];
  const counts = countsOf(step);
  const issue = errors[0] ?? warnings[0];
  const Chevron = isOpen ? IconChevronDown : IconChevronRight;

  function onKeyDown(event: KeyboardEvent) {
    const direction = KEYS[event.key];
    if (!event.altKey || !direction || isReadOnly) return;
    event.preventDefault();
    move(step, movesOf(top, step)[direction]);
  }

  return (
    <Group
      className="block-head"
      gap={6}
      {...dropping}
      draggable={!isReadOnly}
      onDragStart={({ dataTransfer }) => {
        dataTransfer.setData('application/x-lading-step', '');
        setDragged(step);
      }}
      onDragEnd={() => setDragged(undefined)}
    >
      {!isReadOnly && <IconGripVertical size={16} className="grip" aria-hidden />}
      <UnstyledButton
        id={idOf(step.path)}
        className="block-title"
        aria-expanded={isOpen}
        onClick={() => toggle(step)}
        onKeyDown={onKeyDown}
      >
        <Chevron size={16} aria-hidden />
        {step.kind && <KindIcon kind={step.kind} />}
        <span>
          <Text span display="block" size="sm" className="value">
            <b>{label || name}</b> {label ? <Text span inherit c="dimmed">{`${name} ${summary}`}</Text> : summary}
          </Text>
          {description && (
            <Text span size="xs" c="dimmed" lineClamp={2} className="value">
              {description}
            </Text>
          )}
          {issue && (
            <Text span size="xs" c={errors.length > 0 ? 'red' : 'yellow'} lineClamp={2} className="value">
              {issue.message}
            </Text>
          )}
        </span>
      </UnstyledButton>
      {errors.length > 0 && <Badge color="red">{counted(errors.length, 'error')}</Badge>}
      {warnings.length > 0 && <Badge color="yellow">{counted(warnings.length, 'warning')}</Badge>}
      {counts && (
        <Badge color="gray">
          {counted(counts.runs, 'run')} · {counted(counts.calls, 'call')}
        </Badge>
      )}
      {counts && counts.failed > 0 && <Badge color="red">{figure(counts.failed)} failed</Badge>}
      {!isReadOnly && <BlockTools step={step} />}
    </Group>
  );
}
