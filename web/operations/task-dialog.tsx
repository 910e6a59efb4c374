import { Checkbox, Textarea } from '@mantine/core';
import { useState } from 'react';
import { refresh } from '../api/queries.js';
import { part, request } from '../api/request.js';
import type { Task } from '../api/types.js';
import { Confirm } from '../parts/confirm.js';

interface Props {
  connection: string;
  list: string;
  questions: string[];
  task: Task;
  onClose(): void;
}

export function TaskDialog({ connection, list, questions, task, onClose }: Props) {
  // Only what was typed is sent, so that someone else's answer to another question stays.
  const [typed, setTyped] = useState(new Map<string, string>());
  const wasCompleted = task.status === 'completed';
  const [isCompleted, setCompleted] = useState(wasCompleted);
  const isLocked = wasCompleted && isCompleted;
  const firstOpen = questions.find((question) => !task.answers[question]);

  async function save() {
    const status = isCompleted === wasCompleted ? undefined : isCompleted ? 'completed' : 'open';
    const json = { answers: Object.fromEntries(isLocked ? [] : typed), status };
    await request(`POST /api/tasks/${part(list)}/${task.task}`, { query: { to: connection }, json });
    await refresh('/api/tasks');
  }

  return (
    <Confirm title={`Task ${task.task} of ${list}`} action="Save" onConfirm={save} onClose={onClose}>
      {questions.map((question) => (
        <Textarea
          key={question}
          label={question}
          autosize
          maxRows={6}
          readOnly={isLocked}
          data-autofocus={question === firstOpen || undefined}
          value={(isLocked ? undefined : typed.get(question)) ?? task.answers[question] ?? ''}
          onChange={({ target }) => setTyped(new Map(typed).set(question, target.value))}
        />
      ))}
      <Checkbox
        label="Completed"
        description={wasCompleted && 'Clear this to reopen the task and change its answers.'}
        checked={isCompleted}
        onChange={({ target }) => setCompleted(target.checked)}
      />
    </Confirm>
  );
}
