// Asks the database how the changes bear on each other and on stored records, by unique keys and self-references.
import { append } from '../../../core/lists.js';
import type { ForeignKey, Unique } from '../schema.js';
import { selectNumbers, type WorkColumn } from '../session.js';
import { type FieldSlot, namesOf, type StagingLayout } from '../stage/layout.js';
import { all, GROUP, LINE, type WorkTable } from '../work-tables.js';
import type { Violation } from './failed-rows.js';
import { ConstraintInputs, project } from './projection.js';
import { canBeFilled, foreignKeyName, hasMissingParent, missingParentViolation } from './row-checks.js';
import { type MergeContext, RuleChecker, tryCheck } from './rule-checker.js';

export interface Constraint {
  slots: FieldSlot[];
  /** The unique constraint's name; absent for a foreign key. */
  unique?: string;
}

/** All in terms of lines. */
export interface Relations {
  /** Changes that cannot land, whatever happens to the others. */
  violations: Map<number, Violation>;
  dependencies: { line: number; on: number; ringIsFine: boolean; cause: Constraint }[];
  conflicts: { rivals: { line: number; rank: number }[]; cause: Constraint }[];
}

const uniqueColumns = (unique: Unique) =>
  [...unique.parts, ...(unique.condition ? [unique.condition] : [])].flatMap((part) => part.columns);

/** The self-references and unique constraints that this file could break. */
export function breakableConstraints(shape: StagingLayout): { links: ForeignKey[]; uniques: Unique[] } {
  const isOpen = (columns: ForeignKey['own']) => !new ConstraintInputs(columns, shape).dependsOnTrigger;
  const neverClashes = (unique: Unique) =>
    shape.uniquesKeptByKey.includes(unique) ||
    unique.parts.some(
      ({ whole, sql }) =>
        whole?.sql === sql && whole.volatileDefault && !shape.slotOf(whole)?.seen.value && unique.parts.length === 1,
    );
  return {
    links: shape.table.foreignKeys.filter(
      (link) => link.table === shape.table.sql && canBeFilled(link.own, shape) && isOpen(link.own),
    ),
    uniques: shape.table.uniques.filter((unique) => !neverClashes(unique) && isOpen(uniqueColumns(unique))),
  };
}

async function followLink(
  context: MergeContext,
  changes: WorkTable,
  link: ForeignKey,
  relations: Relations,
): Promise<void> {
  const { layout: shape, work } = context;
  const outlook = new ConstraintInputs(link.own, shape);
  const referenced = link.columns.flatMap((sql) => shape.table.fields.filter((column) => column.sql === sql));
  if (new ConstraintInputs(referenced, shape).dependsOnTrigger) return;
  // What becomes of the records that point at a value which changes, only the database knows.
  if (shape.written('update').some(({ column }) => referenced.includes(column)))
    context.unforeseen.add(foreignKeyName(link));
  const children = await project(context, changes, link.own);
  const parents = await project(context, changes, referenced, { index: referenced });
  const equal = link.own.map((column, i) => `q.${link.columns[i]} = p.${column.sql}`);
  const cause = { slots: outlook.slots };
  const charge = missingParentViolation(link, outlook.slots);
  const met = new Set<string | null | undefined>();
  await work.session.each(
    `SELECT p.${LINE}, q.${LINE} FROM ${children.sql} p LEFT JOIN ${parents.sql} q ON ${all(...equal)}
     WHERE ${hasMissingParent(link, 'p', shape)} ORDER BY p.${LINE}, q.${LINE}`,
    ([line, on]) => {
      // Where several rows would make the same parent, only the earliest can land.
      if (met.has(line)) return;
      met.clear();
      met.add(line);
      if (on === null) relations.violations.set(Number(line), charge);
      else if (on !== line)
        relations.dependencies.push({ line: Number(line), on: Number(on), ringIsFine: true, cause });
    },
  );
  await work.drop(children, parents);
}

/** Finds the changes that want one value. A folded record ranks by the first of its rows that asked for it. */
async function findContests(
  context: MergeContext,
  changes: WorkTable,
  claims: WorkTable,
  parts: WorkColumn[],
  collations: string[],
  cause: Constraint,
) {
  const { layout: shape, work, repeats } = context;
  const values = parts.map(({ name }, i) => `${name} ${collations[i]}`);
  const wanted = await work.createAs(
    'wanted',
    `SELECT MIN(${LINE}) AS ${GROUP}, ${parts.map(({ name }, i) => `${values[i]} AS ${name}`).join(', ')}
     FROM ${claims.sql} GROUP BY ${values.join(', ')} HAVING COUNT(*) > 1`,
    parts,
  );
  const rivals = new Map<unknown, { line: number; rank: number }[]>();
  const [contested] = await selectNumbers(work.session, `SELECT COUNT(*) FROM ${wanted.sql}`);
  if (contested !== 0) {
    const asked =
      repeats &&
      `(SELECT MIN(r.${LINE}) FROM ${repeats.rows.sql} r WHERE r.${GROUP} = c.${GROUP} AND ${shape.haveSameValues(cause.slots, 'r', 'c')})`;
    await work.session.each(
      `SELECT w.${GROUP}, n.${LINE}, ${asked ?? 'NULL'} FROM ${claims.sql} n
       JOIN ${wanted.sql} w ON ${all(...parts.map(({ name }, i) => `n.${values[i]} = w.${name}`))}
       ${asked ? `JOIN ${changes.sql} c ON c.${LINE} = n.${LINE}` : ''}`,
      ([contest, line, rank]) => append(rivals, contest, { line: Number(line), rank: Number(rank ?? line) }),
    );
  }
  await work.drop(wanted);
  return [...rivals.values()].map((list) => ({ rivals: list, cause }));
}

