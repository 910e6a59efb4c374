// The steps that hand work to a method or to another pipeline.
import { Inputs, LongTextSetting, TextSetting } from '../../editing/inputs.js';
import { PairsSetting } from '../../editing/pairs-setting.js';
import { useConnections } from '../../editing/targets.js';
import { settingsOf } from '../../editing/yaml/values.js';
import { usePipelines } from '../listed.js';
import { useOutline } from '../outline.js';
import { type Of, OneOf, StepConnection } from './common.js';
import { GivenRecordOrValues } from './given-values.js';

const labelOf = (setting: string) =>
  setting.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`).replace(/./, (first) => first.toUpperCase());

function MethodSettings({ step, settings }: Of & { settings: string[] }) {
  const connections = useConnections();
  // What another method has left behind is shown too, so that it can be emptied.
  const all = [...new Set([...settings, ...Object.keys(settingsOf(step.settings.with))])];
  return (
    <>
      <Inputs>
        {all
          .filter((name) => name !== 'text' && name !== 'items')
          .map((name) => (
            <TextSetting
              key={name}
              path={step.at('with', name)}
              label={name === 'connection' ? 'Send through' : labelOf(name)}
              suggestions={name === 'connection' ? connections : undefined}
            />
          ))}
      </Inputs>
      {all.includes('text') && <LongTextSetting path={step.at('with', 'text')} label="Text" />}
      {all.includes('items') && (
        <PairsSetting path={step.at('with', 'items')} label="Items" sides={['Name', 'Formula']} />
      )}
    </>
  );
}

export function InvokeForm({ step }: Of) {
  const { methods } = useOutline();
  const { method } = step.settings;
  const settings = methods?.find(({ name }) => name === method)?.settings;
  return (
    <>
      <Inputs>
        <OneOf
          path={step.at('method')}
          label="Method"
          description="A plan calls none."
          names={methods?.map(({ name }) => name)}
        />
        <StepConnection step={step} />
      </Inputs>
      {settings ? (
        <MethodSettings step={step} settings={settings} />
      ) : (
        method !== undefined && (
          <PairsSetting path={step.at('with')} label="The method’s settings" sides={['Setting', 'Value']} />
        )
      )}
      <GivenRecordOrValues
        step={step}
        setting="params"
        label="Parameters"
        description="The method takes them as the columns of a row."
      />
    </>
  );
}

export function CallForm({ step }: Of) {
  const names = usePipelines().data?.pipelines.map(({ name }) => name);
  return (
    <>
      <Inputs>
        <OneOf path={step.at('pipeline')} label="Pipeline" names={names} />
      </Inputs>
      <GivenRecordOrValues
        step={step}
        setting="input"
        label="Input"
        description="The other pipeline sees these as its trigger."
      />
    </>
  );
}
