// The steps as nested blocks. One at a time is open, with its forms.
import { Button, Group, Stack, Text, VisuallyHidden } from '@mantine/core';
import { IconPlus } from '@tabler/icons-react';
import type { StepKind } from '../api/types.js';
import { useDraft } from '../editing/draft.js';
import { Empty } from '../parts/loaded.js';
import { AddDialog } from './add-dialog.js';
import { useArranging } from './arranging.js';
import { BlockHead } from './block-head.js';
import { useDropping } from './dropping.js';
import { StepTabs } from './forms/step-tabs.js';
import { wordsOf } from './kinds.js';
import { useOutline } from './outline.js';
import { endOf, idOf, loopAround, type Step, type StepList } from './steps.js';

const BRANCHES: Record<string, string> = { else: 'Otherwise', steps: '' };

function Block({ step }: { step: Step }) {
  const isOpen = useArranging().open === idOf(step.path);
  const { title } = wordsOf(step);
  return (
    <li className="block" data-open={isOpen || undefined} aria-label={title}>
      <BlockHead step={step} isOpen={isOpen} />
      {isOpen && (
        <section className="block-forms" aria-label="Settings of the step">
          <StepTabs key={step.kind} step={step} />
        </section>
      )}
      {step.lists.map((list) => {
        const branch = BRANCHES[String(list.path.at(-1))] ?? 'Then';
        return (
          <div key={branch} className="block-inside">
            {branch && (
              <Text size="xs" fw={600} c="dimmed" mb={4}>
                {branch}
              </Text>
            )}
            <List list={list} place={branch ? `under ${branch}` : 'in the loop'} />
          </div>
        );
      })}
    </li>
  );
}

function List({ list, place }: { list: StepList; place?: string }) {
  const { isReadOnly } = useDraft();
  const { startAdding } = useArranging();
  const dropping = useDropping(endOf(list));
  return (
    <>
      <ol className="blocks" aria-label={`Steps ${place ?? 'of the pipeline'}`}>
        {list.steps.map((step) => (
          <Block key={idOf(step.path)} step={step} />
        ))}
      </ol>
      {isReadOnly && place && list.steps.length === 0 && (
        <Text size="sm" c="dimmed">
          No steps.
        </Text>
      )}
      {!isReadOnly && (
        <Group {...dropping} justify={place || list.steps.length > 0 ? undefined : 'center'}>
          <Button
            id={idOf([...list.path, 'end'])}
            variant={place ? 'subtle' : 'light'}
            size={place ? 'compact-sm' : 'sm'}
            leftSection={<IconPlus size={14} />}
            onClick={() => startAdding(endOf(list))}
          >
            Add a step {place}
          </Button>
        </Group>
      )}
    </>
  );
}

export function Blocks() {
  const { isReadOnly } = useDraft();
  const { top, connections } = useOutline();
  const { adding, add, stopAdding, announcement } = useArranging();
  const without: StepKind[] = [
    ...(adding && loopAround(top, adding.list) ? (['prepare', 'commit'] as const) : []),
    ...(connections?.length === 0 ? (['upsert'] as const) : []),
  ];
  return (
    <Stack gap={0}>
      {top.steps.length === 0 && (
        <Empty title="No steps yet">
          Most pipelines start with a <b>Search</b>, go through what it finds with <b>For each</b>, and write each
          record with an <b>Upsert</b>.
        </Empty>
      )}
      <List list={top} />
      {!isReadOnly && top.steps.length > 1 && (
        <Text size="xs" c="dimmed" mt="sm">
          Drag a step to move it. By keyboard, Alt+↑ and Alt+↓ move it, and Alt+→ and Alt+← take it into and out of a
          loop.
        </Text>
      )}
      <VisuallyHidden role="status">{announcement}</VisuallyHidden>
      {adding && <AddDialog without={without} onChoose={add} onClose={stopAdding} />}
    </Stack>
  );
}
