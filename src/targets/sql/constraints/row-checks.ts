// The checks that judge each candidate by itself, against the table's rules and what is stored.
import type { Operation } from '../../target.js';
import type { Column, ForeignKey } from '../schema.js';
import type { FieldSlot, StagingLayout } from '../stage/layout.js';
import { all, any, LINE, type WorkTable } from '../work-tables.js';
import type { Violation } from './failed-rows.js';
import { ConstraintInputs, isNewIn, project } from './projection.js';
import { type MergeContext, RuleChecker, tryCheck } from './rule-checker.js';

export const foreignKeyName = (link: ForeignKey) =>
  `the foreign key on ${link.own.map((column) => column.name).join(', ')}`;

export function missingParentViolation(link: ForeignKey, slots: Violation['slots']): Violation {
  const subject = (values: string) => (slots.length > 0 ? values : `The default of ${link.own[0]?.name}`);
  return {
    slots,
    message: (values) =>
      `${subject(values)} matches no record of ${link.name}. Add that record first, or correct the value`,
  };
}

/** True where the projected record `p` points, through the link, at no stored record. */
export function hasMissingParent(link: ForeignKey, p: string, shape: StagingLayout): string {
  const equal = link.own.map((column, i) => `o.${link.columns[i]} = ${p}.${column.sql}`);
  return all(
    ...link.own.map((column) => `${p}.${column.sql} IS NOT NULL`),
    `NOT EXISTS (SELECT 1 FROM ${link.table} o WHERE ${all(...equal)})`,
    isNewIn(link.own, p, shape),
  );
}

/** Whether any record that the merge writes can have a value in all these columns. */
export function canBeFilled(columns: Column[], shape: StagingLayout): boolean {
  const isMapped = (column: Column) => shape.slotOf(column)?.seen.value || column.computed;
  return columns.some(isMapped) || columns.every((column) => column.default !== undefined && !column.volatileDefault);
}

/** A reason for a row, aliased `c`, to fail, which needs no look at any other record. */
export interface Rule {
  condition: string;
  violation: Violation;
}

/** Gives SQL that is true where the row needs an operation. */
type Needs = (operation: Operation) => string;

function operationRules(shape: StagingLayout, is: Needs, allow: readonly Operation[]): Rule[] {
  const reasons = { insert: 'No record has this key', update: 'The record with this key would change' };
  return (['insert', 'update'] as const)
    .filter((operation) => !allow.includes(operation))
    .map((operation) => ({
      condition: is(operation),
      violation: {
        slots: shape.key,
        wholeGroup: true,
        message: () =>
          `${shape.key.length > 0 ? reasons[operation] : 'The row is new'}, and the template does not allow ${operation}`,
      },
    }));
}

function notNullRules(shape: StagingLayout, is: Needs, partOfGroup: boolean): Rule[] {
  const columns = shape.table.fields.filter(
    ({ notNull, computed, setByTrigger }) => notNull && !computed && !setByTrigger,
  );
  return columns.flatMap((column) => {
    const slot = shape.slotOf(column);
    const cases = (['insert', 'update'] as const).flatMap((operation) => {
      const written = slot && shape.written(operation).includes(slot);
      // Whether a row writes such a field depends on the rows before it, so the folded record is judged instead.
      if (partOfGroup && slot?.on === 'insert') return [];
      const needsValue = operation === 'insert' && !partOfGroup && column.needed && !shape.whereValue(column);
      if (!written) return needsValue ? [is(operation)] : [];
      if (!slot.seen.clear && !(needsValue && slot.seen.blank)) return [];
      return [all(is(operation), `c.${slot.name} IS NULL`, !needsValue && shape.isSet(slot, 'c'))];
    });
    if (cases.length === 0) return [];
    const remedy =
      slot && slot.on !== 'update' ? 'Fill it in' : 'Add a column for it, or give it a value in a template';
    const message = () => `${shape.table.name}.${column.name} must have a value. ${remedy}`;
    return { condition: any(cases), violation: { slots: slot ? [slot] : [], wholeGroup: true, message } };
  });
}

/** Against new records that "where" could never match, since each import would add them again. */
function reachRules(shape: StagingLayout, is: Needs): Rule[] {
  const slots = shape.key.length > 0 ? shape.written('insert') : [];
  return slots.flatMap((slot) => {
    const [demanded, value] = [shape.whereValue(slot.column), `c.${slot.name}`];
    if (demanded === undefined) return [];
    const differs = demanded === 'NULL' ? `${value} IS NOT NULL` : `${value} IS NULL OR ${value} <> ${demanded}`;
    const message = (shown: string) =>
      `${shown} would make a record that "where" can never match, so that each import would add it again. Leave the row out, or widen "where"`;
    return { condition: all(is('insert'), shape.isSet(slot, 'c'), differs), violation: { slots: [slot], message } };
  });
}

export const outsideIndexViolation = (index: string, slots: FieldSlot[]): Violation => ({
  slots,
  message: (values) =>
    `${slots.length > 0 ? `With ${values}, the` : 'The'} row would make a record outside the partial index ${index}, which the key can never match, so that each import would add it again. Correct the row, or use another key`,
});

