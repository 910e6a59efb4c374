// A template's records, checked against the target's tables. Nothing here needs a file.

import type { Path } from '../../config/schema-issues.js';
import { placeholderNames, type SplitText, splitPlaceholders } from '../../config/template/placeholders.js';
import type { FieldTemplate, RecordTemplate, Template } from '../../config/template/schema.js';
import { type IssueCollector, LadingError, type Location } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { nameFinder, suggestion } from '../../core/names.js';
import { listed, quoted } from '../../core/wording.js';
import { type Formula, FormulaError, parseFormula } from '../../formula/index.js';
import type {
  Field,
  Lookup,
  MappedField,
  RecordRequirements,
  RecordSpec,
  SendOptions,
  Table,
} from '../../targets/target.js';
import { readerFor } from '../../values/readers.js';
import { ParseError } from '../../values/types.js';
import { fieldFinder } from '../field-names.js';
import { placeholdersOf, withParameters } from './fixed-values.js';
import { ParameterBinder } from './parameter-binder.js';

/** Where a row's value comes from. A constant is in canonical form. */
export type FieldInput = { column: string; optional?: boolean } | { constant: string | null } | { formula: Formula };

export interface CompiledField extends Omit<MappedField, 'column'> {
  /** One for a plain field, one for each thing that a lookup searches by, and none for a `ref`. */
  inputs: FieldInput[];
  place: Location;
}

/** Feeds each field whose name fits one pattern from the column whose name fits the other. */
export interface Wildcard extends Pick<MappedField, 'on' | 'required'> {
  fields: string;
  columns: string;
  place: Location;
}

export interface CompiledRecord extends Pick<RecordSpec, 'name' | 'table' | 'where'> {
  fields: CompiledField[];
  wildcards: Wildcard[];
  /** Absent where the table's own keys are to decide. */
  key: Field[] | undefined;
  urn: SplitText | undefined;
  /** Why it could not have a URN. */
  urnObstacle: string | undefined;
  optional: boolean;
  sending: SendOptions;
  /** Each `{name}` in its fixed values. */
  placeholders: { name: string; path: Path }[];
  /** For import XML: the headings that its items have. Wildcards take no other of the file's. */
  itemHeadings?: Set<string>;
  locate(path: Path): Location;
}

export interface TableCatalog {
  /** Throws a `Stop` if there is no such table. */
  table(name: string, place: Location, isRecord: boolean): Promise<Table>;
  urnObstacle(table: Table): string | undefined;
  obstacles(demands: RecordRequirements): { setting: string; message: string }[];
}

const refusal = (place: Location, message: string) => new LadingError([{ ...place, message }]);
const stars = (text: string) => text.split('*').length - 1;

export const isFixedNull = (input: string | FieldTemplate) => typeof input !== 'string' && input.value === null;

export function findField<F extends { name: string }>(name: string, fields: F[], table: string, place: Location): F {
  const found = fieldFinder(fields)(name);
  if (found.length === 1) return at(found, 0);
  if (found.length === 0)
    throw refusal(
      place,
      `${table} has no field ${quoted(name)}.${suggestion(
        name,
        fields.map((field) => field.name),
      )}`,
    );
  throw refusal(
    place,
    `${quoted(name)} could be any of ${listed(found.map((field) => quoted(field.name)))} in ${table}. Write it exactly`,
  );
}

/** The field of another table that a field takes: the one that is named, or that its foreign key points at, or the primary key. */
export function returnedField(
  field: Field,
  own: Table,
  other: Table,
  named: string | undefined,
  place: Location,
): Field {
  const pointed = own.references.flatMap(
    ({ fields, table, to }) => (table === other.id && to[fields.indexOf(field.name)]) || [],
  );
  const name = named ?? pointed[0] ?? (other.primaryKey?.length === 1 ? other.primaryKey[0] : undefined);
  if (name !== undefined) return findField(name, other.fields, other.name, place);
  throw refusal(
    place,
    `${field.name} has no foreign key to ${other.name}, which has no one-field primary key. Name the field to take with "return"`,
  );
}

