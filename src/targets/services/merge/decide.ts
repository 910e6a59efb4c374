// Decides what a group of rows does to its record, as far as that can be known before it is sent.
import { at } from '../../../core/lists.js';
import { quoted } from '../../../core/wording.js';
import type { Value } from '../../../values/types.js';
import type { Change, Operation } from '../../target.js';
import type { RecordFinder } from '../record-finder.js';
import type { StoredRecord } from '../service.js';
import { displayValue, isCertainMatch, isPlaceholderId, isSame } from '../values.js';
import type { RecordLayout, RowIssue } from './record-layout.js';
import type { Group } from './staged-rows.js';

/** A record that is ready to go. Its `values` are only those to send. */
export interface Decision extends Group {
  /** Absent if it has none, and so is new. */
  key: string[] | undefined;
  /** Absent if only the service can tell. */
  operation?: Operation | 'none';
  /** The record that it matches, where that was read. */
  stored?: StoredRecord;
  /** The match differs in case, and the service may not take it for one. */
  isUncertainMatch?: boolean;
}

function insertion(shape: RecordLayout, group: Group, key: string[] | undefined): Decision | RowIssue {
  const { slots, table, spec, service } = shape;
  const about = (message: string) => shape.issueAt(key && spec.key[0], group.values, message);
  const subject = key ? `No record of ${table.name} has the key ${key.map(quoted).join(', ')}` : 'The row has no key';
  if (key && shape.isById) return about(`${subject}. Correct it, or leave it blank to add a record`);
  if (shape.only === 'update')
    return about(`${subject}, and the template allows no insert. Correct it, or change "allow"`);
  const obstacle = key ? undefined : service.validateKey(table, []);
  if (obstacle) return about(obstacle);

  const values = group.values.map((value, f) => {
    const { on, field } = at(slots, f);
    if (on !== 'update') return value;
    return shape.only || field.only === 'update' ? undefined : group.later?.[f];
  });
  const early = slots.findIndex(({ field }, f) => field.only === 'update' && typeof values[f] === 'string');
  if (early >= 0) {
    const message = `${at(slots, early).field.name} cannot be set on a new record. Leave it blank, or add "on: update"`;
    return shape.issueAt(early, values, message);
  }
  for (const field of table.fields.filter(({ needed }) => needed)) {
    const f = slots.findIndex((slot) => slot.field === field);
    const remedy = f < 0 ? 'Add a column or a value for it' : 'Fill it in';
    if (values[f] === undefined)
      return shape.issueAt(f, values, `${table.name}.${field.name} must have a value. ${remedy}`);
  }
  if (!values.some((value) => typeof value === 'string'))
    return { message: `The row gives ${shape.name} no value to save. Fill it in, or mark the record "optional"` };
  const sent = values.map((value, f) => (at(slots, f).field.only === 'update' ? undefined : value));
  return { ...group, values: sent, key, operation: 'insert' };
}

/** A matched record keeps its key as it is spelled, as in a database. An import that does not read can only send the row's. */
function withStoredKey({ slots, spec, readsFirst: reads }: RecordLayout, group: Group, stored: StoredRecord): Group {
  if (!reads) return group;
  const spelled = (value: Value, f: number) =>
    spec.key.includes(f) ? (stored[at(slots, f).field.api] ?? value) : value;
  return { ...group, values: group.values.map(spelled) };
}

function update(shape: RecordLayout, given: Group, key: string[], stored: StoredRecord): Decision | RowIssue {
  const { slots, spec } = shape;
  const group = withStoredKey(shape, given, stored);
  // What was read is stale once an earlier round has written the record.
  const differs = (value: Value, f: number) => {
    const { field, on } = at(slots, f);
    if (value === undefined || on === 'insert') return false;
    return (group.round > 0 && field.only !== 'insert') || !isSame(field, value, stored[field.api]);
  };
  const fixed = group.values.findIndex(
    (value, f) => at(slots, f).field.only === 'insert' && !spec.key.includes(f) && differs(value, f),
  );
  if (fixed >= 0) {
    const message = `${at(slots, fixed).field.name} cannot change once its record is made. Leave it blank, or add "on: insert"`;
    return shape.issueAt(fixed, group.values, message);
  }
  const operation = group.values.some(differs) ? 'update' : 'none';
  // An import that does not read is refused by the service, even for a record that is as its row says.
  if ((operation === 'update' || !shape.readsFirst) && shape.only === 'insert') {
    const message = `${key.map(quoted).join(', ')} is the key of a record already, and the template allows no update. Correct it, or change "allow"`;
    return shape.issueAt(spec.key[0], group.values, message);
  }
  const values = group.values.map((value, f) => (spec.key.includes(f) || differs(value, f) ? value : undefined));
  return { ...group, values, key, operation, stored };
}

/** `matches` is absent where the stored records are not read. */
export function decide(shape: RecordLayout, group: Group, matches: RecordFinder | undefined): Decision | RowIssue {
  const key = shape.keyOf(group.values);
  if (!key) return insertion(shape, group, key);
  const about = (message: string) => shape.issueAt(shape.spec.key[0], group.values, message);
  const id = at(key, 0);
  const objection = isPlaceholderId(id) ? undefined : at(shape.keyFields, 0).validateKey?.(id);
  if (objection) return about(`${quoted(id)} ${objection}`);
  const obstacle = matches?.whyUnsearchable(key);
  if (obstacle && shape.readsFirst) return about(obstacle);
  if (!matches || obstacle) return { ...group, key };

  const found = matches.get(key);
  const exact = found.filter((stored) => isCertainMatch(shape.keyFields, key, stored));
  const [stored, other] = exact.length > 0 ? exact : found;
  if (other)
    return about(
      `${key.map(quoted).join(', ')} is the key of several records of ${shape.table.name}. Merge them first`,
    );
  const isGuess = stored ? exact.length === 0 : group.round > 0;
  // If the guess is wrong, the service does the other operation, for which these values may be wrong.
  if (isGuess && (shape.only || shape.slots.some(({ on }, f) => on && !shape.spec.key.includes(f))))
    return about(
      `${key.map(quoted).join(', ')} differs only in case from another key, so it may or may not be new. Spell them alike`,
    );
  if (!isGuess) return stored ? update(shape, group, key, stored) : insertion(shape, group, key);
  return { ...group, key, operation: 'update', stored, isUncertainMatch: isGuess };
}

export function changeOf(
  { name, slots, keyFields }: RecordLayout,
  { lines, values, key, operation, stored }: Decision,
): Change {
  const fields = slots.flatMap(({ field }, f) =>
    values[f] === undefined || (stored && isSame(field, values[f], stored[field.api]))
      ? []
      : [[field.name, { from: displayValue(field, stored?.[field.api]), to: displayValue(field, values[f]) }] as const],
  );
  return {
    line: at(lines, 0),
    record: name,
    operation: operation === 'insert' ? 'insert' : 'update',
    key: Object.fromEntries(keyFields.map((field, i) => [field.name, displayValue(field, key?.[i])])),
    fields: Object.fromEntries(fields),
  };
}
