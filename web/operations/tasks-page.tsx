import { Badge, Button, Card, Group, Select, Stack } from '@mantine/core';
import { keepPreviousData } from '@tanstack/react-query';
import { useState } from 'react';
import { useGet } from '../api/queries.js';
import { part } from '../api/request.js';
import type { ConnectionSummary, Task, TaskList } from '../api/types.js';
import { Grid } from '../parts/grid.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { Pager, pageQuery } from '../parts/pager.js';
import { useCan } from '../shell/me.js';
import { TaskDialog } from './task-dialog.js';

const DATABASES = ['postgres', 'mysql', 'sqlite'];
const VIEWS = [
  { value: 'open', label: 'Open tasks' },
  { value: 'completed', label: 'Completed tasks' },
  { value: '', label: 'All tasks' },
];

function Tasks({ connection, list, status }: { connection: string; list: string; status: string }) {
  const canAnswer = useCan('importer');
  const [page, setPage] = useState(1);
  const [opened, setOpened] = useState<Task>();
  const query = useGet<TaskList & { total: number }>(
    `/api/tasks/${part(list)}`,
    { to: connection, status, ...pageQuery(page) },
    { placeholderData: keepPreviousData },
  );
  return (
    <Loaded query={query} what="the tasks">
      {({ questions, tasks, total }) => (
        <>
          {total === 0 && <Empty title={status ? `No task is ${status}` : 'The list has no tasks'} />}
          {total > 0 && (
            <Grid
              label="Tasks"
              rows={tasks}
              keyOf={({ task }) => task}
              columns={[
                { title: 'Task', isNumber: true, width: 60, cell: ({ task }) => task },
                {
                  title: 'Status',
                  width: 120,
                  cell: (task) => (
                    <Badge color={task.status === 'open' ? 'blue' : 'green'} miw="max-content">
                      {task.status === 'open' ? 'Open' : 'Completed'}
                    </Badge>
                  ),
                },
                ...questions.map((title) => ({
                  title,
                  cell: ({ answers }: Task) => <span className="value">{answers[title]}</span>,
                })),
                canAnswer && {
                  title: 'Actions',
                  width: 100,
                  cell: (task) => {
                    const verb = task.status === 'open' ? 'Answer' : 'Change';
                    return (
                      <Button
                        variant="default"
                        size="xs"
                        aria-label={`${verb} task ${task.task}`}
                        onClick={() => setOpened(task)}
                      >
                        {verb}
                      </Button>
                    );
                  },
                },
              ]}
            />
          )}
          <Pager page={page} total={total} onChange={setPage} />
          {opened && (
            <TaskDialog {...{ connection, list, questions }} task={opened} onClose={() => setOpened(undefined)} />
          )}
        </>
      )}
    </Loaded>
  );
}

function Lists({ databases }: { databases: string[] }) {
  const [connection, setConnection] = useState(databases.includes('main') ? 'main' : (databases[0] ?? ''));
  const [picked, setPicked] = useState('');
  const [status, setStatus] = useState('open');
  const query = useGet<{ lists: string[] }>('/api/tasks', { to: connection });
  const lists = query.data?.lists ?? [];
  const list = lists.includes(picked) ? picked : lists[0];
  const choosing = (set: (value: string) => void) => ({
    allowDeselect: false,
    onChange: (value: string | null) => set(value ?? ''),
  });
  return (
    <Stack>
      {(databases.length > 1 || list !== undefined) && (
        <Group>
          {databases.length > 1 && (
            <Select label="Connection" data={databases} value={connection} {...choosing(setConnection)} />
          )}
          {list !== undefined && <Select label="List" data={lists} value={list} searchable {...choosing(setPicked)} />}
          {list !== undefined && <Select label="Show" data={VIEWS} value={status} {...choosing(setStatus)} />}
        </Group>
      )}
      <Loaded query={query} what="the task lists">
        {() =>
          list === undefined ? (
            <Empty title="No task lists">
              A template or a pipeline that calls Task/Create makes one, with a task for each row.
            </Empty>
          ) : (
            <Tasks key={[connection, list, status].join('\n')} {...{ connection, list, status }} />
          )
        }
      </Loaded>
    </Stack>
  );
}

export default function TasksPage() {
  const query = useGet<{ connections: ConnectionSummary[] }>('/api/connections');
  return (
    <Page title="Tasks" about="Rows that wait for a person's answers.">
      <Card>
        <Loaded query={query} what="the connections">
          {({ connections }) => {
            const databases = connections.filter(({ kind }) => DATABASES.includes(kind ?? '')).map(({ name }) => name);
            if (databases.length > 0) return <Lists databases={databases} />;
            return <Empty title="No task lists">They are kept in a database, and no connection leads to one.</Empty>;
          }}
        </Loaded>
      </Card>
    </Page>
  );
}