class RecordCompiler {
  readonly plans: (CompiledRecord | undefined)[] = [];

  constructor(
    readonly template: Template,
    readonly catalogue: TableCatalog,
    readonly findings: IssueCollector,
    readonly binder: ParameterBinder,
  ) {}

  async record(record: RecordTemplate, locate: CompiledRecord['locate']): Promise<CompiledRecord> {
    const { findings } = this;
    const table = await this.catalogue.table(record.table, locate(['table']), true);
    const name = record.name ?? record.table;
    const { batch = this.template.batch, bulk = this.template.bulk, readFirst = this.template.readFirst } = record;
    const plan: CompiledRecord = {
      name,
      table,
      fields: [],
      wildcards: [],
      where: [],
      key: undefined,
      urn: undefined,
      urnObstacle: this.catalogue.urnObstacle(table),
      optional: record.optional ?? false,
      sending: { batch, bulk, readFirst },
      placeholders: placeholdersOf(record),
      locate,
    };

    for (const [fieldName, written] of Object.entries(record.fields ?? { '*': '*' })) {
      const place = locate(['fields', fieldName]);
      await findings.attempt(() =>
        this.#field(plan, fieldName, typeof written === 'string' ? { from: written } : written, place),
      );
    }
    // The fewer names a wildcard can fit, the earlier it picks.
    plan.wildcards.sort((a, b) => b.fields.length + b.columns.length - a.fields.length - a.columns.length);

    for (const [fieldName, written] of Object.entries(record.where ?? {})) {
      const place = locate(['where', fieldName]);
      await findings.attempt(() => {
        const field = findField(fieldName, table.fields, record.table, place);
        plan.where.push({ field, value: this.#canonical(written, field, place) });
      });
    }
    const key: Field[] = [];
    for (const [i, fieldName] of (record.key ?? []).entries()) {
      await findings.attempt(() => key.push(findField(fieldName, table.fields, record.table, locate(['key', i]))));
    }
    if (record.key || record.urn) plan.key = [...new Set(key)];

    if (record.urn) {
      plan.urn = splitPlaceholders(record.urn);
      const obstacle =
        placeholderNames(plan.urn).length === 0
          ? 'The URN names no {Column}, so every row would be the same record'
          : plan.urnObstacle;
      if (obstacle) findings.errors.push({ ...locate(['urn']), message: obstacle });
    }
    const lookups = plan.fields.flatMap(({ lookup }) => lookup ?? []);
    const isKeyKnown = key.length === record.key?.length;
    const demands = {
      ...plan.sending,
      table,
      key: isKeyKnown ? plan.key : undefined,
      lookups,
      where: plan.where.length > 0,
    };
    for (const { setting, message } of this.catalogue.obstacles(demands))
      findings.errors.push({ ...locate([setting]), message });
    return plan;
  }

  async #field(plan: CompiledRecord, name: string, written: FieldTemplate, place: Location): Promise<void> {
    const { table } = plan;
    const { from = name, on, required, ref, lookup } = written;
    const isPlain = !ref && !lookup && written.formula === undefined && written.value === undefined;
    if (stars(name) > 0 && !table.fields.some((field) => field.name === name)) {
      if (!isPlain || stars(name) !== 1 || stars(from) !== 1) {
        throw refusal(place, 'A wildcard needs one * in the field and one in the column, as in "ship_*": "Delivery *"');
      }
      plan.wildcards.push({ fields: name, columns: from, on, required, place });
      return;
    }
    const field = findField(name, table.fields, table.name, place);
    if (field.readOnly)
      throw refusal(
        place,
        `${table.name}.${field.name} ${field.typeName ? 'is read-only' : 'is generated by the database'}, so it cannot be written. Remove it`,
      );
    if (plan.fields.some((other) => other.field === field))
      throw refusal(place, `${table.name}.${field.name} is given twice. Keep one`);
    const planned: CompiledField = { field, on, required, inputs: [], place };
    // It is added first, so that a mistake in it is not also reported as a field that nothing feeds.
    plan.fields.push(planned);

    if (ref) {
      const record = this.#earlier(ref, place);
      const other = this.plans[record]?.table;
      if (other) planned.ref = { record, returns: returnedField(field, table, other, written.return, place) };
    } else if (lookup) {
      const other = await this.catalogue.table(lookup.table, place, false);
      const inputs = Object.entries(lookup.by).map(([byName, input]) => ({
        field: findField(byName, other.fields, other.name, place),
        input,
      }));
      const by = inputs.filter(({ input }) => !isFixedNull(input));
      planned.inputs = by.map(({ field: byField, input }) =>
        this.#origin(typeof input === 'string' ? { from: input } : input, byField, place),
      );
      const fallback = lookup.default === undefined ? written.default : lookup.default;
      planned.lookup = {
        table: other,
        by: by.map((each) => ({ field: each.field })),
        whereNull: inputs.filter(({ input }) => isFixedNull(input)).map((each) => each.field),
        returns: returnedField(field, table, other, lookup.return ?? written.return, place),
        default: fallback === undefined ? undefined : this.#canonical(fallback, field, place),
      } satisfies Lookup;
    } else planned.inputs = [this.#origin({ ...written, from }, field, place)];
  }

  #origin({ from, value, formula, optional }: FieldTemplate, field: Field, place: Location): FieldInput {
    if (value !== undefined) return { constant: this.#canonical(value, field, place) };
    if (formula === undefined) return { column: from ?? field.name, optional };
    try {
      return { formula: parseFormula(formula) };
    } catch (error) {
      throw error instanceof FormulaError ? refusal(place, error.message) : error;
    }
  }

  #earlier(name: string, place: Location): number {
    const names = this.template.records.map((record) => record.name ?? record.table);
    const [found] = nameFinder(names, (each) => each)(name);
    if (found === undefined) throw refusal(place, `There is no record ${quoted(name)}.${suggestion(name, names)}`);
    if (names.indexOf(found) < this.plans.length) return names.indexOf(found);
    throw refusal(place, `The record ${quoted(found)} does not come before this one, so it has no key yet. Move it up`);
  }

  /** A template's own values are written the same way whatever the file's habits are. */
  #canonical(written: string | boolean | null, field: Field, place: Location): string | null {
    if (written === null) return null;
    const { source, round } = this.template;
    const text = withParameters(String(written), ['json', 'array'].includes(field.type.kind), this.binder, place);
    // The missing parameter has been noted, so no run gets this far, and a check can go on.
    if (text === undefined) return String(written);
    const value = readerFor(field.type, { timezone: source?.timezone, round, decimal: '.' })(text);
    if (value instanceof ParseError)
      throw refusal(place, `The value for ${field.name}, ${quoted(text)}, ${value.reason}`);
    return value;
  }
}

/** Every mistake goes to `findings`. The plans are whole only if there was none. */
export async function compileRecords(
  template: Template,
  locate: (path: Path) => Location,
  catalogue: TableCatalog,
  findings: IssueCollector,
  binder = new ParameterBinder([], findings, false),
): Promise<CompiledRecord[]> {
  const draughtsman = new RecordCompiler(template, catalogue, findings, binder);
  const names = template.records.map((record) => record.name ?? record.table);
  for (const [i, record] of template.records.entries()) {
    const within = (path: Path) => locate(['records', i, ...path]);
    if (nameFinder(names.slice(0, i), (name) => name)(at(names, i)).length > 0) {
      findings.errors.push({
        ...within([]),
        message: `Two records are called ${quoted(at(names, i))}. Give each a "name" of its own`,
      });
    }
    draughtsman.plans.push(await findings.attempt(() => draughtsman.record(record, within)));
  }
  return draughtsman.plans.filter((plan) => plan !== undefined);
}
