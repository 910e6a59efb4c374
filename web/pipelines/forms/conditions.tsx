import { NativeSelect } from '@mantine/core';
import { useDraft } from '../../editing/draft.js';
import { isSettings, type Settings, settingsOf } from '../../editing/yaml/values.js';
import { useScope } from '../outline.js';
import type { Step } from '../steps.js';
import { Operand, UNFINISHED } from './operand.js';
import { FieldAdder, Row, RowName, Rows } from './rows.js';

const COMPARISONS: Record<string, string> = {
  eq: 'is',
  ne: 'is not',
  gt: 'is above',
  gte: 'is at least',
  lt: 'is below',
  lte: 'is at most',
  in: 'is one of',
};

function comparisonsOf(written: unknown): Settings {
  if (Array.isArray(written)) return { in: written };
  return isSettings(written) && Object.keys(written).some((name) => name in COMPARISONS) ? written : { eq: written };
}

function shortest(comparisons: [string, unknown][]): unknown {
  const [first, second] = comparisons;
  if (!first) return undefined;
  const isBare = !second && (first[0] === 'eq' || (first[0] === 'in' && Array.isArray(first[1])));
  return isBare ? first[1] : Object.fromEntries(comparisons);
}

/** What was compared with stays, as far as the other comparison can take it. */
function carried(operand: unknown, to: string): unknown {
  if (Array.isArray(operand)) return operand.length === 1 ? operand[0] : UNFINISHED;
  return to === 'in' && !isSettings(operand) ? [operand] : operand;
}

export function Conditions({ step }: { step: Step }) {
  const { set, isReadOnly } = useDraft();
  const { table, names } = useScope(step);
  const where = settingsOf(step.settings.where);
  const listOf = (field: string) => (Object.hasOwn(where, field) ? Object.entries(comparisonsOf(where[field])) : []);
  const write = (field: string, list: [string, unknown][]) => set(step.at('where', field), shortest(list));
  const unused = (field: string) =>
    Object.keys(COMPARISONS).filter((is) => !listOf(field).some(([each]) => each === is));

  function rowOf(field: string, [is, operand]: [string, unknown], i: number) {
    const list = listOf(field);
    const described = table?.fields.find(({ name }) => name === field);
    return (
      <Row key={`${field} ${i}`} name={`the condition on ${field}`} onRemove={() => write(field, list.toSpliced(i, 1))}>
        <RowName label="Field" name={field} />
        <NativeSelect
          w={130}
          aria-label="Comparison"
          disabled={isReadOnly}
          data={Object.entries({ ...COMPARISONS, [is]: COMPARISONS[is] ?? is })
            .filter(([value]) => value === is || unused(field).includes(value))
            .map(([value, label]) => ({ value, label }))}
          value={is}
          onChange={({ target: { value } }) => write(field, list.with(i, [value, carried(operand, value)]))}
        />
        <Operand
          label={`Value for ${field}`}
          use={is === 'in' ? 'listed' : 'compared'}
          names={names}
          suggestions={described?.choices ?? (described?.type === 'boolean' ? ['true', 'false'] : [])}
          value={operand}
          onChange={(value) => write(field, list.with(i, [is, value]))}
        />
      </Row>
    );
  }

  return (
    <Rows
      label="Conditions"
      description="A record must meet all of them. With none, every record is found."
      adder={
        <FieldAdder
          label="Add a condition"
          fields={table?.fields.map(({ name }) => name).filter((name) => unused(name).length > 0)}
          onAdd={(field) => write(field, [...listOf(field), [unused(field)[0] ?? 'eq', UNFINISHED]])}
        />
      }
    >
      {Object.keys(where).flatMap((field) => listOf(field).map((comparison, i) => rowOf(field, comparison, i)))}
    </Rows>
  );
}
