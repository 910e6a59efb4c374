import { Code, NativeSelect, Stack, Text } from '@mantine/core';
import { useDraft } from '../../editing/draft.js';
import { Inputs, LongTextSetting, TableSetting, TextSetting } from '../../editing/inputs.js';
import { useFieldsOf } from '../../editing/targets.js';
import { isSettings, textOf } from '../../editing/yaml/values.js';
import { Errors } from '../../parts/issues.js';
import { Section } from '../../parts/page.js';
import { useOutline } from '../outline.js';
import { InputField } from '../run-dialog.js';
import { RecordsConnection, usePipelineConnection } from './common.js';
import { ScheduleForm } from './schedule-form.js';

const TRIGGERS: Record<string, [label: string, written: unknown]> = {
  none: ['Nothing else', undefined],
  webhook: ['A call to its webhook', 'webhook'],
  changes: ['A new or changed record', { changes: {} }],
};

function ChangesForm() {
  const { get } = useDraft();
  const at = (name: string) => ['trigger', 'changes', name];
  const usual = usePipelineConnection();
  const connection = textOf(get(at('connection'))) || usual;
  const table = textOf(get(at('table')));
  const fields = useFieldsOf(connection, table).data?.fields ?? [];
  return (
    <>
      <RecordsConnection path={at('connection')} byDefault={usual} />
      <TableSetting path={at('table')} connection={connection} />
      <TextSetting
        path={at('by')}
        label="Field that tells of a change"
        description="A time or a rising number, such as updated_at."
        suggestions={fields.map(({ name }) => name)}
      />
    </>
  );
}

function TriggerForm() {
  const { get, set, isReadOnly, url } = useDraft();
  const { errors = [], input, setInput } = useOutline();
  const trigger = get(['trigger']);
  const kind = isSettings(trigger) ? 'changes' : trigger === 'webhook' ? 'webhook' : 'none';
  return (
    <Section title="Trigger" about="The steps can use the fields of what started the pipeline, such as trigger.id.">
      <Inputs>
        <NativeSelect
          label="Also started by"
          disabled={isReadOnly}
          data={Object.entries(TRIGGERS).map(([value, [label]]) => ({ value, label }))}
          value={kind}
          onChange={({ target }) => set(['trigger'], TRIGGERS[target.value]?.[1])}
        />
        {kind === 'changes' && <ChangesForm />}
      </Inputs>
      {kind === 'webhook' && (
        <Text size="sm" className="value">
          Send JSON or a form with POST to <Code>{`${location.origin}${url}/webhook`}</Code>, with an importer’s token.
        </Text>
      )}
      <Errors issues={errors.filter(({ path }) => path?.[0] === 'trigger').map(({ message }) => ({ message }))} />
      {!isReadOnly && (
        <InputField
          value={input}
          onChange={setInput}
          label="Example input"
          description="JSON that is used as the trigger in samples and plans, and offers its fields to the steps. It is not saved."
        />
      )}
    </Section>
  );
}

export function PipelineSettings() {
  const { errors = [] } = useOutline();
  const error = (setting: string) => errors.find(({ path }) => path?.[0] === setting)?.message;
  return (
    <Stack>
      <Section title="General">
        <LongTextSetting path={['description']} label="Description" />
        <Inputs>
          <RecordsConnection
            path={['connection']}
            byDefault="main"
            description="For the steps that name none."
            error={error('connection')}
          />
        </Inputs>
      </Section>
      <ScheduleForm error={error} />
      <TriggerForm />
    </Stack>
  );
}
