// Resolves the dependencies and conflicts between the changes of one file, and orders the changes that can be written.
import { append, at } from '../../../core/lists.js';

/** The statements that write changes. They run in this order, so that generated ids come after explicit ones. */
export const WRITE_KINDS = ['update', 'insert', 'insertGeneratingId'] as const;
export type WriteKind = (typeof WRITE_KINDS)[number];

export interface ChangeNode {
  line: number;
  kind: WriteKind;
  /** The change was folded from several rows, so after a failure it may be folded again from the remaining rows. */
  folded: boolean;
}

/**
 * `node` can be written only after `on`: it refers to that record, or takes a unique value that the record releases.
 */
export interface Dependency<Cause> {
  node: number;
  on: number;
  /** Whether nodes that depend on each other in a cycle can still be written, in one statement. */
  allowsCycle: boolean;
  cause: Cause;
}

/** Nodes that claim the same unique value. The one with the lowest rank wins. */
export interface UniqueConflict<Cause> {
  claimants: { node: number; rank: number }[];
  cause: Cause;
}

export interface NodeFailure<Cause> {
  reason: 'conflict' | 'dependency' | 'cycle';
  /** The node that won the conflict, or that this one depends on. */
  other: number;
  cause: Cause;
}

/**
 * When each node is written: in order of `step`, and within a step by `position`. The nodes of a cycle share a
 * position.
 */
export interface WritePositions {
  step: Int32Array;
  position: Int32Array;
  inCycle: Uint8Array;
}

export const kindOfStep = (step: number): WriteKind => at(WRITE_KINDS, step % WRITE_KINDS.length);

export class DependencyGraph<Cause> {
  readonly #dependenciesOf = new Map<number, Dependency<Cause>[]>();
  readonly #dependentsOf = new Map<number, Dependency<Cause>[]>();