export function rulesOf(shape: StagingLayout, is: Needs, allow: readonly Operation[], partOfGroup = false): Rule[] {
  return [
    ...operationRules(shape, is, allow),
    ...notNullRules(shape, is, partOfGroup),
    ...(partOfGroup ? [] : reachRules(shape, is)),
  ];
}

export const immutableFieldViolation = (slot: FieldSlot): Violation => ({
  slots: [slot],
  message: (value) => `${value} is not the record's ${slot.column.name}, which cannot change. Leave it blank`,
});

/** Fails updates to columns that cannot change: for good, or while other records point at them. */
async function checkFixedColumns(court: RuleChecker): Promise<void> {
  const { context, candidates } = court;
  const { layout: shape } = context;
  const updatable = shape.written('update');
  const changing = (slots: Violation['slots'], join = '') =>
    `SELECT u.${LINE} FROM ${candidates.sql} u JOIN ${shape.table.sql} t ON ${shape.identifies('u', 't')} ${join}
     WHERE ${shape.changesAny('u', 't', slots)}`;
  const charge = async (lines: string, against: Violation) => {
    const found = await context.work.createAs('fixed', lines, []);
    await court.failSelected(`SELECT ${LINE} FROM ${found.sql}`, against);
    await context.work.drop(found);
  };

  for (const slot of updatable.filter(({ column }) => column.immutable))
    await charge(changing([slot]), immutableFieldViolation(slot));
  for (const link of shape.table.incomingKeys) {
    const slots = updatable.filter(({ column }) => link.own.includes(column));
    if (slots.length === 0 || link.own.some((column) => column.setByTrigger)) continue;
    const pointers = link.columns.map((column, i) => `${column} AS lading_to${i}`).join(', ');
    const equal = link.own.map((column, i) => `t.${column.sql} = o.lading_to${i}`);
    await tryCheck(context, `the foreign key from ${link.name}`, () =>
      charge(changing(slots, `JOIN (SELECT ${pointers} FROM ${link.table}) o ON ${all(...equal)}`), {
        slots,
        message: (values) =>
          `${values} would replace a value that records of ${link.name} point at. Keep the stored value`,
      }),
    );
  }
}

async function checkConstraints(court: RuleChecker, partOfGroup: boolean): Promise<void> {
  const { context, candidates } = court;
  const { layout: shape, work } = context;
  const { table, partialIndex } = shape;
  const rules: {
    name: string;
    outlook: ConstraintInputs;
    broken: string;
    charge: (slots: Violation['slots']) => Violation;
  }[] = [
    ...table.checks.map(({ name, sql, columns, description: complaint }) => ({
      name,
      outlook: new ConstraintInputs(columns, shape),
      broken: `NOT (${sql})`,
      charge: (slots: Violation['slots']) => ({
        slots,
        message: (values: string) => `${slots.length > 0 ? `With ${values}, the` : 'The'} row ${complaint}`,
      }),
    })),
    ...(partialIndex && !partOfGroup ? [partialIndex] : []).map(({ name, sql, columns }) => ({
      name: `the partial index ${name}`,
      outlook: new ConstraintInputs(columns, shape),
      broken: all(shape.is('insert', 'p'), `${sql} IS NOT TRUE`),
      charge: (slots: Violation['slots']) => outsideIndexViolation(name, slots),
    })),
    ...table.foreignKeys
      .filter((link) => link.table !== table.sql && canBeFilled(link.own, shape))
      .map((link) => ({
        name: foreignKeyName(link),
        outlook: new ConstraintInputs(link.own, shape),
        broken: hasMissingParent(link, 'p', shape),
        charge: (slots: Violation['slots']) => missingParentViolation(link, slots),
      })),
  ].filter(({ outlook }) => !outlook.dependsOnTrigger && (!partOfGroup || outlook.slots.length > 0));
  if (rules.length === 0) return;

  const columns = rules.flatMap(({ outlook }) => outlook.columns);
  const projection = await tryCheck(context, `the constraints of ${table.name}`, () =>
    project(context, candidates, columns, { partOfGroup }),
  );
  if (!projection) return;
  for (const { name, outlook, broken, charge } of rules) {
    const lines = `SELECT p.${LINE} FROM ${projection.sql} p WHERE ${all(outlook.known('p', partOfGroup), broken)}`;
    await tryCheck(context, name, () => court.failSelected(lines, charge(outlook.slots)));
  }
  await work.drop(projection);
}

/**
 * Fails the candidates that the table would refuse whatever the other rows say.
 * With `partOfGroup`, they are single rows of repeated keys, judged only on what each says itself.
 */
export async function checkRows(
  context: MergeContext,
  candidates: WorkTable,
  allow: readonly Operation[],
  partOfGroup = false,
): Promise<void> {
  const court = new RuleChecker(context, candidates);
  const { layout: shape } = context;
  for (const { condition, violation: charge } of rulesOf(
    shape,
    (operation) => shape.is(operation, 'c'),
    allow,
    partOfGroup,
  ))
    await court.failWhere(condition, charge);
  await checkFixedColumns(court);
  await checkConstraints(court, partOfGroup);
}
