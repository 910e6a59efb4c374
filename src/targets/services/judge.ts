// Decides what a group of rows does to its record, as far as that can be known before it is sent.
import { at } from '../../core/lists.js';
import { quoted } from '../../core/wording.js';
import type { Value } from '../../values/types.js';
import type { Change, Operation } from '../target.js';
import type { Finder } from './finder.js';
import type { Group } from './rows.js';
import type { Stored } from './service.js';
import type { Complaint, Shape } from './shape.js';
import { isSame, isStandIn, isSurely, shown } from './values.js';

/** A record that is ready to go. Its `values` are only those to send. */
export interface Decision extends Group {
  /** Absent if it has none, and so is new. */
  key: string[] | undefined;
  /** Absent if only the service can tell. */
  operation?: Operation | 'none';
  /** The record that it matches, where that was read. */
  stored?: Stored;
  /** The match differs in case, and the service may not take it for one. */
  isGuess?: boolean;
}

function insertion(shape: Shape, group: Group, key: string[] | undefined): Decision | Complaint {
  const { slots, table, spec, service } = shape;
  const about = (message: string) => shape.about(key && spec.key[0], group.values, message);
  const subject = key ? `No record of ${table.name} has the key ${key.map(quoted).join(', ')}` : 'The row has no key';
  if (key && shape.isById) return about(`${subject}. Correct it, or leave it blank to add a record`);
  if (shape.only === 'update')
    return about(`${subject}, and the template allows no insert. Correct it, or change "allow"`);
  const obstacle = key ? undefined : service.keyObstacle(table, []);
  if (obstacle) return about(obstacle);

  const values = group.values.map((value, f) => {
    const { on, field } = at(slots, f);
    if (on !== 'update') return value;
    return shape.only || field.only === 'update' ? undefined : group.later?.[f];
  });
  const early = slots.findIndex(({ field }, f) => field.only === 'update' && typeof values[f] === 'string');
  if (early >= 0) {
    const message = `${at(slots, early).field.name} cannot be set on a new record. Leave it blank, or add "on: update"`;
    return shape.about(early, values, message);
  }
  for (const field of table.fields.filter(({ needed }) => needed)) {
    const f = slots.findIndex((slot) => slot.field === field);
    const remedy = f < 0 ? 'Add a column or a value for it' : 'Fill it in';
    if (values[f] === undefined)
      return shape.about(f, values, `${table.name}.${field.name} must have a value. ${remedy}`);
  }
  if (!values.some((value) => typeof value === 'string'))
    return { message: `The row gives ${shape.name} no value to save. Fill it in, or mark the record "optional"` };
  const sent = values.map((value, f) => (at(slots, f).field.only === 'update' ? undefined : value));
  return { ...group, values: sent, key, operation: 'insert' };
}

/** A matched record keeps its key as it is spelled, as in a database. An import that does not read can only send the row's. */
function withStoredKey({ slots, spec, reads }: Shape, group: Group, stored: Stored): Group {
  if (!reads) return group;
  const spelled = (value: Value, f: number) =>
    spec.key.includes(f) ? (stored[at(slots, f).field.api] ?? value) : value;
  return { ...group, values: group.values.map(spelled) };
}

function update(shape: Shape, given: Group, key: string[], stored: Stored): Decision | Complaint {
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
    return shape.about(fixed, group.values, message);
  }
  const operation = group.values.some(differs) ? 'update' : 'none';
  // An import that does not read is refused by the service, even for a record that is as its row says.
  if ((operation === 'update' || !shape.reads) && shape.only === 'insert') {
    const message = `${key.map(quoted).join(', ')} is the key of a record already, and the template allows no update. Correct it, or change "allow"`;
    return shape.about(spec.key[0], group.values, message);
  }
  const values = group.values.map((value, f) => (spec.key.includes(f) || differs(value, f) ? value : undefined));
  return { ...group, values, key, operation, stored };
}

/** `matches` is absent where the stored records are not read. */
export function judge(shape: Shape, group: Group, matches: Finder | undefined): Decision | Complaint {
  const key = shape.keyOf(group.values);
  if (!key) return insertion(shape, group, key);
  const about = (message: string) => shape.about(shape.spec.key[0], group.values, message);
  const id = at(key, 0);
  const objection = isStandIn(id) ? undefined : at(shape.keyFields, 0).keyObjection?.(id);
  if (objection) return about(`${quoted(id)} ${objection}`);
  const obstacle = matches?.obstacle(key);
  if (obstacle && shape.reads) return about(obstacle);
  if (!matches || obstacle) return { ...group, key };

  const found = matches.get(key);
  const exact = found.filter((stored) => isSurely(shape.keyFields, key, stored));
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
  return { ...group, key, operation: 'update', stored, isGuess };
}

export function changeOf(
  { name, slots, keyFields }: Shape,
  { lines, values, key, operation, stored }: Decision,
): Change {
  const fields = slots.flatMap(({ field }, f) =>
    values[f] === undefined || (stored && isSame(field, values[f], stored[field.api]))
      ? []
      : [[field.name, { from: shown(field, stored?.[field.api]), to: shown(field, values[f]) }] as const],
  );
  return {
    line: at(lines, 0),
    record: name,
    operation: operation === 'insert' ? 'insert' : 'update',
    key: Object.fromEntries(keyFields.map((field, i) => [field.name, shown(field, key?.[i])])),
    fields: Object.fromEntries(fields),
  };
}
