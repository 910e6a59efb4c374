import { useDraft } from '../editing/draft.js';
import { ChoiceSetting, Inputs, LongTextSetting, TextSetting, wholeOrText } from '../editing/inputs.js';
import { PairsSetting } from '../editing/pairs-setting.js';
import { Section } from '../parts/page.js';
import { PipelineSetting } from './pipeline-setting.js';

function Threshold({ name, label, description }: { name: string; label: string; description: string }) {
  const path = ['thresholds', name];
  const value = useDraft().get(path) ?? 0;
  const fits = typeof value === 'number' || /^[\d.]+ ?%$/.test(String(value));
  return (
    <TextSetting
      path={path}
      label={label}
      description={description}
      placeholder="No limit"
      read={wholeOrText}
      error={!fits && 'Give a number of rows, or a share such as 5%'}
    />
  );
}

export function ErrorHandlingTab() {
  const isByRow = useDraft().get(['mode']) === 'rows';
  return (
    <>
      <Section
        title="When rows fail"
        about={`A row that fails is left out and listed, and the others are imported. Past a limit the run is an error: ${
          isByRow ? 'the rows written until then stay.' : 'in a database, nothing is written.'
        }`}
      >
        <Inputs>
          <Threshold
            name="failure"
            label="Stop when this many rows fail"
            description="A number, or a share such as 5%. With 1, it is all or nothing."
          />
          <Threshold
            name="success"
            label="Stop unless this many rows are imported"
            description="A number, or a share such as 95%."
          />
        </Inputs>
      </Section>
      <Section title="When the import fails">
        <Inputs>
          <PipelineSetting path={['onFailure']} label="Pipeline to run" description="It can send a message, for one." />
          <TextSetting
            path={['lockTimeout']}
            label="Longest wait for another import"
            description="Into the same table. Such as 30s or 5m."
          />
        </Inputs>
      </Section>
      <Section title="Rows that are not data">
        <PairsSetting
          path={['source', 'skipIf']}
          label="Skip a row with one of these values"
          sides={['Column', 'Value']}
        />
        <Inputs>
          <ChoiceSetting
            path={['source', 'totals']}
            label="A last row that starts with Total"
            choices={[
              [undefined, 'Automatic'],
              [true, 'Is a sum: skip it'],
              [false, 'Is data: import it'],
            ]}
          />
          <TextSetting
            path={['source', 'trailer']}
            label="The last line must match"
            description="A regular expression, such as ^END. It catches a file that was cut short."
          />
        </Inputs>
      </Section>
      <Section
        title="A check of your own"
        about="SQL that runs before anything is written. If it gives rows, the file is refused with their messages."
      >
        <LongTextSetting
          path={['statements', 'validate']}
          label="Validate statement"
          placeholder="SELECT _line AS line, 'No price' AS message FROM {Staging} WHERE price IS NULL"
          isCode
        />
      </Section>
    </>
  );
}
