// Settles what the changes of one file ask of each other, and puts those that land in an order that can be written.
import { append, at } from '../../../core/lists.js';

/** The statement that writes a change. Within a wave they run in this order, so that drawn ids pass explicit ones. */
export const WRITE_KINDS = ['update', 'insert', 'insertDrawingId'] as const;
export type WriteKind = (typeof WRITE_KINDS)[number];

export interface ChangeNode {
  line: number;
  kind: WriteKind;
  /** Folded from several rows, so that it may come back in another form after failing. */
  folded: boolean;
}

/** `node` can be written only once `on` is: it points at that record, or takes a unique value that it gives up. */
export interface Dependency<Cause> {
  node: number;
  on: number;
  /** Whether nodes that need each other in a ring can still be written, in one statement. */
  allowsCycle: boolean;
  cause: Cause;
}

/** Nodes that want the same unique value. The one with the lowest rank gets it. */
export interface UniqueConflict<Cause> {
  claimants: { node: number; rank: number }[];
  cause: Cause;
}

export interface NodeFailure<Cause> {
  reason: 'contest' | 'need' | 'ring';
  /** The node that won, or that was needed. */
  other: number;
  cause: Cause;
}

/** Where a node is written: steps run in rising order, and within one, nodes go by `turn`. A ring shares a turn. */
export interface WritePositions {
  step: Int32Array;
  position: Int32Array;
  inCycle: Uint8Array;
}

export const kindOfStep = (step: number): WriteKind => at(WRITE_KINDS, step % WRITE_KINDS.length);

export class DependencyGraph<Cause> {
  readonly #needsOf = new Map<number, Dependency<Cause>[]>();
  readonly #neededBy = new Map<number, Dependency<Cause>[]>();

