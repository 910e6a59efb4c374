// Import XML as a table: a row of cells for each item, nested ones too, in the order of the file.
import { at } from '../lists.js';
import { type Cell, shownOf } from '../values/typed.js';

/** An item's kind, such as Loan for a `<LoanItem>`, and how many items it is nested in. */
export const [KIND, DEPTH] = ['_item', '_depth'];
export const MAX_ITEMS = 100_000;

export interface ItemKind {
  /** The headings that its items have. */
  columns: Set<string>;
  /** The kinds that its items stand directly in. */
  parents: Set<string>;
}

export type ItemKinds = Map<string, ItemKind>;

/** Learns the kinds of a file's items, which it is shown in order. */
export class KindSurvey {
  readonly kinds: ItemKinds = new Map();
  readonly #open: string[] = [];

  see(name: string, depth: number, columns: Iterable<string>): void {
    const kind = this.kinds.get(name) ?? { columns: new Set(), parents: new Set() };
    this.kinds.set(name, kind);
    for (const column of columns) kind.columns.add(column);
    this.#open[depth] = name;
    if (depth > 0) kind.parents.add(at(this.#open, depth - 1));
  }
}

export const isNested = (kinds: ItemKinds | undefined) =>
  [...(kinds?.values() ?? [])].some(({ parents }) => parents.size > 0);

export const depthOf = (cell: Cell | undefined) => Number(shownOf(cell ?? ''));
