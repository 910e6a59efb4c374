import type { Violation } from '../constraints/failed-rows.js';
import type { MergeContext } from '../constraints/rule-checker.js';
import { RuleChecker } from '../constraints/rule-checker.js';
import type { Column, SqlTable } from '../schema.js';
import { type Row, type Session, select } from '../session.js';
import { namesOf, type StagingLayout } from '../stage/layout.js';
import { all, any, GROUP, LINE, type WorkTable } from '../work-tables.js';

export function ambiguousKeyViolation({ key, table }: StagingLayout): Violation {
  return {
    slots: key,
    message: (values) =>
      `${values} matches several records of ${table.name}. Use a key that tells them apart, or narrow it with "where"`,
  };
}

/** Where some stored key is not spelled as Lading spells it, gives the columns to respell. No index serves then. */
export async function detectUnnormalizedKey(shape: StagingLayout, session: Session): Promise<Column[]> {
  const tidied = shape.urn ? [] : shape.matching.flatMap(({ column }) => (column.normalize ? column : []));
  const untidy = any(tidied.map(({ sql, normalize: tidy }) => `${sql} <> ${tidy?.(sql)}`));
  if (
    tidied.length === 0 ||
    (await select(session, `SELECT 1 FROM ${shape.table.sql} WHERE ${untidy} LIMIT 1`)).length === 0
  )
    return [];
  Object.assign(shape, { keyIsIndexed: false, keyIsUnique: false });
  return tidied;
}

export async function isEmpty(table: SqlTable, session: Session): Promise<boolean> {
  return table.creation !== undefined || (await select(session, `SELECT 1 FROM ${table.sql} LIMIT 1`)).length === 0;
}

/** A query for before the import lock is had. Its own lock is given up at once, or the import ahead could not truncate the table. */
export async function selectAndUnlock(session: Session, sql: string): Promise<Row[]> {
  await session.run('SAVEPOINT lading_look');
  const rows = await select(session, sql);
  for (const step of ['ROLLBACK TO', 'RELEASE']) await session.run(`${step} SAVEPOINT lading_look`);
  return rows;
}

export async function isEmptyBeforeLock(table: SqlTable, session: Session): Promise<boolean> {
  return (
    table.creation !== undefined || (await selectAndUnlock(session, `SELECT 1 FROM ${table.sql} LIMIT 1`)).length === 0
  );
}

/** The stored records that rows can match. */
export class StoredRecords {
  private constructor(
    readonly context: MergeContext,
    readonly sql: string,
    readonly condition: string | undefined,
    /** The columns to match by, where those are not the table's own. */
    readonly keys: Map<Column, string>,
  ) {}

  /** Gives nothing where no row can match. Where the database cannot find a key quickly, it works on an indexed copy. */
  static async open(context: MergeContext, alsoRead: Column[] = []): Promise<StoredRecords | undefined> {
    const { layout: shape, work } = context;
    const { table, matchFilter: narrowing } = shape;
    if (shape.key.length === 0 || (await isEmpty(table, work.session))) return undefined;
    const tidied = await detectUnnormalizedKey(shape, work.session);
    if (shape.keyIsIndexed || shape.dialect.capabilities.hashJoins)
      return new StoredRecords(context, table.sql, narrowing, new Map());

    // A key is copied twice: to match by, and under its own name as it is stored.
    const keys = new Map(shape.matching.map(({ column }, i) => [column, `lading_key${i}`]));
    const columns = [...shape.identity, ...shape.matching, ...shape.written('update')].map(({ column }) => column);
    const values = [
      ...[...new Set([...columns, ...alsoRead].map(({ sql }) => sql))].map((sql) => `${sql} AS ${sql}`),
      ...[...keys].map(
        ([column, name]) => `${tidied.includes(column) ? column.normalize?.(column.sql) : column.sql} AS ${name}`,
      ),
    ];
    const index = [...keys].map(([like, name]) => ({ name, like }));
    const copy = await work.createAs(
      'stored',
      `SELECT ${values.join(', ')} FROM ${table.sql} WHERE ${all(narrowing)}`,
      index,
    );
    return new StoredRecords(context, copy.sql, undefined, keys);
  }

