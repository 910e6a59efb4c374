import { type Cell, TypedValue } from '../../values/typed.js';
import type { ItemSchema, ItemValues, Member } from '../tree/item-schema.js';
import type { Attributes } from './events.js';

const REPEATED = new TypedValue(
  'error',
  'stands for an element that its item has several times. Make rows of those with --path (source.path)',
  '#REPEATED',
);
const MIXED = new TypedValue(
  'error',
  'stands for text with elements inside it. Put it in CDATA, or reshape it with source.xslt',
  '#MIXED',
);

/** An element that is open: an item, or a part of one. Its attributes and its text go into the item's values. */
export class Element {
  hasChildren = false;
  /** Once it is closed: it has fields, and so had an earlier sibling of its name. */
  repeats = false;
  #text = '';
  #hasFields: boolean;
  #parent: Element | undefined;
  /** Its children so far that have fields of their own. */
  #holders: Set<Member> | undefined;

  constructor(
    readonly name: string,
    readonly outline: ItemSchema,
    readonly values: ItemValues,
    readonly member: Member,
    attributes: Attributes,
    readonly isNil: boolean,
  ) {
    this.#hasFields = attributes.length > 0;
    for (const [key, value] of attributes) this.#set(outline.memberOf(member, key), value);
  }

  child(name: string, attributes: Attributes, isNil: boolean): Element {
    this.noteChild();
    const { outline, values, member } = this;
    const child = new Element(name, outline, values, outline.memberOf(member, name), attributes, isNil);
    child.#parent = this;
    return child;
  }

  noteChild(): void {
    if (this.#text.trim() === '') this.#text = '';
    this.hasChildren = true;
    this.#hasFields = true;
  }

  addText(text: string): void {
    if (!this.hasChildren) this.#text += text;
    else if (text.trim() !== '') this.#text = text;
  }

  get hasText(): boolean {
    return this.#text.trim() !== '';
  }

  /** With `trims`, the line ends that indenting leaves around a value go too. */
  close(trims: boolean): void {
    this.#keepText(trims);
    if (this.#parent && this.#hasFields) this.repeats = this.#parent.#noteHolder(this.member);
  }

  /** Gives whether it is not the first. Two such children would otherwise lend each other the fields that only one of them has. */
  #noteHolder(member: Member): boolean {
    this.#holders ??= new Set();
    const repeats = this.#holders.has(member);
    this.#holders.add(member);
    const spoil = ({ cell, members }: Member) => {
      if (this.values[cell] !== undefined) this.values[cell] = REPEATED;
      members.forEach(spoil);
    };
    if (repeats) spoil(member);
    return repeats;
  }

  #keepText(trims: boolean): void {
    const { outline } = this;
    const isItem = this.member === outline.root;
    if ((isItem || this.hasChildren || this.member.members.size > 0) && !this.hasText && (isItem || !this.isNil))
      return;
    // An item's own text goes by its element's name.
    const member = isItem ? outline.memberOf(outline.root, this.name) : this.member;
    if (this.isNil && this.values[member.cell] === undefined) outline.clear(this.values, member);
    else this.#set(member, this.hasChildren ? MIXED : trims ? this.#text.trim() : this.#text);
  }

  #set(member: Member, value: Cell): void {
    const cell = this.outline.cellOf(member);
    this.values[cell] = this.values[cell] === undefined ? value : REPEATED;
  }
}
