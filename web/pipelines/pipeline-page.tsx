import { Anchor, Button, Card, Stack, Tabs } from '@mantine/core';
import { IconEye, IconPlayerPlay } from '@tabler/icons-react';
import { useRef, useState } from 'react';
import { Link } from 'wouter';
import { useCheck } from '../editing/check.js';
import { useDraft } from '../editing/draft.js';
import { EditorPage, LoadedDraft } from '../editing/editor.js';
import { Findings } from '../editing/findings.js';
import { textOf } from '../editing/yaml/values.js';
import { Failure } from '../parts/loaded.js';
import { nameInPath } from '../parts/page.js';
import { When } from '../parts/when.js';
import { ArrangingContext, useArrangingState } from './arranging.js';
import { Blocks } from './blocks.js';
import { PipelineSettings } from './forms/pipeline-settings.js';
import { usePipelines } from './listed.js';
import { Details, Headline } from './outcome.js';
import { Outlined, useOutline } from './outline.js';
import { allSteps, stepAt } from './steps.js';
import { useTrial } from './trial.js';
import { TrialDialog } from './trial-dialog.js';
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
  const trial = useTrial(name);
  const [tab, setTab] = useState<string | null>('steps');
  const [asked, setAsked] = useState<'plan' | 'run'>();
  const details = useRef<HTMLDivElement>(null);
  const isStale = trial.order?.text !== text;
  const counts = isStale ? undefined : trial.result?.steps?.filter(({ pipeline }) => pipeline === undefined);
  const arranging = useArrangingState((step) => counts?.[allSteps(top).indexOf(step)]);

  function goToLine(line: number) {
    const path = [...errors, ...warnings].find((problem) => problem.line === line && problem.path)?.path ?? [];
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
        disabled={trial.isPending}
        onClick={() => setAsked('plan')}
      >
        Plan
      </Button>
      <Button
        variant="default"
        leftSection={<IconPlayerPlay size={16} />}
        disabled={trial.isPending}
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
            trial={trial}
            isStale={isStale}
            onDetails={() => {
              details.current?.focus({ preventScroll: true });
              details.current?.scrollIntoView();
            }}
          />
          {tab !== 'findings' && <Failure error={failure} title="Cannot check the pipeline" onRetry={validate} />}
          <Tabs value={tab} onChange={setTab} keepMounted={false}>
            <Tabs.List mb="md">
              <Tabs.Tab value="steps">Steps</Tabs.Tab>
              <Tabs.Tab value="settings">Settings and schedule</Tabs.Tab>
              {!isReadOnly && (
                <Tabs.Tab value="findings">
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
            <Tabs.Panel value="findings">
              <Card>
                <Findings onLine={goToLine} />
              </Card>
            </Tabs.Panel>
          </Tabs>
          <div ref={details} tabIndex={-1} className="details-of-trial">
            <Details trial={trial} isStale={isStale} />
          </div>
        </Stack>
      </EditorPage>
      {asked && (
        <TrialDialog
          isPlan={asked === 'plan'}
          last={trial.order}
          onStart={(order) => {
            show('form');
            setTab('steps');
            trial.start(order);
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
