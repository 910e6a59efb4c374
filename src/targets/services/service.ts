// What a service must give to the one merge. Each connector says only how its service spells things.
import type { IssueCode } from '../../core/codes/index.js';
import type { Value } from '../../values/types.js';
import type { Comparison } from '../search.js';
import type { Field, Lookup, Operation, Table } from '../target.js';
import type { Client } from './client.js';
import type { Codec } from './values.js';

export interface ServiceField extends Field, Codec {
  /** Its name in requests. */
  api: string;
  /** How the service matches its texts. Where that is `unknown`, Lading acts so that either way is right. */
  matching: 'exact' | 'caseless' | 'unknown';
  /** The only operation that the service lets write it. */
  only?: Operation;
  /** For its own id, which is judged only as a key, since it is not sent otherwise: why a value is no id. */
  validateKey?(value: string): string | undefined;
}

export interface ServiceTable extends Table {
  fields: ServiceField[];
  idField: ServiceField;
}

/** A record as it was read, by its fields' `api`. */
export type StoredRecord = Record<string, string | null>;

export interface Condition {
  field: ServiceField;
  is: Comparison;
  values: (string | null)[];
}

export interface Query {
  table: ServiceTable;
  fields: ServiceField[];
  where: Condition[];
  /** The lists of `where` are equally long, and only the values at one position go together. */
  paired?: boolean;
}

/** Records for one call, or one job. No key is there twice, whatever its case. */
export interface Write {
  table: ServiceTable;
  fields: ServiceField[];
  /** Positions in `fields`. With none, every record is new, and the call must never be repeated. */
  key: number[];
  records: Value[][];
  /** The only operation that may happen, for a service that `limitsOperation`. */
  only?: Operation;
  /** Fields to give back as they were saved, if that costs no call. */
  returning: ServiceField[];
}

export type Effect = 'inserted' | 'updated' | 'unchanged' | 'upserted';

/** What became of one record. It has both an `effect` and an `error` if it was saved, but not as it was sent. */
export interface RecordResult {
  effect?: Effect;
  id?: string;
  stored?: StoredRecord;
  /** A whole sentence. */
  error?: string;
  /** The code of `error`. Default: `row_refused`. */
  code?: IssueCode;
  /** The `api` of the field at fault. */
  field?: string;
  /** It failed, and yet it may have been saved. */
  outcomeUnknown?: boolean;
  /** The call as a whole failed, for a cause that may pass. */
  retryable?: boolean;
  /** An ordinary call may well succeed a little later. */
  shouldResend?: boolean;
  warning?: string;
}

export interface Limits {
  records: number;
  bytes: number;
}

/** A service's way to take many records at once and work through them later. */
export interface BulkApi extends Limits {
  /** What one takes, if it is done when it is first asked and no record fails. */
  calls: number;
  /** A blank cell may clear its field, so a job holds only records that say the same fields. */
  blanksMayClear: boolean;
  returnsIds: boolean;
  supportsTable(table: ServiceTable): boolean;
  /** Whether a job's file can say this exactly. `cell` is the text that the file would have, or null to clear. */
  supportsValue(field: ServiceField, cell: string | null): boolean;
  run(write: Write): Promise<RecordResult[]>;
}

export interface Capabilities extends Limits {
  /** The bytes that a call spends on a record, and on each field besides its name and value. */
  overhead: { record: number; field: number };
  /** A write can be told to only insert or only update, so `allow` needs no read. */
  limitsOperation: boolean;
  /** How many written records one call reads back. Absent where a write gives them back itself. */
  readBack?: number;
  /** The most records that one call deletes. */
  deletes: number;
}

/** A field of some table that points at the records of another. */
export interface Referrer {
  table: ServiceTable;
  field: ServiceField;
}

/** Describes each table once. */
export type Describe = (name: string) => Promise<ServiceTable | undefined>;

export interface Service {
  client: Client;
  capabilities: Capabilities;
  jobs?: BulkApi;
  tables(): Promise<{ name: string; label?: string }[]>;
  describe(name: string): Promise<ServiceTable | undefined>;
  /** Why records cannot be written by this key, if they cannot. An empty key appends. */
  validateKey(table: ServiceTable, key: ServiceField[]): string | undefined;
  /** Why records cannot be found by these fields, or by these values of them, if they cannot. */
  validateSearch?(table: ServiceTable, by: ServiceField[], values?: string[]): string | undefined;
  /** Gives every record that meets the conditions, with its id. It may give others too, and one twice. */
  read(query: Query): AsyncIterable<StoredRecord[]>;
  /** Reads the whole table if that takes fewer calls than to ask for this many keys, and says whether it did. */
  scan?(query: Query, keys: number, onPage: (page: StoredRecord[]) => void): Promise<boolean>;
  /** Gives one result for each record. */
  write(write: Write): Promise<RecordResult[]>;
  /** Gives, for each id, why its record was not deleted. One that is gone already counts as deleted. */
  remove(table: ServiceTable, ids: string[]): Promise<(string | undefined)[]>;
  /** A field that takes what the lookup searches by, and leaves the search to the service. */
  parentField?(field: ServiceField, lookup: Lookup): ServiceField | undefined;
  referrers?(table: ServiceTable, describe: Describe): Promise<Referrer[]>;
  /** For a service where they cost a call of their own. */
  references?(table: ServiceTable, describe: Describe): Promise<Table['references']>;
}

export const storedOf = (fields: ServiceField[], jsonOf: (field: ServiceField) => unknown): StoredRecord =>
  Object.fromEntries(fields.map((field) => [field.api, field.decode(jsonOf(field))]));

export const fieldsOf = (table: ServiceTable, names: string[]) =>
  names.flatMap((name) => table.fields.find((field) => field.name === name) ?? []);

export const withId = ({ table, fields }: Pick<Query, 'table' | 'fields'>) => [...new Set([table.idField, ...fields])];

/** The members of a record's JSON: one for each field that it says something about. */
export function membersOf(
  fields: ServiceField[],
  record: Value[],
  member: (field: ServiceField, value: string | null) => string,
): string[] {
  return fields.flatMap((field, f) => (record[f] === undefined ? [] : member(field, record[f])));
}

export const plainMember = (field: ServiceField, value: string | null) =>
  `${JSON.stringify(field.api)}:${value === null ? 'null' : field.encode(value)}`;

/** Cuts a list into parts of at most `most` items, and at most `room` by `sizeOf`. */
export function* chunks<T>(
  items: T[],
  max: number,
  maxSize = Infinity,
  sizeOf: (item: T) => number = () => 0,
): Generator<T[]> {
  let [part, size]: [T[], number] = [[], 0];
  for (const item of items) {
    const itemSize = sizeOf(item);
    if (part.length >= max || (part.length > 0 && size + itemSize > maxSize)) {
      yield part;
      [part, size] = [[], 0];
    }
    part.push(item);
    size += itemSize;
  }
  if (part.length > 0) yield part;
}
