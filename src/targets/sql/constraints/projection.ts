import type { Column } from '../schema.js';
import type { WorkColumn } from '../session.js';
import { type FieldSlot, namesOf, type StagingLayout } from '../stage/layout.js';
import { expressionOf } from '../syntax/tokens.js';
import { all, integer, LINE, type WorkTable } from '../work-tables.js';
import type { MergeContext } from './rule-checker.js';

/** The columns, with those that any of them is computed from before it. */
function withSources(columns: Column[], shape: StagingLayout): Column[] {
  const ordered = new Set<Column>();
  const visit = (column: Column, path: Column[]) => {
    if (path.includes(column)) return;
    const sources = column.computed ? expressionOf(column.computed, shape.table.fields).columns : [];
    for (const source of sources) visit(source, [...path, column]);
    ordered.add(column);
  };
  for (const column of columns) visit(column, []);
  return [...ordered];
}

/** What can be known, before the write, of the values that a constraint looks at. */
export class ConstraintInputs {
  /** The mapped fields that those values come from. */
  readonly slots: FieldSlot[];
  readonly #sources: Column[];

  constructor(
    readonly columns: Column[],
    readonly layout: StagingLayout,
  ) {
    this.#sources = withSources(columns, layout);
    this.slots = this.#sources.flatMap((column) => layout.slotOf(column) ?? []);
  }

  get dependsOnTrigger(): boolean {
    return this.#sources.some((column) => column.setByTrigger);
  }

  /** True in a projection where the values are known: no id is still to be drawn, and no other row has a say. */
  known(alias: string, partOfGroup: boolean): string {
    const open = this.#sources.filter(
      (column) => column.volatileDefault || (partOfGroup && this.layout.slotOf(column)),
    );
    return all(...open.map((column) => `${alias}.${column.sql} IS NOT NULL`));
  }
}

/**
 * Makes a table of the records as they would be after the write, with the target's own names and types for `columns`,
 * so that the target's constraints can be evaluated on it as they stand.
 * With `partOfGroup`, the candidates are single rows of repeated keys, and what such a row leaves blank is null.
 */
export async function project(
  { layout: shape, work }: MergeContext,
  candidates: WorkTable,
  wanted: Column[],
  { partOfGroup = false, updatesOnly = false, index = [] as Column[] } = {},
): Promise<WorkTable> {
  const columns = withSources(wanted, shape);
  const asWork = (column: Column): WorkColumn => ({ name: column.sql, like: column });
  const own = [integer(LINE), ...shape.identityColumns];
  const projection = await work.create('projection', [...own, ...columns.map(asWork)], index.map(asWork));

  const given = columns.filter((column) => !column.computed);
  const fill = (operation: 'insert' | 'update', from: string, valueFor: (column: Column) => string | undefined) => {
    const said = (column: Column) => partOfGroup && shape.written(operation).find((slot) => slot.column === column);
    const values = given.map((column) => {
      const slot = said(column);
      return slot ? `c.${slot.name}` : valueFor(column);
    });
    const names = given.filter((_, i) => values[i] !== undefined).map((column) => column.sql);
    return work.session.run(
      `INSERT INTO ${projection.sql} (${[namesOf(own), ...names].join(', ')})
       SELECT ${[namesOf(own, 'c'), ...values.filter((value) => value !== undefined)].join(', ')}
       FROM ${candidates.sql} c ${from} WHERE ${shape.is(operation, 'c')}`,
    );
  };
  if (!updatesOnly) await fill('insert', '', (column) => shape.inserted(column, 'c', false));
  if (shape.key.length > 0 && !shape.table.creation) {
    await fill('update', `JOIN ${shape.table.sql} t ON ${shape.identifies('c', 't')}`, (column) =>
      shape.updated(column, 'c', 't'),
    );
  }
  for (const column of columns.filter(({ computed }) => computed)) {
    await work.session.run(`UPDATE ${projection.sql} SET ${column.sql} = (${column.computed})`);
  }
  await work.analyze(projection, []);
  return projection;
}

/** True where the projected record `p` is new, or has other values in these columns than it has now. */
export function isNewIn(columns: Column[], p: string, shape: StagingLayout): string {
  if (shape.key.length === 0) return '1 = 1';
  const same = columns.map((column) => `t.${column.sql} = ${p}.${column.sql}`);
  const ids = shape.identity.map(({ name, column }) => `t.${column.sql} = ${p}.${name}`);
  return `(${shape.is('insert', p)} OR NOT EXISTS (SELECT 1 FROM ${shape.table.sql} t WHERE ${all(...ids, ...same)}))`;
}