  /** `nodes` are in file order. Everything else refers to them by index. */
  constructor(
    readonly nodes: ChangeNode[],
    dependencies: Dependency<Cause>[],
    readonly conflicts: UniqueConflict<Cause>[],
  ) {
    for (const dependency of dependencies) {
      append(this.#dependenciesOf, dependency.node, dependency);
      append(this.#dependentsOf, dependency.on, dependency);
    }
  }

  /** The nodes that cannot be written, other than those in `failed`. */
  findFailures(failed: Iterable<number>): Map<number, NodeFailure<Cause>> {
    const failures = new Map<number, NodeFailure<Cause>>();
    const excluded = new Set(failed);
    const recordFailures = (found: Map<number, NodeFailure<Cause>>) => {
      for (const [node, failure] of found) {
        failures.set(node, failure);
        excluded.add(node);
      }
    };
    recordFailures(this.#failDependents(excluded, excluded));
    const cycles = this.#unwritableCycles(excluded);
    recordFailures(cycles);
    recordFailures(this.#failDependents(cycles.keys(), excluded));
    for (;;) {
      const losers = this.#conflictLosers(excluded);
      const dependents = this.#failDependents(losers.keys(), new Set([...excluded, ...losers.keys()]));
      // If a winner failed with one of its dependencies, resolve the conflicts again without it.
      const hasFailedWinner = [...losers.values()].some(({ other }) => dependents.has(other));
      recordFailures(dependents);
      if (hasFailedWinner) continue;
      recordFailures(losers);
      return failures;
    }
  }

  /** Orders the nodes that are not `excluded`: each after its dependencies, and otherwise in file order. */
  writePositions(excluded: Set<number>): WritePositions {
    const { length } = this.nodes;
    const positions = {
      step: new Int32Array(length).fill(-1),
      position: new Int32Array(length),
      inCycle: new Uint8Array(length),
    };
    let position = 0;
    let lastGeneratingStep = 0;
    this.#eachComponent(excluded, (members) => {
      position++;
      for (const node of members) {
        const { kind } = at(this.nodes, node);
        let step = kind === 'insertGeneratingId' ? lastGeneratingStep : 0;
        for (const member of members) {
          for (const { on, allowsCycle } of this.#dependenciesOf.get(member) ?? []) {
            if (at(positions.position, on) === 0 || at(positions.position, on) === position) continue;
            // An INSERT writes its rows in order. An UPDATE does not, so it needs a constraint that is checked at its
            // end.
            const sameStatement = at(this.nodes, on).kind === kind && (kind !== 'update' || allowsCycle);
            step = Math.max(step, at(positions.step, on) + (sameStatement ? 0 : 1));
          }
        }
        while (kindOfStep(step) !== kind) step++;
        if (kind === 'insertGeneratingId') lastGeneratingStep = step;
        const sameKind =
          members.length === 1 ? members : members.filter((member) => at(this.nodes, member).kind === kind);
        for (const member of sameKind) {
          positions.step[member] = step;
          positions.position[member] = position;
          positions.inCycle[member] = members.length > 1 ? 1 : 0;
        }
        if (sameKind.length === members.length) break;
      }
    });
    return positions;
  }

  /**
   * The nodes that fail because they depend on a failed one. It stops at a folded node, whose other rows may still
   * succeed.
   */
  #failDependents(failed: Iterable<number>, excluded: Set<number>): Map<number, NodeFailure<Cause>> {
    const dependents = new Map<number, NodeFailure<Cause>>();
    const queue = [...failed];
    for (const other of queue) {
      if (at(this.nodes, other).folded) continue;
      for (const { node, cause } of this.#dependentsOf.get(other) ?? []) {
        if (excluded.has(node) || dependents.has(node)) continue;
        dependents.set(node, { reason: 'dependency', other, cause });
        queue.push(node);
      }
    }
    return dependents;
  }

  #unwritableCycles(excluded: Set<number>): Map<number, NodeFailure<Cause>> {
    const failures = new Map<number, NodeFailure<Cause>>();
    this.#eachComponent(excluded, (members) => {
      if (members.length === 1) return;
      const cycle = new Set(members);
      for (const node of members) {
        const dependency = this.#dependenciesOf.get(node)?.find(({ on, allowsCycle }) => !allowsCycle && cycle.has(on));
        if (dependency) failures.set(node, { reason: 'cycle', other: dependency.on, cause: dependency.cause });
      }
    });
    return failures;
  }

  /** Goes through the claimants by rank. Each wins all the values that it claims, or none if one is already taken. */
  #conflictLosers(excluded: Set<number>): Map<number, NodeFailure<Cause>> {
    const entries = new Map<number, { rank: number; conflicts: UniqueConflict<Cause>[] }>();
    for (const conflict of this.conflicts) {
      for (const { node, rank } of conflict.claimants) {
        const entry = entries.get(node) ?? { rank, conflicts: [] };
        entry.rank = Math.max(entry.rank, rank);
        entry.conflicts.push(conflict);
        if (!excluded.has(node)) entries.set(node, entry);
      }
    }
    const winners = new Map<UniqueConflict<Cause>, number>();
    const losers = new Map<number, NodeFailure<Cause>>();
    for (const [node, { conflicts }] of [...entries].sort(([, a], [, b]) => a.rank - b.rank)) {
      const lost = conflicts.find((conflict) => winners.has(conflict));
      if (lost) losers.set(node, { reason: 'conflict', other: winners.get(lost) ?? node, cause: lost.cause });
      else for (const conflict of conflicts) winners.set(conflict, node);
    }
    return losers;
  }

  /** Visits each strongly connected component after its dependencies (Tarjan's algorithm, without recursion). */
  #eachComponent(excluded: Set<number>, visit: (members: number[]) => void): void {
    const { length } = this.nodes;
    const DONE = length + 1;
    const found = new Int32Array(length);
    const lowest = new Int32Array(length);
    const nextDependency = new Int32Array(length);
    const open: number[] = [];
    let count = 0;
    for (let root = 0; root < length; root++) {
      if (found[root] !== 0 || excluded.has(root)) continue;
      const path = [root];
      while (path.length > 0) {
        const node = at(path, path.length - 1);
        if (found[node] === 0) {
          count++;
          found[node] = count;
          lowest[node] = count;
          open.push(node);
        }
        const dependency = this.#dependenciesOf.get(node)?.[at(nextDependency, node)];
        if (dependency && found[dependency.on] === 0 && !excluded.has(dependency.on)) {
          path.push(dependency.on);
        } else if (dependency) {
          if (!excluded.has(dependency.on)) lowest[node] = Math.min(at(lowest, node), at(lowest, dependency.on));
          nextDependency[node] = at(nextDependency, node) + 1;
        } else {
          path.pop();
          if (lowest[node] !== found[node]) continue;
          const members = open.splice(open.lastIndexOf(node));
          for (const member of members) lowest[member] = DONE;
          visit(members);
        }
      }
    }
  }
}