  /** True where the row `s` matches the stored record `t`. */
  get match(): string {
    return all(
      this.context.layout.matches('s', (column) => `t.${this.keys.get(column) ?? column.sql}`),
      this.condition,
    );
  }

  /** Fails the rows whose key matches several records. */
  async failAmbiguous(stage: WorkTable): Promise<void> {
    const { layout: shape, work, repeats, fail } = this.context;
    if (shape.keyIsUnique) return;
    const charge = ambiguousKeyViolation(shape);
    const several = (rows: WorkTable, id: string) =>
      work.createAs(
        'ambiguous',
        `SELECT s.${id} FROM ${rows.sql} s JOIN ${this.sql} t ON ${this.match} GROUP BY s.${id} HAVING COUNT(*) > 1`,
        [],
      );

    const lines = await several(stage, LINE);
    await new RuleChecker(this.context, stage).failSelected(`SELECT ${LINE} FROM ${lines.sql}`, charge);
    await work.drop(lines);
    if (!repeats) return;
    const groups = await several(repeats.keys, GROUP);
    await work.session.each(
      `SELECT r.${LINE}, ${shape.shown(shape.key, 'r').join(', ')} FROM ${groups.sql} g JOIN ${repeats.rows.sql} r ON r.${GROUP} = g.${GROUP}`,
      ([line, ...key]) => fail(Number(line), charge, key),
    );
    await work.drop(groups);
  }
}

/** In place of a group, marks a row that changes nothing and spells its key otherwise than its record does. */
const RESPELLED = 0;

/**
 * Makes a table of the rows that are new or would change their record. Without `grouped`, each stands alone.
 * With `marksRespelled`, `takeRespelled` has to follow.
 */
export async function diff(
  { layout: shape, work }: MergeContext,
  rows: WorkTable,
  stored: StoredRecords | undefined,
  { grouped = false, marksRespelled = false },
): Promise<WorkTable> {
  const { valueColumns, identityColumns, identity } = shape;
  const candidates = await work.create('changes', shape.candidateColumns, shape.table.identity ? [] : identityColumns);
  const names = [LINE, ...(grouped ? [GROUP] : []), namesOf(valueColumns)];
  const values = [`s.${LINE}`, ...(grouped ? [`s.${GROUP}`] : []), namesOf(valueColumns, 's')];
  let against = '';
  if (stored) {
    names.push(namesOf(identityColumns));
    values.push(...identity.map(({ column }) => `t.${column.sql}`));
    const isChange = `t.${shape.matching[0]?.column.sql} IS NULL OR ${shape.changesAny('s', 't')}`;
    against = `LEFT JOIN ${stored.sql} t ON ${stored.match} WHERE ${isChange}`;
    if (marksRespelled) {
      names.push(GROUP);
      values.push(`CASE WHEN ${isChange} THEN NULL ELSE ${RESPELLED} END`);
      against += ` OR ${shape.changesAny('s', 't', shape.key)}`;
    }
  }
  await work.session.run(
    `INSERT INTO ${candidates.sql} (${names.join(', ')}) SELECT ${values.join(', ')} FROM ${rows.sql} s ${against}`,
  );
  const joined = [...identityColumns, ...shape.matching];
  await work.analyze(candidates, [LINE, GROUP, ...new Set(joined.map(({ name }) => name))]);
  return candidates;
}

/** Moves the rows that `diff` marked to a table of their lines and their records' identities. */
export async function takeRespelled({ layout: shape, work }: MergeContext, candidates: WorkTable): Promise<WorkTable> {
  const marked = `FROM ${candidates.sql} WHERE ${GROUP} = ${RESPELLED}`;
  const respelled = await work.createAs('respelled', `SELECT ${LINE}, ${namesOf(shape.identityColumns)} ${marked}`, []);
  await work.session.run(`DELETE ${marked}`);
  return respelled;
}
