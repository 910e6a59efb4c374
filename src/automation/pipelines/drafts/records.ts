// The records that a step sees, with their fields.
import { describeTable } from '../../../run/commands/describe.js';
import type { Table } from '../../../targets/target.js';
import type { Context } from '../context.js';
import type { Data } from '../data.js';
import type { Projection } from '../projection.js';
import type { RecordInScope } from './types.js';

type Fields = RecordInScope['fields'];

const MAX_FIELDS = 500;

const fieldsOfTable = (table: Table | undefined, prefix: string): Fields =>
  (table ? describeTable(table).fields : []).map((field) => ({ ...field, name: `${prefix}.${field.name}` }));

const fieldsOfProjection = ({ site, parents }: Projection, prefix: string): Fields => [
  ...fieldsOfTable(site?.table, prefix),
  ...parents.flatMap(({ name, projection }) => fieldsOfProjection(projection, `${prefix}.${name}`)),
];

export function fieldsOfData(data: Data, prefix: string): Fields {
  if (!(data instanceof Map)) return [{ name: prefix, ...(Array.isArray(data) && { type: 'list' }) }];
  return [...data].flatMap(([name, value]) => fieldsOfData(value, `${prefix}.${name}`)).slice(0, MAX_FIELDS);
}

/** The trigger has the fields of the table whose changes start the pipeline, and those of an input to try. */
export function triggerOf(table: Table | undefined, input: Data): RecordInScope {
  const known = fieldsOfTable(table, 'trigger');
  const given = fieldsOfData(input, 'trigger').filter(({ name }) => !known.some((field) => field.name === name));
  return { name: 'trigger', table: table?.name, isOpen: true, fields: [...known, ...given] };
}

export function recordsAt({ scope, named }: Context, trigger: RecordInScope): RecordInScope[] {
  return [...scope.variables.keys()].map((name) => {
    if (name === trigger.name) return trigger;
    const projection = named.loops.get(name)?.projection;
    return {
      name,
      table: projection?.site?.table.name,
      isOpen: !projection?.site,
      fields: projection ? fieldsOfProjection(projection, name) : [],
    };
  });
}
