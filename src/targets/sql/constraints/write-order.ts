import { append, at } from '../../../core/lists.js';
import type { FieldSlot, StagingLayout } from '../stage/layout.js';
import { GROUP, LINE, type WorkTable } from '../work-tables.js';
import {
  type ChangeNode,
  DependencyGraph,
  type NodeFailure,
  WRITE_KINDS,
  type WritePositions,
} from './dependency-graph.js';
import type { Violation } from './failed-rows.js';
import { type Constraint, findRelations, subjectOf } from './relations.js';
import { foreignKeyName } from './row-checks.js';
import { type MergeContext, RuleChecker } from './rule-checker.js';

/** The order in which changes are written, where file order will not do. */
export interface WriteOrder extends WritePositions {
  lines: number[];
  /** The lines that need a line to be written first. */
  dependents: Map<number, number[]>;
}

export interface OrderingResult {
  order: WriteOrder | undefined;
  /** How many changes failed. Once they are withdrawn, the arrangement holds for the rest. */
  failed: number;
}

/** The field that some rows give an id for and others leave to the table's counter. */
export function counterSlot(shape: StagingLayout): FieldSlot | undefined {
  return shape.written('insert').find(({ column, seen }) => column.counter && seen.value);
}

/** SQL for the position in `KINDS` of the statement that writes a change. */
export function writeKindOf(shape: StagingLayout, c: string): string {
  const id = counterSlot(shape);
  const insert = id ? `CASE WHEN ${c}.${id.name} IS NULL THEN 2 ELSE 1 END` : '2';
  return `CASE WHEN ${shape.is('update', c)} THEN 0 ELSE ${insert} END`;
}

function chargeFor({ reason, cause }: NodeFailure<Constraint>, other: number): Violation {
  const unique = `must be unique (${cause.unique})`;
  const complaint = {
    contest: `is on line ${other} already, and ${unique}`,
    need: cause.unique
      ? `belongs to the record of line ${other}, which failed and so keeps it. It ${unique}`
      : `refers to the row on line ${other}, which failed. Mend that row first`,
    ring: `belongs to the record of line ${other}, which waits for this row in turn. It ${unique}, so swap in two imports, by way of a spare value`,
  }[reason];
  return { slots: cause.slots, message: (shown) => `${subjectOf(cause, shown)} ${complaint}` };
}

/**
 * Fails the changes that lose to other rows or fall with them, and finds an order in which the rest can be written.
 * With `moved`, some changes no longer belong at the line that they are staged under.
 */
export async function orderChanges(context: MergeContext, changes: WorkTable, moved: boolean): Promise<OrderingResult> {
  const { firstLineOf: firstOf } = context;
  const { violations: charges, dependencies: needs, conflicts: contests } = await findRelations(context, changes);
  let sequence: WriteOrder | undefined;
  if (needs.length > 0 || contests.length > 0 || moved) {
    const nodes: ChangeNode[] = [];
    await context.work.session.each(
      `SELECT c.${LINE}, ${writeKindOf(context.layout, 'c')}, c.${GROUP} FROM ${changes.sql} c ORDER BY c.${LINE}`,
      ([line, kind, group]) =>
        nodes.push({ line: Number(line), kind: at(WRITE_KINDS, Number(kind)), folded: group !== null }),
    );
    const positions = new Int32Array((nodes.at(-1)?.line ?? 0) + 1);
    if (moved) nodes.sort((a, b) => firstOf(a.line) - firstOf(b.line));
    const lines = nodes.map(({ line }) => line);
    for (const [node, line] of lines.entries()) positions[line] = node;
    const nodeOf = (line: number) => at(positions, line);
    const ordering = new DependencyGraph(
      nodes,
      needs.map(({ line, on, ringIsFine, cause }) => ({
        node: nodeOf(line),
        on: nodeOf(on),
        allowsCycle: ringIsFine,
        cause,
      })),
      contests.map(({ rivals, cause }) => ({
        claimants: rivals.map(({ line, rank }) => ({ node: nodeOf(line), rank: firstOf(rank) })),
        cause,
      })),
    );
    for (const [node, loss] of ordering.findFailures([...charges.keys()].map(nodeOf))) {
      charges.set(at(lines, node), chargeFor(loss, firstOf(at(lines, loss.other))));
    }
    // A folded record may come back in another form, so the others are judged only once it has.
    const isFolded = (line: number) => at(nodes, nodeOf(line)).folded;
    if ([...charges.keys()].some(isFolded)) {
      for (const line of charges.keys()) if (!isFolded(line)) charges.delete(line);
    } else if (needs.length > 0 || moved) {
      const dependents = new Map<number, number[]>();
      for (const { line, on } of needs) append(dependents, on, line);
      sequence = { lines, dependents, ...ordering.writePositions(new Set([...charges.keys()].map(nodeOf))) };
      const { table, dialect } = context.layout;
      // Such a database takes a ring only with its references left blank at first.
      const rigid = table.foreignKeys.filter(
        (link) => link.table === table.sql && link.own.every(({ notNull }) => notNull),
      );
      if (dialect.capabilities.checksForeignKeysPerRow && sequence.inCycle.includes(1))
        for (const link of rigid) context.unforeseen.add(foreignKeyName(link));
    }
  }
  await new RuleChecker(context, changes).failEach(charges);
  return { order: sequence, failed: charges.size };
}
