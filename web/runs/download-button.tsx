import { Button, Modal } from '@mantine/core';
import { IconDownload } from '@tabler/icons-react';
import { useMutation } from '@tanstack/react-query';
import { download, type Query } from '../api/request.js';
import { Failure } from '../parts/loaded.js';

export function DownloadButton({ path, query, children }: { path: `/api/${string}`; query?: Query; children: string }) {
  const { mutate, reset, isPending, error } = useMutation({ mutationFn: () => download(path, query) });
  return (
    <>
      <Button variant="default" leftSection={<IconDownload size={16} />} loading={isPending} onClick={() => mutate()}>
        {children}
      </Button>
      <Modal opened={error !== null} onClose={reset} title="Cannot download the file">
        <Failure error={error} />
      </Modal>
    </>
  );
}
