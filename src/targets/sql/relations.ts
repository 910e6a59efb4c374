// Asks the database how the changes bear on each other and on stored records, by unique keys and self-references.
import { append } from '../../core/lists.js';
import { type Context, Court, foresee } from './court.js';
import { Outlook, project } from './projection.js';
import type { Link, Unique } from './schema.js';
import { canBeFilled, dangles, linkName, noParent } from './screen.js';
import { selectNumbers, type WorkColumn } from './session.js';
import { namesOf, type Shape, type Slot } from './shape.js';
import type { Charge } from './verdicts.js';
import { all, GROUP, LINE, type WorkTable } from './work.js';

export interface Cause {
  slots: Slot[];
  /** The unique constraint's name; absent for a foreign key. */
  unique?: string;
}

/** All in terms of lines. */
export interface Relations {
  /** Changes that cannot land, whatever happens to the others. */
  charges: Map<number, Charge>;
  needs: { line: number; on: number; ringIsFine: boolean; cause: Cause }[];
  contests: { rivals: { line: number; rank: number }[]; cause: Cause }[];
}

const uniqueColumns = (unique: Unique) =>
  [...unique.parts, ...(unique.condition ? [unique.condition] : [])].flatMap((part) => part.columns);

/** The self-references and unique constraints that this file could break. */
export function relationsAtStake(shape: Shape): { links: Link[]; uniques: Unique[] } {
  const isOpen = (columns: Link['own']) => !new Outlook(columns, shape).dependsOnTrigger;
  const neverClashes = (unique: Unique) =>
    shape.keptByKey.includes(unique) ||
    unique.parts.some(
      ({ whole, sql }) =>
        whole?.sql === sql && whole.volatileDefault && !shape.slotOf(whole)?.seen.value && unique.parts.length === 1,
    );
  return {
    links: shape.table.parents.filter(
      (link) => link.table === shape.table.sql && canBeFilled(link.own, shape) && isOpen(link.own),
    ),
    uniques: shape.table.uniques.filter((unique) => !neverClashes(unique) && isOpen(uniqueColumns(unique))),
  };
}

async function followLink(context: Context, changes: WorkTable, link: Link, relations: Relations): Promise<void> {
  const { shape, work } = context;
  const outlook = new Outlook(link.own, shape);
  const referenced = link.columns.flatMap((sql) => shape.table.fields.filter((column) => column.sql === sql));
  if (new Outlook(referenced, shape).dependsOnTrigger) return;
  // What becomes of the records that point at a value which changes, only the database knows.
  if (shape.written('update').some(({ column }) => referenced.includes(column))) context.unforeseen.add(linkName(link));
  const children = await project(context, changes, link.own);
  const parents = await project(context, changes, referenced, { index: referenced });
  const equal = link.own.map((column, i) => `q.${link.columns[i]} = p.${column.sql}`);
  const cause = { slots: outlook.slots };
  const charge = noParent(link, outlook.slots);
  const met = new Set<string | null | undefined>();
  await work.session.each(
    `SELECT p.${LINE}, q.${LINE} FROM ${children.sql} p LEFT JOIN ${parents.sql} q ON ${all(...equal)}
     WHERE ${dangles(link, 'p', shape)} ORDER BY p.${LINE}, q.${LINE}`,
    ([line, on]) => {
      // Where several rows would make the same parent, only the earliest can land.
      if (met.has(line)) return;
      met.clear();
      met.add(line);
      if (on === null) relations.charges.set(Number(line), charge);
      else if (on !== line) relations.needs.push({ line: Number(line), on: Number(on), ringIsFine: true, cause });
    },
  );
  await work.drop(children, parents);
}

