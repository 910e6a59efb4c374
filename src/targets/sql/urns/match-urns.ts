import { ambiguousKeyViolation, StoredRecords } from '../compare/diff.js';
import type { Violation } from '../constraints/failed-rows.js';
import type { MergeContext } from '../constraints/rule-checker.js';
import { namesOf, StagingLayout, type UrnSlots, workColumns } from '../stage/layout.js';
import { restage, type Stage } from '../stage/stage.js';
import { all, any, integer, LINE, type WorkTable } from '../work-tables.js';
import type { Subscriptions } from './subscriptions.js';

const equal = (columns: { name: string }[], a: string, b: string) =>
  all(...columns.map(({ name }) => `${a}.${name} = ${b}.${name}`));

export const blankKeyViolation = ({ key }: StagingLayout): Violation => ({
  slots: key,
  message: () => 'The URN is unknown and the key is blank, so the row can match no record. Fill it in',
});

/** SQL that is true where the row with this alias has the key of the record `t`, which shows that it is the row's own. */
export const hasKeyOf = (byKey: StagingLayout, row: string) =>
  byKey.key.length > 0 ? `COALESCE(${byKey.matches(row, ({ sql }) => `t.${sql}`)}, 1 = 0)` : '1 = 0';

/** Fails the rows of each URN whose id may now belong to another record, and takes that record out of `found`. */
async function failReusedIds(
  { layout: shape, work, fail }: MergeContext,
  { rows, heads, found }: Record<'rows' | 'heads' | 'found', WorkTable>,
  urn: UrnSlots,
  byKey: StagingLayout,
  subscriptions: Subscriptions,
): Promise<void> {
  const { hashes } = subscriptions;
  if (!hashes) return;
  const name = urn.name.name;
  await work.analyze(found, []);
  const isDoubtful = subscriptions.hasHashes(hashes, `h.${name}`, (list) => hashes.mayBeReused('t', list));
  const doubtful = await work.createAs(
    'doubtful',
    `SELECT h.${LINE}, h.${name} FROM ${heads.sql} h JOIN ${found.sql} f ON f.${LINE} = h.${LINE}
     JOIN ${shape.table.sql} t ON ${shape.matches('f', ({ sql }) => `t.${sql}`)}
     WHERE ${all(`NOT (${hasKeyOf(byKey, 'h')})`, isDoubtful)}`,
    workColumns([urn.name]),
  );
  const failure = hashes.violation(urn.name);
  await work.session.each(
    `SELECT s.${LINE}, s.${name} FROM ${doubtful.sql} d JOIN ${rows.sql} s ON s.${name} = d.${name}`,
    ([line, ...values]) => fail(Number(line), failure, values),
  );
  await work.session.run(shape.dialect.deleteListed(found.sql, LINE, doubtful.sql, LINE));
  await work.drop(doubtful);
}

/**
 * Makes a stage in which each row knows its stored record, if it has one, and rows of one record share a token.
 * A URN that is unknown, or whose record is gone, goes by the key of its first row that has one.
 */
