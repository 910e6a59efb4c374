import { ActionIcon, Anchor, Badge, Button, Card, Group, Stack, Text, Tooltip } from '@mantine/core';
import { IconCopy, IconPlus, IconTrash } from '@tabler/icons-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { Grid } from '../parts/grid.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { When } from '../parts/when.js';
import { LastRun } from '../runs/last-run.js';
import { useCan } from '../shell/me.js';
import { DeleteDialog, NameDialog } from './list-dialogs.js';
import { hrefOf, type Listed, startsOf, usePipelines } from './listed.js';

type Dialog = { to: 'make'; name?: undefined } | { to: 'copy' | 'delete'; name: string };

function Name({ of: { name, description, errors } }: { of: Listed }) {
  return (
    <>
      <Group gap="xs">
        <Anchor component={Link} href={hrefOf(name)} fw={600} size="sm" className="value">
          {name}
        </Anchor>
        {errors.length > 0 && <Badge color="red">Needs attention</Badge>}
      </Group>
      <Text size="sm" c="dimmed" className="value" lineClamp={2}>
        {description ?? errors[0]?.message}
      </Text>
    </>
  );
}

export default function PipelinesPage() {
  const pipelines = usePipelines();
  const canEdit = useCan('admin');
  const [dialog, setDialog] = useState<Dialog>();
  const close = () => setDialog(undefined);
  const actions = ({ name }: Listed) => (
    <Group gap={4} wrap="nowrap">
      {(
        [
          ['copy', 'Copy', IconCopy],
          ['delete', 'Delete', IconTrash],
        ] as const
      ).map(([to, verb, Icon]) => (
        <Tooltip key={to} label={verb}>
          <ActionIcon
            variant="subtle"
            color="gray"
            aria-label={`${verb} ${name}`}
            onClick={() => setDialog({ to, name })}
          >
            <Icon size={18} />
          </ActionIcon>
        </Tooltip>
      ))}
    </Group>
  );
  return (
    <Page
      title="Pipelines"
      about="A pipeline moves records between your databases and services, step by step."
      actions={
        canEdit && (
          <Button leftSection={<IconPlus size={16} />} onClick={() => setDialog({ to: 'make' })}>
            New pipeline
          </Button>
        )
      }
    >
      <Loaded query={pipelines} what="the pipelines">
        {({ pipelines: rows }) => (
          <Card>
            {rows.length === 0 ? (
              <Empty title="No pipelines yet">
                {canEdit
                  ? 'Choose New pipeline, and add its steps. You can see what it would change before it writes anything.'
                  : 'An administrator can make one.'}
              </Empty>
            ) : (
              <Grid
                label="Pipelines"
                rows={rows}
                keyOf={({ name }) => name}
                columns={[
                  { title: 'Pipeline', cell: (row) => <Name of={row} /> },
                  {
                    title: 'Starts',
                    cell: (row) => (
                      <Stack gap={0}>
                        {startsOf(row).map((words) => (
                          <span key={words}>{words}</span>
                        ))}
                      </Stack>
                    ),
                  },
                  { title: 'Last run', cell: (row) => <LastRun run={row.last} /> },
                  { title: 'Next run', cell: ({ next }) => next && <When at={next} /> },
                  canEdit && { title: 'Actions', width: 80, cell: actions },
                ]}
              />
            )}
          </Card>
        )}
      </Loaded>
      {dialog?.to === 'delete' ? (
        <DeleteDialog name={dialog.name} onClose={close} />
      ) : (
        dialog && <NameDialog original={dialog.name} onClose={close} />
      )}
    </Page>
  );
}
