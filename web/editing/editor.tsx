// The page around a file's forms: loading, saving, the YAML view and the guard.
import { Alert, Badge, Button, Group, SegmentedControl, Text } from '@mantine/core';
import { useHotkeys } from '@mantine/hooks';
import { IconArrowBackUp } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useRef } from 'react';
import { flushSync } from 'react-dom';
import { ApiError, part, request } from '../api/request.js';
import { IssueList } from '../parts/issues.js';
import { Failure, Loaded } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { counted } from '../parts/wording.js';
import { CheckContext, useCheck, useCheckState } from './check.js';
import { Conflict } from './conflict.js';
import { DraftContext, type Kind, type SavedFile, useDraft, useDraftState } from './draft.js';
import { useDraftBackup } from './draft-backup.js';
import { UnsavedGuard } from './unsaved-guard.js';
import { YamlView } from './yaml-view.js';
import './editing.css';

const backTo = (kind: Kind): [string, string] => [kind === 'templates' ? 'Templates' : 'Pipelines', `/${kind}`];

function Checked({ children }: { children: ReactNode }) {
  return <CheckContext value={useCheckState(useDraft())}>{children}</CheckContext>;
}

interface Around {
  kind: Kind;
  /** Gives the check, in place of the usual one. */
  Checker?: typeof Checked;
  children: ReactNode;
}

function DraftOf({ kind, file, Checker = Checked, children }: Around & { file: SavedFile }) {
  const draft = useDraftState(kind, file);
  useDraftBackup(draft);
  return (
    <DraftContext value={draft}>
      <Checker>
        {children}
        {draft.isDirty && <UnsavedGuard />}
      </Checker>
    </DraftContext>
  );
}

/**
 * Gives its children the draft (`useDraft`) and its check (`useCheck`). It reads the file once: reading it again would
 * pass someone else's change off as the version that was edited.
 */
export function LoadedDraft({ kind, name, Checker, children }: Around & { name: string }) {
  const query = useQuery({
    queryKey: ['opened', kind, name],
    queryFn: ({ signal }) => request<SavedFile>(`GET /api/${kind}/${part(name)}`, { signal }),
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 0,
  });
  if (query.data)
    return (
      <DraftOf key={name} kind={kind} file={query.data} Checker={Checker}>
        {children}
      </DraftOf>
    );
  return (
    <Page title={name} back={backTo(kind)}>
      <Loaded query={query} what={`the ${kind.slice(0, -1)}`}>
        {() => null}
      </Loaded>
    </Page>
  );
}

function SaveStatus() {
  const { isReadOnly, isDirty, saving } = useDraft();
  const { errors, isStale } = useCheck();
  return (
    <Group gap="xs" role="status">
      {isReadOnly && <Badge color="gray">Read only</Badge>}
      {isDirty && <Badge color="yellow">Unsaved changes</Badge>}
      {!isDirty && saving.isSuccess && <Badge color="green">Saved</Badge>}
      {!isStale && errors.length > 0 && <Badge color="red">{counted(errors.length, 'error')}</Badge>}
    </Group>
  );
}

interface Props {
  /** Default: the file's name. */
  title?: string;
  about?: ReactNode;
  /** Before Save. */
  actions?: ReactNode;
  /** The forms. They are rendered only while the text is YAML. */
  children: ReactNode;
}

export function EditorPage({ title, about, actions, children }: Props) {
  const { kind, name, view, show, syntaxError, editError, isReadOnly, isDirty, undo, saving } = useDraft();
  const saveButton = useRef<HTMLButtonElement>(null);
  function saveByKey() {
    // Some inputs take what was typed, or drop it, only when they are left, as they are by a click on Save.
    const input = document.activeElement;
    if (input instanceof HTMLInputElement) {
      flushSync(() => input.blur());
      input.focus({ preventScroll: true });
    }
    saveButton.current?.click();
  }
  useHotkeys([['mod+S', saveByKey]], [], true);
  const isConflict = saving.error instanceof ApiError && saving.error.status === 409;
  const views = [
    { value: 'form', label: 'Form' },
    { value: 'yaml', label: 'YAML' },
  ];
  const { error } = saving;
  useEffect(() => {
    // Save can be pressed far below the place where its failure is shown.
    if (error) scrollTo(0, 0);
  }, [error]);
  return (
    <Page
      title={title || name}
      about={about}
      back={backTo(kind)}
      badge={<SaveStatus />}
      actions={
        <>
          <SegmentedControl
            className="views"
            aria-label="View"
            data={views}
            value={view}
            onChange={(to) => show(to === 'yaml' ? to : 'form')}
          />
          {!isReadOnly && (
            <Button variant="default" leftSection={<IconArrowBackUp size={16} />} disabled={!undo} onClick={undo}>
              Undo
            </Button>
          )}
          {actions}
          {!isReadOnly && (
            <Button ref={saveButton} onClick={() => saving.mutate({})} loading={saving.isPending} disabled={!isDirty}>
              Save
            </Button>
          )}
        </>
      }
    >
      {isConflict ? <Conflict key={saving.submittedAt} /> : <Failure error={saving.error} title="Not saved" />}
      {editError && (
        <div className="in-view">
          <Failure error={editError} title="Not changed" />
        </div>
      )}
      {view === 'yaml' && <YamlView />}
      {view === 'form' && syntaxError && (
        <Alert color="red" title="The file is not valid YAML">
          <IssueList issues={[syntaxError]} />
          <Text size="sm">The forms can be used once that is corrected.</Text>
          <Button variant="default" size="xs" mt="sm" onClick={() => show('yaml', syntaxError.line)}>
            Open the YAML
          </Button>
        </Alert>
      )}
      {/* The forms stay, so that the open tab and field are still open after a look at the YAML. */}
      {!syntaxError && <div hidden={view !== 'form'}>{children}</div>}
      <span className="editor" hidden />
    </Page>
  );
}
