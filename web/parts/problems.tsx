import { Alert, Stack, Text } from '@mantine/core';
import { IconAlertCircle, IconAlertTriangle } from '@tabler/icons-react';
import type { Problem } from '../api/answers.js';
import { withoutFlags } from './advice.js';
import { figure } from './wording.js';

function placeOf({ file, line, column, message }: Problem): string {
  const isUnnamed = column !== undefined && !message.startsWith(`Column "${column}"`);
  const place = [file, line !== undefined && `line ${figure(line)}`, isUnnamed && `column "${column}"`];
  return place
    .filter(Boolean)
    .join(', ')
    .replace(/^(?:line|column) /, (word) => word.replace(/./, (first) => first.toUpperCase()));
}

export function ProblemList({ problems }: { problems: Problem[] }) {
  const lines = new Map(problems.map((problem) => [placeOf(problem) + problem.message, problem]));
  return (
    <Stack component="ul" gap={4} m={0} p={0} style={{ listStyle: 'none' }}>
      {[...lines].map(([key, problem]) => (
        <Text component="li" key={key} size="sm" className="value">
          {placeOf(problem) && <b>{placeOf(problem)}: </b>}
          {withoutFlags(problem.message)}
        </Text>
      ))}
    </Stack>
  );
}

interface Props {
  problems: Problem[] | undefined;
  title?: string;
}

export function Errors({ problems = [], title }: Props) {
  if (problems.length === 0) return null;
  return (
    <Alert color="red" title={title} icon={<IconAlertCircle />}>
      <ProblemList problems={problems} />
    </Alert>
  );
}

export function Warnings({ problems = [], title }: Props) {
  if (problems.length === 0) return null;
  return (
    <Alert color="yellow" title={title} icon={<IconAlertTriangle />} role="status">
      <ProblemList problems={problems} />
    </Alert>
  );
}
