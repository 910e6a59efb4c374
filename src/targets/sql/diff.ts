import type { Context } from './court.js';
import { Court } from './court.js';
import { select } from './session.js';
import { namesOf } from './shape.js';
import type { Charge } from './verdicts.js';
import { all, GROUP, LINE, type WorkTable } from './work.js';

/** The stored records that rows can match. */
export class Stored {
  private constructor(
    readonly context: Context,
    readonly sql: string,
    readonly condition: string | undefined,
  ) {}

  /** Gives nothing where no row can match. Where the database cannot find a key quickly, it works on an indexed copy. */
  static async open(context: Context): Promise<Stored | undefined> {
    const { shape, work } = context;
    const { table, narrowing } = shape;
    if (shape.key.length === 0 || table.creation) return undefined;
    if ((await select(work.session, `SELECT 1 FROM ${table.sql} LIMIT 1`)).length === 0) return undefined;
    if (shape.keyIsIndexed || shape.dialect.capabilities.hashJoins) return new Stored(context, table.sql, narrowing);

    const columns = new Set(
      [...shape.identity, ...shape.key, ...shape.written('update')].map(({ column }) => column.sql),
    );
    const copy = await work.keep(
      'stored',
      `SELECT ${[...columns].map((sql) => `${sql} AS ${sql}`).join(', ')} FROM ${table.sql} WHERE ${all(narrowing)}`,
      shape.key.map(({ column }) => ({ name: column.sql, like: column })),
    );
    return new Stored(context, copy.sql, undefined);
  }

  /** True where the row `s` matches the stored record `t`. */
  get match(): string {
    return all(this.context.shape.matches('s', 't'), this.condition);
  }

  /** Fails the rows whose key matches several records. */
  async failAmbiguous(stage: WorkTable): Promise<void> {
    const { shape, work, repeats, verdicts } = this.context;
    if (shape.keyIsUnique) return;
    const charge: Charge = {
      slots: shape.key,
      message: (key) =>
        `${key} matches several records of ${shape.table.name}. Use a key that tells them apart, or narrow it with "where"`,
    };
    const several = (rows: WorkTable, id: string) =>
      work.keep(
        'ambiguous',
        `SELECT s.${id} FROM ${rows.sql} s JOIN ${this.sql} t ON ${this.match} GROUP BY s.${id} HAVING COUNT(*) > 1`,
        [],
      );

    const lines = await several(stage, LINE);
    await new Court(this.context, stage).among(`SELECT ${LINE} FROM ${lines.sql}`, charge);
    await work.drop(lines);
    if (!repeats) return;
    const groups = await several(repeats.keys, GROUP);
    await work.session.each(
      `SELECT r.${LINE}, ${shape.shown(shape.key, 'r').join(', ')} FROM ${groups.sql} g JOIN ${repeats.rows.sql} r ON r.${GROUP} = g.${GROUP}`,
      ([line, ...key]) => verdicts.fail(Number(line), charge, key),
    );
    await work.drop(groups);
  }
}

/** Makes a table of the rows that are new or would change their record. Without `grouped`, each stands alone. */
export async function diff(
  { shape, work }: Context,
  rows: WorkTable,
  stored: Stored | undefined,
  grouped: boolean,
): Promise<WorkTable> {
  const { valueColumns, identityColumns, identity } = shape;
  const candidates = await work.create('changes', shape.candidateColumns, shape.table.identity ? [] : identityColumns);
  const names = [LINE, ...(grouped ? [GROUP] : []), namesOf(valueColumns)];
  const values = [`s.${LINE}`, ...(grouped ? [`s.${GROUP}`] : []), namesOf(valueColumns, 's')];
  let against = '';
  if (stored) {
    names.push(namesOf(identityColumns));
    values.push(...identity.map(({ column }) => `t.${column.sql}`));
    against = `LEFT JOIN ${stored.sql} t ON ${stored.match} WHERE t.${shape.key[0]?.column.sql} IS NULL OR ${shape.changesAny('s', 't')}`;
  }
  await work.session.run(
    `INSERT INTO ${candidates.sql} (${names.join(', ')}) SELECT ${values.join(', ')} FROM ${rows.sql} s ${against}`,
  );
  await work.analyze(candidates, [LINE, GROUP, ...identityColumns.map(({ name }) => name)]);
  return candidates;
}
