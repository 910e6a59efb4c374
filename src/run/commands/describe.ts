import type { Issue } from '../../core/errors.js';
import type { Field, Table } from '../../targets/target.js';
import type { ValueType } from '../../values/types.js';
import { TargetCatalog } from '../prepare/catalog.js';
import type { Refused } from './with-history.js';
import { withTarget } from './with-target.js';

export interface DescribedField {
  name: string;
  /** Other names that a template can use: a label, or a Quickbase field's id. */
  aliases: string[];
  type: string;
  /** It is a key, or a part of one: in a database a unique one, and in a service one that it upserts by. */
  key: boolean;
  /** A new record must be given a value for it. */
  required: boolean;
  /** The target gives it its value. */
  readOnly: boolean;
  choices?: string[];
}

export interface Description {
  status: 'completed';
  /** Without a table. */
  tables?: { name: string; label?: string }[];
  /** With a table. */
  fields?: DescribedField[];
  /** The primary key comes first. */
  keys?: string[][];
  errors: Issue[];
}

function nameOf(type: ValueType): string {
  if (type.kind === 'array') return `${nameOf(type.element)}[]`;
  if (type.kind === 'text' && type.maxChars) return `text(${type.maxChars})`;
  if (type.kind === 'decimal' && type.digits) return `decimal(${type.digits.precision},${type.digits.scale})`;
  return type.kind;
}

export function describeTable({ fields, primaryKey, uniqueKeys, possibleKeys = [] }: Table): {
  fields: DescribedField[];
  keys: string[][];
} {
  const all = [primaryKey ?? [], ...uniqueKeys, ...possibleKeys].filter(({ length }) => length > 0);
  const keys = [...new Map(all.map((names) => [names.join(), names])).values()];
  const described = ({ name, aliases = [], type, typeName, needed = false, readOnly }: Field): DescribedField => ({
    name,
    aliases: aliases.filter((alias) => alias !== name),
    type: typeName ?? nameOf(type),
    key: keys.some((names) => names.includes(name)),
    required: needed,
    readOnly,
    ...('labels' in type && { choices: type.labels }),
  });
  return { fields: fields.map(described), keys };
}

/** Lists the tables of a connection, given by name or URL, or the fields of one. It writes nothing, and does not reject. */
export function describe(
  connection: string,
  table?: string,
  options: { workspace?: string } = {},
): Promise<Description | Refused> {
  return withTarget({ ...options, to: connection }, 'plan', async (target): Promise<Description> => {
    const found =
      table === undefined
        ? { tables: (await target.tables()).sort((a, b) => a.name.localeCompare(b.name)) }
        : describeTable(await new TargetCatalog(target).table(table, {}, false));
    return { status: 'completed', ...found, errors: [] };
  });
}
