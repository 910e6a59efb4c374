// A step's table, and what its connector can do with it.
import { describeTable } from '../../../run/commands/describe.js';
import type { Field } from '../../../targets/target.js';
import type { Site } from '../connections.js';
import type { StepTable } from './answers.js';

function upsertOf({ link, table }: Site, keys: string[][]): Pick<StepTable, 'upsertKeys' | 'noUpsert'> {
  const { catalogue } = link;
  if (!catalogue.target.unsupportedSettings) return {};
  const obstacleTo = (names: string[]) => {
    const key = table.fields.filter(({ name }) => names.includes(name));
    return catalogue.unsupportedSettings({ table, key, lookups: [], where: false })[0]?.message;
  };
  const all = [...keys, ...table.fields.map(({ name }) => [name])];
  const candidates = [...new Map(all.map((names) => [names.join(), names])).values()];
  const upsertKeys = candidates.filter((names) => obstacleTo(names) === undefined);
  return { upsertKeys, noUpsert: upsertKeys.length > 0 ? undefined : obstacleTo(candidates[0] ?? []) };
}

/** `only` has the fields that a set was prepared with. */
export function tableOf(site: Site, only?: Field[]): StepTable {
  const { table, link } = site;
  const { fields, keys } = describeTable(table);
  return {
    name: table.name,
    fields: fields.filter(({ name }) => only?.some((field) => field.name === name) ?? true),
    keys,
    references: table.references.flatMap((reference) => (reference.fields.length === 1 ? reference.fields : [])),
    isService: !link.catalogue.target.capabilities.transactions,
    ...upsertOf(site, keys),
  };
}
