// Puts a row's failure in the words that a bulk import has for it.
import { RowRefused } from '../../rows.js';
import type { Operation } from '../../target.js';
import { arrange } from '../arrange.js';
import type { Context } from '../court.js';
import type { Intake } from '../intake.js';
import { screen } from '../screen.js';
import { select } from '../session.js';
import { namesOf } from '../shape.js';
import { type Charge, failureOf } from '../verdicts.js';
import { LINE } from '../work.js';

export async function refusalFor({ shape, table, work }: Intake, line: number, charge: Charge): Promise<RowRefused> {
  const sql = `SELECT ${shape.shown(charge.slots, 'c')} FROM ${table.sql} c WHERE c.${LINE} = ${line}`;
  const [values = []] = charge.slots.length > 0 ? await select(work.session, sql) : [];
  return new RowRefused(failureOf(charge, values));
}

class Examined extends Error {}

/**
 * Takes a row that the database refused through the bulk merge's checks, which know the column and the value.
 * `identity` has SQL for that of the record which it matched. The row's earlier records, in the tables `gone`, have been
 * taken back by now, so their absence is no fault.
 */
export async function examine(
  { shape, table, work }: Intake,
  line: number,
  identity: string[],
  gone: Set<string>,
  allow: readonly Operation[],
): Promise<RowRefused | undefined> {
  let found: RowRefused | undefined;
  const context: Context = {
    shape,
    work,
    fail: (_, charge, values) => {
      found ??= new RowRefused(failureOf(charge, values));
    },
    firstOf: (own) => own,
    unforeseen: new Set(),
    repeats: undefined,
  };
  const whole = shape.table;
  shape.table = { ...whole, parents: whole.parents.filter((link) => !gone.has(link.table)) };
  try {
    await work.attempt(async () => {
      const candidate = await work.create('changes', shape.candidateColumns);
      const ids = shape.identity.slice(0, identity.length).map(({ name }) => name);
      const names = namesOf(shape.valueColumns);
      await work.session.run(
        `INSERT INTO ${candidate.sql} (${[LINE, ...ids, names].filter(Boolean)})
         SELECT ${[LINE, ...identity, names].filter(Boolean)} FROM ${table.sql} WHERE ${LINE} = ${line}`,
      );
      await work.analyze(candidate, []);
      await screen(context, candidate, allow);
      if (!found) await arrange(context, candidate, false);
      // This takes the work tables away.
      throw new Examined();
    });
  } catch (error) {
    if (!(error instanceof Examined) && !work.session.rejectionOf(error)) throw error;
  } finally {
    shape.table = whole;
  }
  return found;
}
