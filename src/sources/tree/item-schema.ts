// The columns that the items of a JSON or XML file have between them.
import type { Cell } from '../../values/typed.js';
import { MAX_COLUMNS } from '../source.js';
import { checkColumnCount } from '../tables/header.js';

export const MAX_DEPTH = 100;
/** An object with more keys than this, over all items, is a dictionary. It is offered only whole. */
const MAX_MEMBERS = 500;

/** A name in an item, or in something nested in one. */
export class Member {
  /** Its place in an item's cells, once some item has had a value for it. */
  cell = -1;
  readonly members = new Map<string, Member>();
  /** It has held an object. */
  isObject = false;
  isDictionary = false;

  constructor(
    readonly name: string,
    readonly parent?: Member,
  ) {}

  get isHidden(): boolean {
    return this.parent !== undefined && (this.parent.isDictionary || this.parent.isHidden);
  }
}

/** An item's values by their members' cells. It has holes. */
export type ItemValues = (Cell | undefined)[];

export class ItemSchema {
  readonly root = new Member('');
  readonly #all: Member[] = [];
  readonly #names: string[] = [];

  constructor(readonly file: string) {}

  memberOf(owner: Member, key: string): Member {
    let member = owner.members.get(key);
    if (member) return member;
    member = new Member(owner === this.root ? key : `${owner.name}.${key}`, owner);
    owner.members.set(key, member);
    owner.isDictionary ||= owner.isObject && owner.members.size > MAX_MEMBERS;
    if (this.#all.push(member) > MAX_COLUMNS * 20) checkColumnCount(this.file, this.#all.length);
    return member;
  }

  cellOf(member: Member): number {
    if (member.cell < 0) member.cell = this.#names.push(member.name) - 1;
    return member.cell;
  }

  /** Null for an object is null for all that is in it. */
  clear(values: ItemValues, member: Member): void {
    values[this.cellOf(member)] = null;
    for (const each of member.members.values()) this.clear(values, each);
  }

  namesOf(values: ItemValues): string[] {
    return this.#names.filter((_, cell) => values[cell] !== undefined);
  }

  /** In the order in which the file first has them. */
  get columns(): Member[] {
    return this.#all.filter((member) => member.cell >= 0 && !member.isHidden);
  }
}
