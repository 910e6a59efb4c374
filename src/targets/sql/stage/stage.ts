import type { WorkColumn } from '../session.js';
import { GROUP, integer, LINE, type WorkTable, type WorkTables } from '../work-tables.js';
import type { StagingLayout } from './layout.js';

/** Set on a staged row whose key may be an earlier row's. */
export const MAYBE_REPEATED = 'lading_again';

/** A record's rows with all their values, ready to be compared. */
export interface Stage {
  table: WorkTable;
  /** How many rows it holds that stand for a record by themselves. */
  singles: number;
  /** What is known of repeated keys: there are none, only `AGAIN` rows can have one, or any row can. */
  repeats: 'none' | 'flagged' | 'unknown';
}

/** It has a candidate's columns too, so that where nothing can match, it serves as the changes with no copy. */
export const stageColumns = (shape: StagingLayout): WorkColumn[] => [
  ...shape.candidateColumns,
  integer(MAYBE_REPEATED),
];

/** Makes a stage from another, aliased `s`, with other values in some columns. `rest` has the joins that they come from. */
export async function restage(
  from: Stage,
  shape: StagingLayout,
  work: WorkTables,
  values: Map<string, string>,
  rest: string,
): Promise<Stage> {
  const table = await work.create('stage', stageColumns(shape));
  const names = [LINE, MAYBE_REPEATED, ...shape.valueColumns.map(({ name }) => name)];
  const singles = await work.session.run(
    `INSERT INTO ${table.sql} (${names.join(', ')})
     SELECT ${names.map((name) => values.get(name) ?? `s.${name}`).join(', ')} FROM ${from.table.sql} s ${rest}`,
  );
  const joined = new Set([...shape.key, ...shape.grouping, ...shape.matching]);
  await work.analyze(table, [LINE, GROUP, 'lading_id0', ...[...joined].map(({ name }) => name)]);
  return { table, singles, repeats: from.repeats };
}
