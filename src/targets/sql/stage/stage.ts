import type { WorkColumn } from '../session.js';
import { GROUP, integer, LINE, type WorkTable, type WorkTables } from '../work-tables.js';
import type { StagingLayout } from './layout.js';

/** Set on a staged row whose key may equal an earlier row's. */
export const MAYBE_REPEATED = 'lading_again';

/** A record's rows with all their values, ready to be compared. */
export interface Stage {
  table: WorkTable;
  /** How many of its rows have a key that occurs only once. */
  singles: number;
  /** Which rows can have a repeated key: none, only those flagged `MAYBE_REPEATED`, or any. */
  repeats: 'none' | 'flagged' | 'unknown';
}

/** A stage has the candidate columns too, so that it can be used as the changes when no row can match. */
export const stageColumns = (layout: StagingLayout): WorkColumn[] => [
  ...layout.candidateColumns,
  integer(MAYBE_REPEATED),
];

/** Copies a stage, aliased `s`, with other values in some columns. `rest` has the joins that those values need. */
export async function restage(
  from: Stage,
  layout: StagingLayout,
  work: WorkTables,
  values: Map<string, string>,
  rest: string,
): Promise<Stage> {
  const table = await work.create('stage', stageColumns(layout));
  const names = [LINE, MAYBE_REPEATED, ...layout.valueColumns.map(({ name }) => name)];
  const singles = await work.session.run(
    `INSERT INTO ${table.sql} (${names.join(', ')})
     SELECT ${names.map((name) => values.get(name) ?? `s.${name}`).join(', ')} FROM ${from.table.sql} s ${rest}`,
  );
  const joined = new Set([...layout.key, ...layout.grouping, ...layout.matching]);
  await work.analyze(table, [LINE, GROUP, 'lading_id0', ...[...joined].map(({ name }) => name)]);
  return { table, singles, repeats: from.repeats };
}
