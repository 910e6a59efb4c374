// Import XML as a table: a row of cells for each item, nested ones too, in the order of the file.
import { type Cell, shownText } from '../values/typed.js';

/** An item's kind, such as Loan for a `<LoanItem>`, and how many items it is nested in. */
export const [KIND, DEPTH] = ['_item', '_depth'];
export const MAX_ITEMS = 100_000;

/**
 * The items of one element name. Where an item is nested in its own kind, it and its children are a separate kind at
 * each level.
 */
export interface ItemKind {
  name: string;
  level: number;
  /** The headings that its items have. */
  columns: Set<string>;
  /** The ids of the kinds that directly contain its items. */
  parents: Set<string>;
}

/** By the id that an `ItemPath` gives. */
export type ItemKinds = Map<string, ItemKind>;

/** Returns the kind of each item. Call `enter` for every item, in the order of the file. */
export class ItemPath {
  readonly #open: { id: string; name: string; level: number }[] = [];

  enter(name: string, depth: number): { id: string; level: number; parent: string | undefined } {
    const parent = this.#open[depth - 1];
    const level = parent ? parent.level + Number(parent.name === name) : 0;
    const id = level === 0 ? name : `${name} ${level}`;
    this.#open[depth] = { id, name, level };
    return { id, level, parent: parent?.id };
  }
}

/** Collects the kinds of a file's items. Call `see` for every item, in the order of the file. */
export class KindCollector {
  readonly kinds: ItemKinds = new Map();
  readonly #path = new ItemPath();

  see(name: string, depth: number, columns: Iterable<string>): void {
    const { id, level, parent } = this.#path.enter(name, depth);
    const kind = this.kinds.get(id) ?? { name, level, columns: new Set(), parents: new Set() };
    this.kinds.set(id, kind);
    for (const column of columns) kind.columns.add(column);
    if (parent !== undefined) kind.parents.add(parent);
  }
}

export const isNested = (kinds: ItemKinds | undefined) =>
  [...(kinds?.values() ?? [])].some(({ parents }) => parents.size > 0);

export const depthOf = (cell: Cell | undefined) => Number(shownText(cell ?? ''));
