import { Autocomplete, TextInput } from '@mantine/core';
import { useState } from 'react';
import { useDraft } from '../../editing/draft.js';
import { LIST } from '../../editing/inputs.js';
import { useDescription } from '../../editing/targets.js';
import { renameAt } from '../../editing/yaml/edits.js';
import { isSettings, settingsOf, textOf } from '../../editing/yaml/values.js';
import { useScope } from '../outline.js';
import type { Step } from '../steps.js';
import { FieldAdder, Row, Rows } from './rows.js';

function Parent({ step, name }: { step: Step; name: string }) {
  const { set, edit, isReadOnly } = useDraft();
  const { table, connection } = useScope(step);
  const tables = useDescription(connection).data?.tables;
  const [typed, setTyped] = useState(name);
  const all = settingsOf(step.settings.parents);
  const path = step.at('parents', name);
  const written = all[name];
  const parts = isSettings(written) ? written : { by: written };
  const isTaken = typed !== name && Object.hasOwn(all, typed);
  const rename = () => (typed !== name && typed !== '' && !isTaken && edit(renameAt(path, typed))) || setTyped(name);
  const input = (part: string, label: string, placeholder: string, suggestions: { name: string }[] = []) => (
    <Autocomplete
      {...LIST}
      flex="1 1 9rem"
      description={label}
      inputWrapperOrder={['input', 'description']}
      aria-label={label}
      placeholder={placeholder}
      readOnly={isReadOnly}
      data={[...new Set(suggestions.map((each) => each.name))]}
      value={textOf(parts[part])}
      onChange={(text) => {
        const given = Object.entries({ ...parts, [part]: text }).filter(
          ([each, value]) => each === 'by' || value !== '',
        );
        set(path, given.length === 1 ? given[0]?.[1] : Object.fromEntries(given));
      }}
    />
  );
  return (
    <Row
      name={`the parent ${name}`}
      onRemove={() => set(Object.keys(all).length > 1 ? path : step.at('parents'), undefined)}
    >
      <TextInput
        w={200}
        description="Its name in later steps"
        inputWrapperOrder={['input', 'description', 'error']}
        aria-label="Its name in later steps"
        readOnly={isReadOnly}
        value={typed}
        error={isTaken && 'Another parent has this name'}
        onChange={({ target }) => setTyped(target.value)}
        onBlur={rename}
      />
      {input('by', 'The field that points at it', '', table?.fields)}
      {input('table', 'Its table', 'As the foreign key says', tables)}
      {input('key', 'The field that is pointed at', 'Its key')}
    </Row>
  );
}

export function Parents({ step }: { step: Step }) {
  const { set } = useDraft();
  const { table } = useScope(step);
  const names = Object.keys(settingsOf(step.settings.parents));
  const fields = table?.fields.map(({ name }) => name);
  function add(field: string) {
    const word = field.replace(/(?:[ _]id|(?<=[a-z])Id|__c)$/, '').replace(/^(?=\d)|[^\p{L}\p{N}_]+/gu, '_');
    const taken = [...names, ...(fields ?? [])];
    let name = taken.includes(word) ? `${word}_record` : word;
    while (taken.includes(name)) name += '2';
    set(step.at('parents', name), field);
  }
  return (
    <Rows
      label="Parents"
      description="Records that each one points at. Later steps can use their fields too."
      adder={
        <FieldAdder
          label="Follow a field"
          fields={table && [...new Set([...table.references, ...(fields ?? [])])]}
          onAdd={add}
        />
      }
    >
      {names.map((name) => (
        <Parent key={name} step={step} name={name} />
      ))}
    </Rows>
  );
}
