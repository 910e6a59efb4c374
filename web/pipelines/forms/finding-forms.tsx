// The steps that find records, loop and branch.
import { FormulaSetting } from '../../editing/formula-editor.js';
import { Inputs, LongTextSetting, NumberSetting, TextSetting } from '../../editing/inputs.js';
import { useScope } from '../outline.js';
import { NameSetting, type Of, OneOf, StepConnection, StepTable, useEither } from './common.js';
import { Conditions } from './conditions.js';
import { Parents } from './parents.js';
import { Sorting } from './sorting.js';

const RECORD = 'What the steps in the loop call the current record.';

export function SearchForm({ step }: Of) {
  const { isFirst: isOfTable, choice } = useEither(step, 'Search', [
    { label: 'In a table', settings: ['table', 'where', 'sort'] },
    { label: 'By an SQL query', settings: ['query'] },
  ]);
  return (
    <>
      <Inputs>
        <StepConnection step={step} />
        {choice}
        {isOfTable && <StepTable step={step} />}
        <NameSetting step={step} description="What a later For each calls these records." />
        <NumberSetting path={step.at('limit')} label="Most records" placeholder="All" min={1} />
      </Inputs>
      {isOfTable ? (
        <>
          <Conditions step={step} />
          <Sorting step={step} />
        </>
      ) : (
        <LongTextSetting
          path={step.at('query')}
          label="Query"
          description="A SELECT, or a call of a procedure. A field in braces, such as {trigger.id}, is bound."
          isCode
        />
      )}
      <Parents step={step} />
    </>
  );
}

export function EachForm({ step }: Of) {
  const { searches = [], records = [] } = useScope(step);
  const lists = records.flatMap(({ fields }) => fields.filter(({ type = '' }) => /^(?:list|json)|\[\]$/.test(type)));
  return (
    <Inputs>
      <TextSetting
        path={step.at('of')}
        label="Go through"
        description="An earlier search, or a list such as trigger.items."
        suggestions={[...searches, ...lists.map(({ name }) => name)]}
      />
      <NameSetting step={step} description={RECORD} />
    </Inputs>
  );
}

export function EachChildForm({ step }: Of) {
  const { records, table } = useScope(step);
  const parent = records?.find(({ name }) => name === step.settings.of);
  return (
    <>
      <Inputs>
        <OneOf path={step.at('of')} label="Children of" names={records?.map(({ name }) => name)} />
        <StepConnection step={step} />
        <StepTable step={step} />
        <TextSetting
          path={step.at('by')}
          label="Field that points at the parent"
          suggestions={[...(table?.references ?? []), ...(table?.fields.map(({ name }) => name) ?? [])]}
        />
        <TextSetting
          path={step.at('key')}
          label="Parent’s field that is pointed at"
          placeholder="Its key"
          suggestions={parent?.fields.map(({ name }) => name.slice(parent.name.length + 1)) ?? []}
        />
        <NameSetting step={step} description={RECORD} />
      </Inputs>
      <Conditions step={step} />
      <Sorting step={step} />
      <Parents step={step} />
    </>
  );
}

export function IfForm({ step }: Of) {
  return (
    <FormulaSetting
      path={step.at('when')}
      label="Condition"
      description="A formula, such as {record.hours} > 8. A blank counts as false. Type { for a field."
      columns={useScope(step).names}
    />
  );
}
