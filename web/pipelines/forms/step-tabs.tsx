import { Card, Divider, Stack, Text } from '@mantine/core';
import type { ComponentType } from 'react';
import type { StepKind } from '../../api/types.js';
import { EditorTabs } from '../../editing/editor-tabs.js';
import { ChoiceSetting, Inputs, TextSetting } from '../../editing/inputs.js';
import { useOwnIssues } from '../outline.js';
import { CallForm, InvokeForm } from './calling-forms.js';
import type { Of } from './common.js';
import { FetchForm, ImportForm, WatchForm } from './file-forms.js';
import { EachChildForm, EachForm, IfForm, SearchForm } from './finding-forms.js';
import { ImportFields, StepFields } from './step-fields.js';
import { AddForm, CommitForm, PrepareForm, UpsertForm } from './writing-forms.js';

const FORMS: Record<StepKind, ComponentType<Of>> = {
  search: SearchForm,
  each: EachForm,
  eachChild: EachChildForm,
  if: IfForm,
  upsert: UpsertForm,
  prepare: PrepareForm,
  add: AddForm,
  commit: CommitForm,
  import: ImportForm,
  fetch: FetchForm,
  watch: WatchForm,
  invoke: InvokeForm,
  call: CallForm,
};

const ON_ERROR: Record<string, string> = {
  log: 'It is listed in the result, and the run goes on.',
  ignore: 'It is counted under this step and not listed, and the run goes on.',
  stop: 'The run ends as an error. What was written before stays.',
};

function ErrorHandling({ step }: Of) {
  const inherited =
    step.kind === 'add' ? 'The loop around it decides, or else the commit.' : 'The loop around it decides.';
  return (
    <Card>
      <Inputs>
        <ChoiceSetting
          path={step.at('onError')}
          label="When a record fails"
          description={
            ON_ERROR[String(step.settings.onError)] ??
            `${inherited} If nothing says otherwise, it is listed and the run goes on.`
          }
          choices={[
            [undefined, 'Default'],
            ['log', 'List it, and go on'],
            ['ignore', 'Ignore it, and go on'],
            ['stop', 'Stop the run'],
          ]}
        />
      </Inputs>
      {step.lists.length > 0 && (
        <Text size="sm" c="dimmed" mt="sm">
          This is also the default of the steps inside.
        </Text>
      )}
    </Card>
  );
}

export function StepTabs({ step }: Of) {
  const only = useOwnIssues(step);
  const { kind, settings } = step;
  if (!kind)
    return (
      <Text size="sm" mt="xs">
        This is no kind of step that Lading knows. Remove it, or correct it in the YAML view.
      </Text>
    );
  const Form = FORMS[kind];
  const general = (
    <Card style={{ overflow: 'visible' }}>
      <Stack>
        <Form step={step} />
        <Divider />
        <Inputs>
          <TextSetting path={step.at('label')} label="Label" description="Its name in results and errors." />
          <TextSetting path={step.at('description')} label="Description" />
        </Inputs>
      </Stack>
    </Card>
  );
  const fields =
    kind === 'add' || kind === 'upsert' ? (
      <StepFields step={step} />
    ) : (
      kind === 'import' && 'table' in settings && <ImportFields step={step} />
    );
  return <EditorTabs general={general} fields={fields} errorHandling={<ErrorHandling step={step} />} only={only} />;
}
