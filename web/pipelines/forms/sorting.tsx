import { NativeSelect } from '@mantine/core';
import { useDraft } from '../../editing/draft.js';
import { textOf } from '../../editing/yaml/values.js';
import { useScope } from '../outline.js';
import type { Step } from '../steps.js';
import { FieldAdder, Row, RowName, Rows } from './rows.js';

const ORDERS = [
  { value: '', label: 'lowest first' },
  { value: '-', label: 'highest first' },
];

export function Sorting({ step }: { step: Step }) {
  const { set, isReadOnly } = useDraft();
  const sort = [step.settings.sort ?? []].flat().map(textOf);
  const fieldOf = (written: string) => written.replace(/^-| +(?:asc|desc)$/gi, '');
  const write = (list: string[]) => set(step.at('sort'), list.length > 0 ? list : undefined);
  const fields = useScope(step).table?.fields.map(({ name }) => name);
  return (
    <Rows
      label="Order"
      description="By the first field, then by the next. Empty values count as the lowest."
      adder={
        <FieldAdder
          label="Sort by a field"
          fields={fields?.filter((name) => !sort.map(fieldOf).includes(name))}
          onAdd={(field) => write([...sort, field])}
        />
      }
    >
      {sort.map((written, i) => (
        <Row
          key={fieldOf(written)}
          name={`the order by ${fieldOf(written)}`}
          onRemove={() => write(sort.toSpliced(i, 1))}
        >
          <RowName label="Field" name={fieldOf(written)} />
          <NativeSelect
            aria-label="Direction"
            disabled={isReadOnly}
            data={ORDERS}
            value={/^-| desc$/i.test(written) ? '-' : ''}
            onChange={({ target }) => write(sort.with(i, target.value + fieldOf(written)))}
          />
        </Row>
      ))}
    </Rows>
  );
}