  /** Nodes are in file order, and are referred to by their positions. */
  constructor(
    readonly nodes: ChangeNode[],
    needs: Dependency<Cause>[],
    readonly conflicts: UniqueConflict<Cause>[],
  ) {
    for (const need of needs) {
      append(this.#needsOf, need.node, need);
      append(this.#neededBy, need.on, need);
    }
  }

  /** The nodes that cannot land, besides those in `failed`. */
  findFailures(failed: Iterable<number>): Map<number, NodeFailure<Cause>> {
    const losses = new Map<number, NodeFailure<Cause>>();
    const out = new Set(failed);
    const lose = (found: Map<number, NodeFailure<Cause>>) => {
      for (const [node, loss] of found) {
        losses.set(node, loss);
        out.add(node);
      }
    };
    lose(this.#fallout(out, out));
    const rings = this.#brokenRings(out);
    lose(rings);
    lose(this.#fallout(rings.keys(), out));
    for (;;) {
      const beaten = this.#beaten(out);
      const fallout = this.#fallout(beaten.keys(), new Set([...out, ...beaten.keys()]));
      // A winner that falls with a row it needs has won nothing, so the contests are held again without it.
      const hollow = [...beaten.values()].some(({ other }) => fallout.has(other));
      lose(fallout);
      if (hollow) continue;
      lose(beaten);
      return losses;
    }
  }

  /** Places the nodes that are not `out`: each after what it needs, and otherwise in file order. */
  writePositions(out: Set<number>): WritePositions {
    const { length } = this.nodes;
    const places = {
      step: new Int32Array(length).fill(-1),
      position: new Int32Array(length),
      inCycle: new Uint8Array(length),
    };
    let turn = 0;
    let lastDraw = 0;
    this.#eachComponent(out, (members) => {
      turn++;
      for (const node of members) {
        const { kind } = at(this.nodes, node);
        let step = kind === 'insertDrawingId' ? lastDraw : 0;
        for (const member of members) {
          for (const { on, allowsCycle: ringIsFine } of this.#needsOf.get(member) ?? []) {
            if (at(places.position, on) === 0 || at(places.position, on) === turn) continue;
            // An insert takes its rows in order; an update in any, so it can wait only for a check at its end.
            const sameStatement = at(this.nodes, on).kind === kind && (kind !== 'update' || ringIsFine);
            step = Math.max(step, at(places.step, on) + (sameStatement ? 0 : 1));
          }
        }
        while (kindOfStep(step) !== kind) step++;
        if (kind === 'insertDrawingId') lastDraw = step;
        const alike = members.length === 1 ? members : members.filter((member) => at(this.nodes, member).kind === kind);
        for (const member of alike) {
          places.step[member] = step;
          places.position[member] = turn;
          places.inCycle[member] = members.length > 1 ? 1 : 0;
        }
        if (alike.length === members.length) break;
      }
    });
    return places;
  }

  /** What falls with the `fallen` nodes. It stops at a folded node, whose other rows may yet make the record. */
  #fallout(fallen: Iterable<number>, out: Set<number>): Map<number, NodeFailure<Cause>> {
    const fallout = new Map<number, NodeFailure<Cause>>();
    const queue = [...fallen];
    for (const other of queue) {
      if (at(this.nodes, other).folded) continue;
      for (const { node, cause } of this.#neededBy.get(other) ?? []) {
        if (out.has(node) || fallout.has(node)) continue;
        fallout.set(node, { reason: 'need', other, cause });
        queue.push(node);
      }
    }
    return fallout;
  }

  #brokenRings(out: Set<number>): Map<number, NodeFailure<Cause>> {
    const broken = new Map<number, NodeFailure<Cause>>();
    this.#eachComponent(out, (members) => {
      if (members.length === 1) return;
      const ring = new Set(members);
      for (const node of members) {
        const need = this.#needsOf.get(node)?.find(({ on, allowsCycle: ringIsFine }) => !ringIsFine && ring.has(on));
        if (need) broken.set(node, { reason: 'ring', other: need.on, cause: need.cause });
      }
    });
    return broken;
  }

  /** Goes through the rivals by rank: each takes all the values that it wants, or none if one is taken. */
  #beaten(out: Set<number>): Map<number, NodeFailure<Cause>> {
    const entries = new Map<number, { rank: number; contests: UniqueConflict<Cause>[] }>();
    for (const contest of this.conflicts) {
      for (const { node, rank } of contest.claimants) {
        const entry = entries.get(node) ?? { rank, contests: [] };
        entry.rank = Math.max(entry.rank, rank);
        entry.contests.push(contest);
        if (!out.has(node)) entries.set(node, entry);
      }
    }
    const winners = new Map<UniqueConflict<Cause>, number>();
    const beaten = new Map<number, NodeFailure<Cause>>();
    for (const [node, { contests }] of [...entries].sort(([, a], [, b]) => a.rank - b.rank)) {
      const lost = contests.find((contest) => winners.has(contest));
      if (lost) beaten.set(node, { reason: 'contest', other: winners.get(lost) ?? node, cause: lost.cause });
      else for (const contest of contests) winners.set(contest, node);
    }
    return beaten;
  }

  /** Visits each ring, and each node that is in none, after all that it needs: Tarjan's algorithm, without recursion. */
  #eachComponent(out: Set<number>, visit: (members: number[]) => void): void {
    const { length } = this.nodes;
    const DONE = length + 1;
    const found = new Int32Array(length);
    const lowest = new Int32Array(length);
    const nextNeed = new Int32Array(length);
    const open: number[] = [];
    let count = 0;
    for (let root = 0; root < length; root++) {
      if (found[root] !== 0 || out.has(root)) continue;
      const path = [root];
      while (path.length > 0) {
        const node = at(path, path.length - 1);
        if (found[node] === 0) {
          count++;
          found[node] = count;
          lowest[node] = count;
          open.push(node);
        }
        const need = this.#needsOf.get(node)?.[at(nextNeed, node)];
        if (need && found[need.on] === 0 && !out.has(need.on)) {
          path.push(need.on);
        } else if (need) {
          if (!out.has(need.on)) lowest[node] = Math.min(at(lowest, node), at(lowest, need.on));
          nextNeed[node] = at(nextNeed, node) + 1;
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
