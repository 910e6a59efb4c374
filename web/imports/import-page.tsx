import { useEffect, useState } from 'react';
import { Empty } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { useCan } from '../shell/me.js';
import { choose, chosenFile } from './chosen.js';
import { FileDrop } from './file-drop.js';
import { FileImport } from './file-import.js';

export default function ImportPage() {
  const [chosen, setChosen] = useState(chosenFile);
  const canImport = useCan('importer');
  // Going back to this page must not offer the same file again.
  useEffect(() => choose(undefined), []);
  if (chosen && canImport) return <FileImport chosen={chosen} onAnother={() => setChosen(undefined)} />;
  return (
    <Page title="Import a file" back={['Runs', '/']}>
      {canImport ? (
        <FileDrop onFile={(file) => setChosen({ file })} />
      ) : (
        <Empty title="A viewer cannot import">Ask an administrator for a token with the role importer.</Empty>
      )}
    </Page>
  );
}
