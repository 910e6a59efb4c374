import { Button, Group, Modal, Stack } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { request } from '../api/request.js';
import type { Progress } from '../api/types.js';
import { useDraft } from '../editing/draft.js';
import { DropZone } from '../parts/drop-zone.js';
import { useFocusBack } from '../parts/focus.js';
import { Failure } from '../parts/loaded.js';
import { Working } from '../parts/progress.js';

function SampleDialog({ onClose }: { onClose(): void }) {
  const { url, set } = useDraft();
  const [progress, onProgress] = useState<Progress>();
  const storing = useMutation({
    mutationFn: (body: File) => request<{ sample: string }>(`POST ${url}/samples`, { body, onProgress }),
  });
  useFocusBack();
  function onSuccess({ sample }: { sample: string }) {
    set(['sample'], sample);
    onClose();
  }
  return (
    <Modal opened title="Choose a sample" onClose={onClose} returnFocus={false}>
      <Stack>
        {storing.isPending ? (
          <Working progress={progress} />
        ) : (
          <DropZone
            title="Drop a sample"
            about="It is kept with the template. Nothing is imported, and the links stay as they are."
            onFile={(file) => storing.mutate(file, { onSuccess })}
          />
        )}
        <Failure error={storing.error} />
      </Stack>
    </Modal>
  );
}

export function SampleButton() {
  const { get, isReadOnly } = useDraft();
  const [isOpen, setOpen] = useState(false);
  if (isReadOnly) return null;
  return (
    <Group>
      <Button variant="default" size="xs" onClick={() => setOpen(true)}>
        {get(['sample']) ? 'Use another sample' : 'Add a sample'}
      </Button>
      {isOpen && <SampleDialog onClose={() => setOpen(false)} />}
    </Group>
  );
}
