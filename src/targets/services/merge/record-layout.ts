// A record of a template, as a service is to take it.
import { at } from '../../../core/lists.js';
import type { Value } from '../../../values/types.js';
import type { RuleError } from '../../rule-errors.js';
import type { MappedField, MergeJob, Operation, RecordSpec, RowFailure } from '../../target.js';
import type { Service, ServiceField, ServiceTable } from '../service.js';
import { displayValue } from '../values.js';

export type RowIssue = Omit<RowFailure, 'line'>;

export interface LayoutField extends MappedField {
  field: ServiceField;
  /** Where a lookup's values start among the record's inputs. */
  input: number;
  /** What an import sends in its place, where the service can do the lookup itself and no key repeats. */
  parent?: ServiceField;
}

export class RecordLayout {
  readonly table: ServiceTable;
  readonly mappedFields: LayoutField[];
  readonly keyFields: ServiceField[];
  /** The key is the service's own id, so a value must match and a blank inserts. */
  readonly isById: boolean;
  /** The only operation that `allow` lists. */
  readonly only: Operation | undefined;
  /** An import reads the matching records before it writes. */
  readonly readsFirst: boolean;
  /** The fields that later records take from it. */
  readonly returns: ServiceField[];

  constructor(
    readonly spec: RecordSpec,
    readonly position: number,
    { records, allow, groupOf }: MergeJob,
    readonly service: Service,
  ) {
    this.table = spec.table as ServiceTable;
    let inputs = 0;
    this.mappedFields = spec.fields.map((mapped) => {
      const input = inputs;
      inputs += mapped.lookup?.by.length ?? 0;
      return { ...mapped, field: mapped.field as ServiceField, input };
    });
    this.keyFields = spec.key.map((f) => at(this.mappedFields, f).field);
    this.isById = this.keyFields.includes(this.table.idField);
    const allowed = (['insert', 'update'] as const).filter((operation) => allow.includes(operation));
    this.only = allowed.length === 1 ? allowed[0] : undefined;

    // An upsert cannot be told "only if new" for a field, so those rules need to know what is there.
    const others = this.mappedFields.filter((_, f) => !spec.key.includes(f));
    const isLimited = this.isById ? this.only === 'update' : service.capabilities.limitsOperation && !spec.bulk;
    const needsStored = others.some(({ on, field }) => on ?? field.only) || (this.only !== undefined && !isLimited);
    this.readsFirst = spec.key.length > 0 && Boolean(spec.readFirst || needsStored);
    // The service finds a lookup bad only as it writes: too late for a row that has other records, or may share this one.
    const mayShare = this.mappedFields.some(({ lookup, ref }, f) => spec.key.includes(f) && (lookup ?? ref));
    const isIndependent = records.length === 1 && !groupOf && !mayShare;
    for (const mapped of this.readsFirst || !isIndependent ? [] : others) {
      if (mapped.lookup && mapped.lookup.default === undefined && mapped.lookup.whereNull.length === 0)
        mapped.parent = service.parentField?.(mapped.field, mapped.lookup);
    }
    const refs = records.flatMap(({ fields }) => fields.flatMap(({ ref }) => (ref?.record === position ? ref : [])));
    this.returns = [...new Set(refs.map(({ returns }) => returns as ServiceField))];
  }

  get name(): string {
    return this.spec.name;
  }

  /** Nothing for a record that has no key, and so is new. */
  keyOf(values: Value[]): string[] | undefined {
    const key = this.spec.key.map((f) => values[f]);
    return key.length > 0 && key.every((value) => typeof value === 'string') ? key : undefined;
  }

  /** A complaint about the value at a position, which names its column. */
  issueAt(position: number | undefined, values: Value[], error: RuleError): RowIssue {
    const mapped = this.mappedFields[position ?? -1];
    const column = mapped?.column ?? mapped?.lookup?.by[0]?.column;
    if (!mapped || column === undefined) return error;
    return { column, value: displayValue(mapped.field, values[position ?? -1]) ?? '', ...error };
  }
}
