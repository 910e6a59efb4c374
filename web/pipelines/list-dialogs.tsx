import { Text, TextInput } from '@mantine/core';
import { useState } from 'react';
import { useLocation } from 'wouter';
import { queries, refresh } from '../api/queries.js';
import { request } from '../api/request.js';
import { Confirm } from '../parts/confirm.js';
import { hrefOf, routeOf, usePipelines } from './listed.js';

/** Makes a pipeline, or a copy of the `original`, and opens it. */
export function NameDialog({ original, onClose }: { original?: string; onClose(): void }) {
  const [typed, setTyped] = useState(original ? `${original}-copy` : '');
  const [, navigate] = useLocation();
  const name = typed.trim();
  const isTaken = usePipelines().data?.pipelines.some((each) => each.name.toLowerCase() === name.toLowerCase());
  async function make() {
    if (original) await request(`POST ${routeOf(original)}/copy`, { query: { name } });
    else await request(`PUT ${routeOf(name)}`, { json: { text: 'steps: []\n' } });
    navigate(hrefOf(name));
    void refresh('/api/pipelines');
  }
  return (
    <Confirm
      title={original ? `Copy ${original}` : 'New pipeline'}
      action={original ? 'Copy' : 'Create'}
      isReady={name !== '' && !isTaken}
      onConfirm={make}
      onClose={onClose}
    >
      <TextInput
        label="Name"
        description="Letters, digits, spaces, - and _"
        data-autofocus
        value={typed}
        error={isTaken && 'A pipeline has this name already.'}
        onChange={(event) => setTyped(event.target.value)}
      />
      {original && <Text size="sm">The copy gets no schedule and no trigger, so it does not start by itself.</Text>}
    </Confirm>
  );
}

export function DeleteDialog({ name, onClose }: { name: string; onClose(): void }) {
  async function remove() {
    await request(`DELETE ${routeOf(name)}`);
    queries.removeQueries({ queryKey: [routeOf(name)] });
    await refresh('/api/pipelines');
  }
  return (
    <Confirm title={`Delete ${name}?`} action="Delete" isDanger onConfirm={remove} onClose={onClose}>
      <Text size="sm">
        This cannot be undone, and whatever calls the pipeline will fail. Its past runs, and the records that they
        wrote, stay.
      </Text>
    </Confirm>
  );
}