export async function matchUrns(
  context: MergeContext,
  rows: Stage,
  urn: UrnSlots,
  subscriptions: Subscriptions,
): Promise<Stage> {
  const { layout: shape, work, fail } = context;
  const { session } = work;
  const byKey = new StagingLayout({ ...shape.spec, table: shape.table }, false, shape.dialect);
  const [name, key, ids] = [workColumns([urn.name]), workColumns(byKey.key), workColumns(urn.found)];
  const hasKey = all(...key.map((column) => `s.${column.name} IS NOT NULL`));

  const firsts = await work.createAs(
    'firsts',
    `SELECT COALESCE(MIN(CASE WHEN ${hasKey} THEN s.${LINE} END), MIN(s.${LINE})) AS ${LINE} FROM ${rows.table.sql} s GROUP BY s.${urn.name.name}`,
    [],
  );
  const heads = await work.createAs(
    'heads',
    `SELECT ${namesOf([integer(LINE), ...name, ...key], 's')} FROM ${firsts.sql} f JOIN ${rows.table.sql} s ON s.${LINE} = f.${LINE}`,
    name,
  );
  const found = await work.create('found', [integer(LINE), ...ids]);
  const storedIds = urn.found.map(({ column, name }) => `t.${column.sql} AS ${name}`).join(', ');

  const recalled = subscriptions.storedKeySql(
    urn.name.name,
    urn.found.map(({ column }) => column),
  );
  if (recalled) {
    const remembered = await work.create('remembered', [integer(LINE), ...ids]);
    await session.run(
      `INSERT INTO ${remembered.sql} SELECT h.${LINE}, ${recalled.values.join(', ')} FROM ${heads.sql} h ${recalled.joins}`,
    );
    await work.analyze(remembered, []);
    await session.run(
      `INSERT INTO ${found.sql} SELECT s.${LINE}, ${storedIds} FROM ${remembered.sql} s
       JOIN ${shape.table.sql} t ON ${all(
         shape.matches('s', ({ sql }) => `t.${sql}`),
         shape.matchFilter,
       )}`,
    );
    await work.drop(remembered);
    await failReusedIds(context, { rows: rows.table, heads, found }, urn, byKey, subscriptions);
  }

  let keyTokens: WorkTable | undefined;
  if (key.length > 0) {
    await work.analyze(found, []);
    const rest = await work.createAs(
      'rest',
      `SELECT h.* FROM ${heads.sql} h LEFT JOIN ${found.sql} f ON f.${LINE} = h.${LINE} WHERE f.${LINE} IS NULL`,
      name,
    );
    const failUrns = (condition: string, charge: Violation) =>
      session.each(
        `SELECT s.${LINE}, ${byKey.shown(byKey.key, 'h').join(', ')} FROM ${rest.sql} h JOIN ${rows.table.sql} s ON ${equal(name, 's', 'h')} WHERE ${condition}`,
        ([line, ...values]) => fail(Number(line), charge, values),
      );
    const blank = byKey.key.filter(({ column }) => !column.generatedId).map((slot) => `h.${slot.name} IS NULL`);
    await failUrns(any(blank), blankKeyViolation(byKey));

    const stored = await StoredRecords.open({ ...context, layout: byKey });
    if (stored) {
      const hits = await work.createAs(
        'hits',
        `SELECT s.${LINE}, ${storedIds} FROM ${rest.sql} s JOIN ${stored.sql} t ON ${stored.match}`,
        [integer(LINE)],
      );
      // A record whose own URN gives it another key no longer has the one that these rows ask for.
      const rekeyed = await work.createAs(
        'rekeyed',
        `SELECT DISTINCT ${namesOf(ids, 'f')} FROM ${found.sql} f JOIN ${shape.table.sql} t ON ${shape.matches('f', ({ sql }) => `t.${sql}`)}
         JOIN ${heads.sql} h ON h.${LINE} = f.${LINE} JOIN ${rows.table.sql} s ON ${equal(name, 's', 'h')}
         WHERE ${all(hasKey, `NOT (${byKey.matches('s', ({ sql, normalize: tidy }) => tidy?.(`t.${sql}`) ?? `t.${sql}`)})`)}`,
        ids,
      );
      const stale = await work.createAs(
        'stale',
        `SELECT h.${LINE} FROM ${hits.sql} h JOIN ${rekeyed.sql} r ON ${equal(ids, 'r', 'h')}`,
        [],
      );
      const several = await work.createAs(
        'ambiguous',
        `SELECT ${LINE} FROM ${hits.sql} GROUP BY ${LINE} HAVING COUNT(*) > 1`,
        [integer(LINE)],
      );
      await failUrns(`h.${LINE} IN (SELECT ${LINE} FROM ${several.sql})`, ambiguousKeyViolation(byKey));
      for (const lines of [several, stale])
        await session.run(shape.dialect.deleteListed(hits.sql, LINE, lines.sql, LINE));
      await session.run(`INSERT INTO ${found.sql} SELECT ${namesOf([integer(LINE), ...ids])} FROM ${hits.sql}`);
      await work.drop(hits, several, rekeyed, stale);
    }
    const values = byKey.groupOf('s');
    keyTokens = await work.createAs(
      'tokens',
      `SELECT MIN(s.${LINE}) AS ${LINE}, ${key.map(({ name }, i) => `${values[i]} AS ${name}`).join(', ')} FROM ${rest.sql} s GROUP BY ${values.join(', ')}`,
      key,
    );
    await work.drop(rest);
  }

  await work.analyze(found, []);
  const recordTokens = await work.createAs(
    'tokens',
    `SELECT MIN(${LINE}) AS ${LINE}, ${namesOf(ids)} FROM ${found.sql} GROUP BY ${namesOf(ids)}`,
    ids,
  );
  const sameKey = all(...byKey.groupOf('h').map((value, i) => `${value} = k.${key[i]?.name}`));
  const stage = await restage(
    rows,
    shape,
    work,
    new Map([
      [urn.token.name, `COALESCE(r.${LINE}, ${keyTokens ? `k.${LINE},` : ''} h.${LINE})`],
      ...ids.map(({ name }) => [name, `f.${name}`] as const),
    ]),
    `JOIN ${heads.sql} h ON ${equal(name, 'h', 's')} LEFT JOIN ${found.sql} f ON f.${LINE} = h.${LINE}
     LEFT JOIN ${recordTokens.sql} r ON ${equal(ids, 'r', 'f')} ${keyTokens ? `LEFT JOIN ${keyTokens.sql} k ON ${sameKey}` : ''}`,
  );
  await work.drop(firsts, heads, found, recordTokens, keyTokens);
  return stage;
}
