import { Anchor, Button, Card, Stack, Tabs } from '@mantine/core';
import { IconEye, IconPlayerPlay } from '@tabler/icons-react';
import { useRef, useState } from 'react';
import { Link } from 'wouter';
import { useCheck } from '../editing/check.js';
import { CheckResults } from '../editing/check-results.js';
import { useDraft } from '../editing/draft.js';
import { EditorPage, LoadedDraft } from '../editing/editor.js';
import { textOf } from '../editing/yaml/values.js';
import { Failure } from '../parts/loaded.js';
import { nameInPath } from '../parts/page.js';
import { When } from '../parts/when.js';
import { ArrangingContext, useArrangingState } from './arranging.js';
import { Blocks } from './blocks.js';
import { useExecution } from './execution.js';
import { PipelineSettings } from './forms/pipeline-settings.js';
import { usePipelines } from './listed.js';
import { Details, Headline } from './outcome.js';
import { Outlined, useOutline } from './outline.js';
import { RunDialog } from './run-dialog.js';
import { allSteps, stepAt } from './steps.js';
import './pipelines.css';

function About() {
  const { name, get } = useDraft();
  const { last, next } = usePipelines().data?.pipelines.find((each) => each.name === name) ?? {};
  return (
    <>
      <div className="value">{textOf(get(['description']))}</div>
      {last && (
        <Anchor component={Link} href={`/runs/${last.run}`} inherit underline="always" mr="md">
          Last run: <When at={last.started} />
        </Anchor>
      )}
      {next && (
        <span>
          Next run: <When at={next} />
        </span>
      )}
    </>
  );
}

function PipelineEditor() {
  const { name, text, isReadOnly, show } = useDraft();
  const { top, errors = [], warnings = [] } = useOutline();
  const { isKnown, failure, validate } = useCheck();
  const execution = useExecution(name);
  const [tab, setTab] = useState<string | null>('steps');
  const [asked, setAsked] = useState<'plan' | 'run'>();
  const details = useRef<HTMLDivElement>(null);
  const isStale = execution.order?.text !== text;
  const counts = isStale ? undefined : execution.result?.steps?.filter(({ pipeline }) => pipeline === undefined);
  const arranging = useArrangingState((step) => counts?.[allSteps(top).indexOf(step)]);

  function goToLine(line: number) {
    const path = [...errors, ...warnings].find((issue) => issue.line === line && issue.path)?.path ?? [];
    const step = stepAt(top, path);
    if (path.length === 0) return show('yaml', line);
    setTab(path[0] === 'steps' ? 'steps' : 'settings');
    if (step) arranging.show(step.path);
  }

  const actions = !isReadOnly && (
    <>
      <Button
        variant="default"
        leftSection={<IconEye size={16} />}
        disabled={execution.isPending}
        onClick={() => setAsked('plan')}
      >
        Plan
      </Button>
      <Button
        variant="default"
        leftSection={<IconPlayerPlay size={16} />}
        disabled={execution.isPending}
        onClick={() => setAsked('run')}
      >
        Run
      </Button>
    </>
  );
  return (
    <>
      <EditorPage about={<About />} actions={actions}>
        <Stack>
          <Headline
            execution={execution}
            isStale={isStale}
            onDetails={() => {
              details.current?.focus({ preventScroll: true });
              details.current?.scrollIntoView();
            }}
          />
          {tab !== 'issues' && <Failure error={failure} title="Cannot check the pipeline" onRetry={validate} />}
          <Tabs value={tab} onChange={setTab} keepMounted={false}>
            <Tabs.List mb="md">
              <Tabs.Tab value="steps">Steps</Tabs.Tab>
              <Tabs.Tab value="settings">Settings and schedule</Tabs.Tab>
              {!isReadOnly && (
                <Tabs.Tab value="issues">
                  All errors and warnings{isKnown && ` (${errors.length + warnings.length})`}
                </Tabs.Tab>
              )}
            </Tabs.List>
            <Tabs.Panel value="steps">
              <ArrangingContext value={arranging}>
                <Blocks />
              </ArrangingContext>
            </Tabs.Panel>
            <Tabs.Panel value="settings">
              <PipelineSettings />
            </Tabs.Panel>
            <Tabs.Panel value="issues">
              <Card>
                <CheckResults onLine={goToLine} />
              </Card>
            </Tabs.Panel>
          </Tabs>
          <div ref={details} tabIndex={-1} className="details-of-trial">
            <Details execution={execution} isStale={isStale} />
          </div>
        </Stack>
      </EditorPage>
      {asked && (
        <RunDialog
          isPlan={asked === 'plan'}
          last={execution.order}
          onStart={(order) => {
            show('form');
            setTab('steps');
            execution.start(order);
            scrollTo(0, 0);
          }}
          onClose={() => setAsked(undefined)}
        />
      )}
    </>
  );
}

export default function PipelinePage() {
  return (
    <LoadedDraft kind="pipelines" name={nameInPath()} Checker={Outlined}>
      <PipelineEditor />
    </LoadedDraft>
  );
}
