// Which records point at those of a run, and how the database finds them quickly.

import { LadingError } from '../../../core/errors.js';
import { at } from '../../../core/lists.js';
import type { Manifest, ManifestRecord } from '../../journal.js';
import type { Column, ForeignKey, IncomingForeignKey, SqlTable } from '../schema.js';
import { type Session, selectNumbers } from '../session.js';
import { columnsOf } from './journal-tables.js';

/** An index takes about as long to make as this many scans of its table. */
const FEW_SCANS = 50;
/** Scanning this many rows takes about a second. */
const FEW_ROWS_SCANNED = 30_000_000;

/** The tables of a run as they are now, by the ids in its manifest. */
export type Tables = Map<string, SqlTable>;

const tableOf = ({ table }: ManifestRecord, tables: Tables) => tables.get(table.id) as SqlTable;

/** Whether restoring the record's fields can change one of the columns. */
export const restoresAny = ({ fields }: ManifestRecord, columns: Column[]) =>
  fields.length > 0 && columns.some(({ name, readOnly }) => readOnly || fields.includes(name));

/** A `ref` or a lookup points at a record whether or not a foreign key says so. */
function refsTo(
  record: ManifestRecord,
  manifest: Manifest,
  tables: Tables,
  declared: IncomingForeignKey[],
): IncomingForeignKey[] {
  const links: IncomingForeignKey[] = [];
  for (const referring of manifest.records) {
    const other = tableOf(referring, tables);
    for (const { field, returns } of referring.refs.filter(
      (ref) => ref.record === record.position || ref.table === record.table.id,
    )) {
      const [own, pointer] = [at(columnsOf(tableOf(record, tables), [returns]), 0), at(columnsOf(other, [field]), 0)];
      const isDeclared = declared.some((link) => link.table === other.sql && link.columns.includes(pointer.sql));
      // A ref to any other field only copies a value.
      const isPointer = record.identity.join() === returns && own.type.kind === pointer.type.kind;
      if (isPointer && !isDeclared)
        links.push({ own: [own], table: other.sql, columns: [pointer.sql], name: other.name, followsUpdates: true });
    }
  }
  return links;
}

/** Whether an update that cascades through a link could go on to blank the records that point at the link's table. */
async function blanksFurther(link: ForeignKey, session: Session, seen = new Set<string>()): Promise<boolean> {
  const id = `${link.table} ${link.columns}`;
  if (seen.has(id)) return false;
  seen.add(id);
  for (const { schema, name, view } of await session.tables()) {
    const isChild =
      !view && name === link.name && link.table.replace(/["`]/g, '') === `${schema}.${name}`.replace(/["`]/g, '');
    if (!isChild) continue;
    for (const next of await session.referrers(await session.describe(schema, name))) {
      if (!next.own.some(({ sql }) => link.columns.includes(sql))) continue;
      if (!next.followsUpdates || (await blanksFurther(next, session, seen))) return true;
    }
  }
  return false;
}

/** All that can point at a record of the run: foreign keys, and the template's refs and lookups. */
export async function referrersOf(
  record: ManifestRecord,
  manifest: Manifest,
  tables: Tables,
  session: Session,
): Promise<IncomingForeignKey[]> {
  const declared = await session.referrers(tableOf(record, tables));
  for (const link of declared)
    if (link.followsUpdates && restoresAny(record, link.own))
      link.followsUpdates = !(await blanksFurther(link, session));
  return [...declared, ...refsTo(record, manifest, tables, declared)];
}

/** Refuses an undo that could cascade into tables that the catalogue does not show to this user. */
export async function refuseHiddenReferrers(table: SqlTable, session: Session): Promise<void> {
  if ((await session.seesAllTables?.(table.schema)) === false) {
    throw new LadingError(
      `The run cannot be undone by this user, who may not see every table of ${table.schema}. A hidden table could point at ${table.name}, and lose records through its foreign key. Nothing was changed. Undo it as a user who has SELECT on ${session.dialect.quote(table.schema)}.*`,
    );
  }
}

/**
 * Runs `work` with an index on each foreign key that would be slow without one: the database scans the pointing table for
 * each parent that is deleted or gets another key. The indexes are dropped afterwards, or go with the rollback.
 */
export async function withIndexes(
  session: Session,
  referrers: IncomingForeignKey[],
  scansOf: (link: IncomingForeignKey) => number,
  work: () => Promise<void>,
): Promise<void> {
  const made: string[] = [];
  for (const link of referrers) {
    const { missingIndexes = [], hidden } = link;
    const scans = scansOf(link);
    if (missingIndexes.length === 0 || hidden || scans <= FEW_SCANS) continue;
    const enough = Math.ceil(FEW_ROWS_SCANNED / scans);
    const [rows] = await selectNumbers(session, `SELECT COUNT(*) FROM (SELECT 1 FROM ${link.table} LIMIT ${enough}) r`);
    for (const index of rows === enough ? missingIndexes : []) {
      const name = `lading_undo_${crypto.randomUUID().slice(0, 8)}`;
      if (await session.tryCreateIndex?.(name, index)) made.push(`${index.schema}.${name}`);
    }
  }
  await work();
  for (const index of made) await session.run(`DROP INDEX ${index}`);
}

/** Orders lines so that each comes before those that it points at. Those in a cycle, and their parents, come last. */
export function childrenFirst(lines: number[], pointsAt: Map<number, number[]>): number[] {
  const children = new Map(lines.map((line) => [line, 0]));
  const parentsOf = (line: number) =>
    (pointsAt.get(line) ?? []).filter((other) => other !== line && children.has(other));
  const count = (line: number, change: number) => children.set(line, (children.get(line) ?? 0) + change).get(line);
  for (const line of lines) for (const parent of parentsOf(line)) count(parent, 1);
  const ordered = lines.filter((line) => children.get(line) === 0);
  for (const line of ordered) for (const parent of parentsOf(line)) if (count(parent, -1) === 0) ordered.push(parent);
  return [...ordered, ...lines.filter((line) => children.get(line) !== 0)];
}