/** What the candidates want of a unique constraint, and the stored records that have it now. */
async function claim(context: MergeContext, candidates: WorkTable, unique: Unique, partOfGroup: boolean) {
  const { layout: shape, work } = context;
  const { table, identity } = shape;
  const outlook = new ConstraintInputs(uniqueColumns(unique), shape);
  const cause = { slots: outlook.slots, unique: unique.name };
  const parts = unique.parts.map((part, i): WorkColumn => ({ name: `lading_u${i}`, like: part.columns[0] ?? 'text' }));
  const collations = unique.parts.map((part) => part.collate ?? part.whole?.collate ?? '');
  const values = unique.parts.map((part, i) => `${part.sql} AS lading_u${i}`).join(', ');
  const covered = all(unique.condition?.sql, ...unique.parts.map((part) => `(${part.sql}) IS NOT NULL`));

  const projection = await project(context, candidates, outlook.columns, { partOfGroup });
  const claims = await work.createAs(
    'claims',
    `SELECT ${LINE}, ${namesOf(shape.identityColumns)}, ${values} FROM ${projection.sql} p WHERE ${all(outlook.known('p', partOfGroup), covered)}`,
    parts,
  );
  const contests = partOfGroup ? [] : await findContests(context, candidates, claims, parts, collations, cause);

  const held: [line: number, holder: string][] = [];
  if (!table.creation) {
    const storedIds = identity.map(({ name, column }) => `, ${column.sql} AS ${name}`).join('');
    const isOther = `${shape.is('insert', 'n')} OR NOT (${all(...identity.map(({ name }) => `h.${name} = n.${name}`))})`;
    await work.session.each(
      `SELECT ${[`n.${LINE}`, ...idsOf(shape, 'h')].join(', ')} FROM ${claims.sql} n
       JOIN (SELECT ${values} ${storedIds} FROM ${table.sql} WHERE ${all(unique.condition?.sql)}) h
       ON ${all(...parts.map(({ name }, i) => `n.${name} ${collations[i]} = h.${name}`))} WHERE ${isOther}`,
      ([line, ...holder]) => held.push([Number(line), JSON.stringify(holder)]),
    );
  }
  await work.drop(projection, claims);
  const taken: Violation = {
    slots: cause.slots,
    message: (shown) =>
      `${subjectOf(cause, shown)} belongs to another record of ${table.name}, and must be unique (${unique.name})`,
  };
  return { cause, contests, held, taken };
}

const idsOf = ({ identity, dialect }: StagingLayout, alias: string) =>
  identity.map(({ name, column }) => dialect.displayText(`${alias}.${name}`, column));

/** The lines of the candidates that would update any of the holders. */
async function updatesOf(
  { layout: shape, work }: MergeContext,
  tables: WorkTable[],
  held: [number, string][],
): Promise<Map<string, number>> {
  const updates = new Map<string, number>();
  const holders = new Set(held.map(([, holder]) => holder));
  for (const candidates of held.length > 0 && shape.key.length > 0 ? tables : []) {
    await work.session.each(
      `SELECT c.${LINE}, ${idsOf(shape, 'c').join(', ')} FROM ${candidates.sql} c WHERE ${shape.is('update', 'c')}`,
      ([line, ...id]) => holders.has(JSON.stringify(id)) && updates.set(JSON.stringify(id), Number(line)),
    );
  }
  return updates;
}

async function followUnique(
  context: MergeContext,
  changes: WorkTable,
  unique: Unique,
  relations: Relations,
): Promise<void> {
  const { cause, contests, held, taken } = await claim(context, changes, unique, false);
  const updates = await updatesOf(context, [changes], held);
  const contestOf = new Map(contests.flatMap((contest) => contest.rivals.map(({ line }) => [line, contest] as const)));
  for (const [line, holder] of held) {
    const on = updates.get(holder);
    const keepsIt = on === undefined || (contestOf.has(on) && contestOf.get(on) === contestOf.get(line));
    if (keepsIt) relations.violations.set(line, taken);
    else relations.dependencies.push({ line, on, ringIsFine: unique.deferrable ?? false, cause });
  }
  relations.conflicts = relations.conflicts.concat(contests);
}

/** Fails each single row of a repeated key that wants a unique value of a record which the file leaves alone. */
export async function failTakenValues(context: MergeContext, rows: WorkTable, changes: WorkTable): Promise<void> {
  for (const unique of breakableConstraints(context.layout).uniques) {
    await tryCheck(context, uniqueName(unique), async () => {
      const { cause, held, taken } = await claim(context, rows, unique, true);
      const updates = await updatesOf(context, [rows, changes], held);
      const lost = cause.slots.length > 0 ? held.filter(([, holder]) => !updates.has(holder)) : [];
      await new RuleChecker(context, rows).failEach(new Map(lost.map(([line]) => [line, taken])));
    });
  }
}

const uniqueName = ({ name }: Unique) => `the unique constraint ${name}`;

export const subjectOf = ({ slots }: Constraint, shown: string) => (slots.length > 0 ? shown : 'A default');

export async function findRelations(context: MergeContext, changes: WorkTable): Promise<Relations> {
  const { links, uniques } = breakableConstraints(context.layout);
  const relations: Relations = { violations: new Map(), dependencies: [], conflicts: [] };
  for (const link of links)
    await tryCheck(context, foreignKeyName(link), () => followLink(context, changes, link, relations));
  for (const unique of uniques) {
    await tryCheck(context, uniqueName(unique), () => followUnique(context, changes, unique, relations));
  }
  return relations;
}
