import { Alert, Button, Code, Group, Text } from '@mantine/core';
import { IconAlertTriangle } from '@tabler/icons-react';
import { useState } from 'react';
import { useGet } from '../api/queries.js';
import { ApiError } from '../api/request.js';
import { Confirm } from '../parts/confirm.js';
import { Loaded } from '../parts/loaded.js';
import { type SavedFile, useDraft } from './draft.js';

function linesOnlyIn(text: string, other: string): string[] {
  const rest = other.split(/\r?\n/);
  return text.split(/\r?\n/).filter((line) => {
    const index = rest.indexOf(line);
    if (index >= 0) rest.splice(index, 1);
    return index < 0 && line.trim() !== '';
  });
}

function Lines({ title, lines }: { title: string; lines: string[] }) {
  if (lines.length === 0) return null;
  return (
    <div>
      <Text size="sm" fw={600}>
        {title}
      </Text>
      <Code block style={{ whiteSpace: 'pre-wrap' }}>
        {lines.join('\n')}
      </Code>
    </div>
  );
}

/** After a save that was refused, since the file is not the one that was read. */
export function Conflict() {
  const { url, saved, text, saving, load } = useDraft();
  const theirs = useGet<SavedFile>(url, {}, { gcTime: 0, staleTime: 0, refetchOnWindowFocus: false });
  const [choice, setChoice] = useState<'theirs' | 'mine'>();
  const isGone = theirs.error instanceof ApiError && theirs.error.status === 404;
  const close = () => setChoice(undefined);
  const title = `Not saved: someone else has ${isGone ? 'deleted' : 'changed'} this file`;
  return (
    <Alert color="yellow" icon={<IconAlertTriangle />} title={title}>
      <Text size="sm" mb="xs">
        Your changes are still here.
      </Text>
      {isGone ? (
        <Button variant="default" size="xs" onClick={() => saving.mutate({ version: null })}>
          Save it anew
        </Button>
      ) : (
        <Loaded query={{ ...theirs, data: theirs.isFetching ? undefined : theirs.data }} what="their version">
          {(file) => (
            <>
              <Lines title="Lines that they took out" lines={linesOnlyIn(saved.text, file.text)} />
              <Lines title="Lines that they put in" lines={linesOnlyIn(file.text, saved.text)} />
              <Group gap="xs" mt="sm">
                <Button variant="default" size="xs" onClick={() => setChoice('theirs')}>
                  Take their version
                </Button>
                <Button variant="default" size="xs" onClick={() => setChoice('mine')}>
                  Keep my version
                </Button>
              </Group>
              {choice === 'theirs' && (
                <Confirm
                  title="Take their version?"
                  action="Discard my changes"
                  isDanger
                  size="lg"
                  onConfirm={() => load(file)}
                  onClose={close}
                >
                  <Text size="sm">Your changes will be lost. Copy what you still need.</Text>
                  <Lines title="Lines that you put in" lines={linesOnlyIn(text, saved.text)} />
                </Confirm>
              )}
              {choice === 'mine' && (
                <Confirm
                  title="Keep your version?"
                  action="Replace their version"
                  isDanger
                  onConfirm={() => saving.mutate(file)}
                  onClose={close}
                >
                  <Text size="sm">Their changes will be lost, unless you have made them in your version too.</Text>
                </Confirm>
              )}
            </>
          )}
        </Loaded>
      )}
    </Alert>
  );
}
