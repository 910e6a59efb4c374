import { ChoiceSetting, NumberSetting } from '../editing/inputs.js';
import type { Path } from '../editing/yaml/values.js';

/** A template has these, and each of its records can have its own. */
export function SendingSettings({ path, isOfRecord }: { path: Path; isOfRecord?: boolean }) {
  const unset = isOfRecord ? 'As the template says' : 'Automatic';
  return (
    <>
      <NumberSetting
        path={[...path, 'batch']}
        label="Batch size"
        placeholder={unset}
        min={1}
        max={10_000}
        description="The most records in one call to a service."
      />
      <ChoiceSetting
        path={[...path, 'bulk']}
        label="Use the service’s bulk jobs"
        description={!isOfRecord && 'Automatic: from 10,000 records.'}
        choices={[
          [undefined, unset],
          [true, 'Always'],
          [false, 'Never'],
        ]}
      />
      <ChoiceSetting
        path={[...path, 'readFirst']}
        label="Read the service’s records first"
        description="Then unchanged ones are not sent, and undo works."
        choices={[
          [undefined, unset],
          [true, 'Yes'],
          [false, 'No'],
        ]}
      />
    </>
  );
}
