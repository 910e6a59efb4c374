// What the API returns to an editor about a pipeline that is being written.

import type { Kind } from '../../../config/pipeline/schema.js';
import type { Issue } from '../../../core/errors.js';
import type { DescribedField } from '../../../run/commands/describe.js';

export type StepKind = Kind;
export type SettingPath = (string | number)[];

export interface DraftProblem extends Issue {
  /** The setting at fault. Absent where that is in another file. */
  path?: SettingPath;
}

/** The trigger, or a loop's record. */
export interface RecordInScope {
  name: string;
  table?: string;
  /** It may have fields besides those that are listed. */
  isOpen: boolean;
  /** Each by the name that a step writes, such as `a.person.name`. */
  fields: (Partial<DescribedField> & { name: string })[];
}

export interface StepTable {
  name: string;
  fields: DescribedField[];
  /** Its own keys, the primary one first. */
  keys: string[][];
  /** The fields that have a foreign key of their own. */
  references: string[];
  /** The only keys that a service can upsert it by. Absent where any fields will do. */
  upsertKeys?: string[][];
  /** Why it cannot be upserted at all. */
  noUpsert?: string;
  isService: boolean;
}

export interface StepOutline {
  path: SettingPath;
  kind: StepKind;
  /** The innermost comes last. */
  records: RecordInScope[];
  /** What earlier steps have named, and it can use. */
  sets: string[];
  searches: string[];
  files: string[];
  inLoop: boolean;
  /** The name of the connection that it uses. Absent for a URL. */
  connection?: string;
  /** The table that it reads or writes. An `add` has only the fields that its set takes. */
  table?: StepTable;
  /** For an `add` or an `upsert`: the fields in scope that feed each field, also by a wildcard. Absent if a mistake hides them. */
  feeds?: { field: string; columns: string[]; on?: 'insert' | 'update'; required?: boolean }[];
}

export interface PipelineOutline {
  steps: StepOutline[];
  /** Those that keep records, and so can be searched and upserted. */
  connections: string[];
  /** Listed only if a step invokes one. */
  methods: { name: string; settings?: string[] }[];
  errors: DraftProblem[];
  warnings: DraftProblem[];
}

/** What a field would be given. With none of these, it is given nothing. */
export interface SampleValue {
  /** null clears. */
  value?: string | null;
  /** For a lookup: what it would search by. */
  lookup?: string[];
  error?: string;
}

export interface StepSample {
  /** The values in scope, by the names that a step writes. */
  source: Record<string, string | null>;
  fields: Record<string, SampleValue>;
}

export interface StepSamples {
  /** The first records that reach the step. */
  samples: StepSample[];
  /** What kept records from reaching it. */
  errors: Issue[];
}