/** Finds the changes that want one value. A folded record ranks by the first of its rows that asked for it. */
async function findContests(
  context: Context,
  changes: WorkTable,
  claims: WorkTable,
  parts: WorkColumn[],
  collations: string[],
  cause: Cause,
) {
  const { shape, work, repeats } = context;
  const values = parts.map(({ name }, i) => `${name} ${collations[i]}`);
  const wanted = await work.keep(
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
      `(SELECT MIN(r.${LINE}) FROM ${repeats.rows.sql} r WHERE r.${GROUP} = c.${GROUP} AND ${shape.agree(cause.slots, 'r', 'c')})`;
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
async function claim(context: Context, candidates: WorkTable, unique: Unique, partOfGroup: boolean) {
  const { shape, work } = context;
  const { table, identity } = shape;
  const outlook = new Outlook(uniqueColumns(unique), shape);
  const cause = { slots: outlook.slots, unique: unique.name };
  const parts = unique.parts.map((part, i): WorkColumn => ({ name: `lading_u${i}`, like: part.columns[0] ?? 'text' }));
  const collations = unique.parts.map((part) => part.collate ?? part.whole?.collate ?? '');
  const values = unique.parts.map((part, i) => `${part.sql} AS lading_u${i}`).join(', ');
  const covered = all(unique.condition?.sql, ...unique.parts.map((part) => `(${part.sql}) IS NOT NULL`));

  const projection = await project(context, candidates, outlook.columns, { partOfGroup });
  const claims = await work.keep(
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
  const taken: Charge = {
    slots: cause.slots,
    message: (shown) =>
      `${subjectOf(cause, shown)} belongs to another record of ${table.name}, and must be unique (${unique.name})`,
  };
  return { cause, contests, held, taken };
}

const idsOf = ({ identity, dialect }: Shape, alias: string) =>
  identity.map(({ name, column }) => dialect.displayText(`${alias}.${name}`, column));

/** The lines of the candidates that would update any of the holders. */
async function updatesOf(
  { shape, work }: Context,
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

async function followUnique(context: Context, changes: WorkTable, unique: Unique, relations: Relations): Promise<void> {
  const { cause, contests, held, taken } = await claim(context, changes, unique, false);
  const updates = await updatesOf(context, [changes], held);
  const contestOf = new Map(contests.flatMap((contest) => contest.rivals.map(({ line }) => [line, contest] as const)));
  for (const [line, holder] of held) {
    const on = updates.get(holder);
    const keepsIt = on === undefined || (contestOf.has(on) && contestOf.get(on) === contestOf.get(line));
    if (keepsIt) relations.charges.set(line, taken);
    else relations.needs.push({ line, on, ringIsFine: unique.deferrable ?? false, cause });
  }
  relations.contests = relations.contests.concat(contests);
}

/** Fails each single row of a repeated key that wants a unique value of a record which the file leaves alone. */
export async function failTaken(context: Context, rows: WorkTable, changes: WorkTable): Promise<void> {
  for (const unique of relationsAtStake(context.shape).uniques) {
    await foresee(context, uniqueName(unique), async () => {
      const { cause, held, taken } = await claim(context, rows, unique, true);
      const updates = await updatesOf(context, [rows, changes], held);
      const lost = cause.slots.length > 0 ? held.filter(([, holder]) => !updates.has(holder)) : [];
      await new Court(context, rows).each(new Map(lost.map(([line]) => [line, taken])));
    });
  }
}

const uniqueName = ({ name }: Unique) => `the unique constraint ${name}`;

export const subjectOf = ({ slots }: Cause, shown: string) => (slots.length > 0 ? shown : 'A default');

export async function findRelations(context: Context, changes: WorkTable): Promise<Relations> {
  const { links, uniques } = relationsAtStake(context.shape);
  const relations: Relations = { charges: new Map(), needs: [], contests: [] };
  for (const link of links) await foresee(context, linkName(link), () => followLink(context, changes, link, relations));
  for (const unique of uniques) {
    await foresee(context, uniqueName(unique), () => followUnique(context, changes, unique, relations));
  }
  return relations;
}
