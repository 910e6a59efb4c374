import { Anchor, Badge, Card, Code, Stack, Text } from '@mantine/core';
import cronstrue from 'cronstrue';
import { Link } from 'wouter';
import type { Problem, RunSummary } from '../api/answers.js';
import { useGet } from '../api/queries.js';
import { part } from '../api/request.js';
import { Grid } from '../parts/grid.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Page, Section } from '../parts/page.js';
import { ProblemList } from '../parts/problems.js';
import { When } from '../parts/when.js';
import { figure } from '../parts/wording.js';
import { isOpen } from '../runs/run-table.js';
import { LastRun } from './last-run.js';

interface Pipeline {
  name: string;
  description: string | null;
  schedule: string | null;
  timezone?: string;
  trigger: 'webhook' | 'changes' | null;
  next: string | null;
  last: RunSummary | null;
  errors: Problem[];
}

function Cause({ pipeline: { name, schedule, timezone = 'UTC', trigger } }: { pipeline: Pipeline }) {
  return (
    <Stack gap={2}>
      {schedule && (
        <span>
          {cronstrue.toString(schedule, { use24HourTimeFormat: true, throwExceptionOnParseError: false })} in {timezone}{' '}
          <Code>{schedule}</Code>
        </span>
      )}
      {trigger === 'changes' && <span>When its table changes</span>}
      {trigger === 'webhook' && <Code className="value">POST /api/pipelines/{part(name)}/webhook</Code>}
    </Stack>
  );
}

function State({ pipeline: { errors, last } }: { pipeline: Pipeline }) {
  const [label, colour] =
    errors.length > 0 ? ['Failing', 'red'] : last && isOpen(last) ? ['At work', 'blue'] : ['Waiting', 'gray'];
  return (
    <Stack gap={4} align="flex-start" maw={360}>
      <Badge color={colour} miw="max-content">
        {label}
      </Badge>
      {errors.length > 0 && <ProblemList problems={errors} />}
    </Stack>
  );
}

function Queues() {
  const query = useGet<{ queues: { queue: string; waiting: number; running: number }[] }>(
    '/api/queues',
    {},
    { refetchInterval: 5000 },
  );
  return (
    <Section title="Queues">
      <Loaded query={query} what="the queues">
        {({ queues }) =>
          queues.length === 0 ? (
            <Text c="dimmed" size="sm">
              No run is waiting for a worker.
            </Text>
          ) : (
            <Grid
              label="Queues"
              rows={queues}
              columns={[
                { title: 'Queue', cell: ({ queue }) => queue },
                { title: 'Waiting', isNumber: true, cell: ({ waiting }) => figure(waiting) },
                { title: 'Running', isNumber: true, cell: ({ running }) => figure(running) },
              ]}
            />
          )
        }
      </Loaded>
    </Section>
  );
}

export default function SchedulesPage() {
  const query = useGet<{ pipelines: Pipeline[] }>('/api/pipelines', {}, { refetchInterval: 5000 });
  return (
    <Page
      title="Schedules"
      about="Pipelines that start by themselves: by the clock, on a change or by a webhook. Runs are shown in your own time zone."
    >
      <Card>
        <Loaded query={query} what="the schedules">
          {({ pipelines }) => {
            // One that cannot be read may have a schedule that is not firing.
            const rows = pipelines.filter(({ schedule, trigger, errors }) => schedule || trigger || errors.length > 0);
            if (rows.length === 0)
              return (
                <Empty title="Nothing is scheduled">
                  A pipeline is listed here once it has a schedule or a trigger.
                </Empty>
              );
            return (
              <Grid
                label="Schedules"
                rows={rows}
                columns={[
                  {
                    title: 'Pipeline',
                    cell: ({ name, description }) => (
                      <>
                        <Anchor component={Link} href={`/pipelines/${part(name)}`} inherit fw={600}>
                          {name}
                        </Anchor>
                        <Text size="sm" c="dimmed">
                          {description}
                        </Text>
                      </>
                    ),
                  },
                  { title: 'Starts', cell: (pipeline) => <Cause pipeline={pipeline} /> },
                  { title: 'State', cell: (pipeline) => <State pipeline={pipeline} /> },
                  { title: 'Last run', cell: ({ last }) => <LastRun run={last} /> },
                  { title: 'Next run', cell: ({ next }) => next && <When at={next} /> },
                ]}
              />
            );
          }}
        </Loaded>
      </Card>
      <Queues />
    </Page>
  );
}
