// Walks JSON or JSON Lines down a path. The levels above the items are streamed, and each item is read whole.

import { InvalidFileError } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { quoted } from '../../core/wording.js';
import { shownText, TypedValue } from '../../values/typed.js';
import { emptyFileError } from '../input/text.js';
import { MAX_ROW_LENGTH } from '../source.js';
import type { Flattener } from '../tree/flattener.js';
import type { ItemSchema, ItemValues, Member } from '../tree/item-schema.js';
import { ItemTooLongError, type Parser, type TreeSyntax } from '../tree/source.js';
import { ARRAY, JsonScanner, NEEDS_MORE, OBJECT } from './scanner.js';

/** An array or object beside the path that is longer than this is passed over, and is no column's value. */
const MAX_SIBLING_LENGTH = 1_000_000;
const TOO_LARGE = new TypedValue('error', 'is too large to be one value. Import it by a path of its own', '#TOO LARGE');

const NULL = 'n'.charCodeAt(0);

/** It pauses where it needs more text. */
type Steps<T = void> = Generator<undefined, T>;

class JsonParser implements Parser {
  readonly #scanner: JsonScanner;
  readonly #steps: Steps;
  #unread = '';
  /** What fails the item in hand. */
  #fault: string | undefined;

  constructor(
    readonly file: string,
    readonly flattener: Flattener,
  ) {
    this.#scanner = new JsonScanner(file);
    this.#steps = this.#document();
  }

  push(text: string): void {
    this.#unread += text;
    // A long value is read from its start at each try, so the pushes grow with it.
    if (this.#unread.length < this.#waiting && this.#unread.length + this.#waiting <= MAX_ROW_LENGTH) return;
    this.#resume();
  }

  end(): void {
    this.#scanner.isLast = true;
    this.#resume();
  }

  get #waiting(): number {
    return this.#scanner.text.length - this.#scanner.position;
  }

  #resume(): void {
    this.#scanner.add(this.#unread);
    this.#unread = '';
    this.#steps.next();
  }

  /** Reads something whole, as soon as there is text enough. With `most`, gives nothing for what is longer. */
  *#whole<T>(read: () => T, most?: number): Steps<T | undefined> {
    const scanner = this.#scanner;
    for (;;) {
      const start = scanner.position;
      try {
        return read();
      } catch (error) {
        if (error !== NEEDS_MORE) throw error;
        scanner.position = start;
      }
      if (most !== undefined && this.#waiting > most) return undefined;
      if (this.#waiting > MAX_ROW_LENGTH) throw new ItemTooLongError(this.file, scanner.line);
      yield;
    }
  }

  /** Goes through an array or an object a value at a time. */
  *#each(opener: number, depth: number, onValue: (key: string) => Steps): Steps {
    const scanner = this.#scanner;
    const [next, key] = [() => scanner.next(opener), () => scanner.key()];
    for (let more = yield* this.#whole(() => scanner.enter(depth)); more; more = yield* this.#whole(next))
      yield* onValue(opener === OBJECT ? ((yield* this.#whole(key)) ?? '') : '');
  }

  readonly #peek = () => this.#scanner.peek();

  *#document(): Steps {
    if (Number.isNaN(yield* this.#whole(this.#peek))) throw emptyFileError(this.file);
    while (!Number.isNaN(yield* this.#whole(this.#peek))) {
      if (this.#peek() !== OBJECT && this.#peek() !== ARRAY) throw this.#scanner.syntaxError('an array or an object');
      yield* this.#items(0);
    }
  }

  /** One item of a level, or an array of them. */
  *#items(level: number): Steps {
    const opener = yield* this.#whole(this.#peek);
    if (opener === ARRAY) yield* this.#each(ARRAY, level, () => this.#item(level));
    // A null where a list belongs is an empty list.
    else yield* opener === NULL ? this.#pass(level) : this.#item(level);
  }

  *#item(level: number): Steps {
    const { flattener } = this;
    const outline = at(flattener.structure.schemas, level);
    if (level === flattener.rowLevel) {
      yield* this.#whole(() => this.#row(outline));
      return;
    }
    const opener = yield* this.#whole(this.#peek);
    if (opener === NULL) return yield* this.#pass(level);
    if (opener !== OBJECT) {
      const step = quoted(flattener.structure.path?.[level] ?? '');
      throw new InvalidFileError(
        `On line ${this.#scanner.line} of ${this.file}, the path leads to something other than an object that could hold ${step}. Check the path`,
      );
    }
    const values = flattener.open();
    yield* this.#each(OBJECT, level, (key) =>
      flattener.isStep(level, key)
        ? this.#items(level + 1)
        : this.#beside(outline, outline.memberOf(outline.root, key), values),
    );
    flattener.close();
  }

  *#beside(outline: ItemSchema, member: Member, values: ItemValues): Steps {
    const opener = yield* this.#whole(this.#peek);
    const own = yield* this.#whole(
      () => this.#value(outline, member, [], 1),
      opener === OBJECT || opener === ARRAY ? MAX_SIBLING_LENGTH : undefined,
    );
    if (own) Object.assign(values, own);
    else {
      values[outline.cellOf(member)] = TOO_LARGE;
      yield* this.#pass(1);
    }
  }

  *#pass(depth: number): Steps {
    const opener = yield* this.#whole(this.#peek);
    if (opener === OBJECT || opener === ARRAY) yield* this.#each(opener, depth, () => this.#pass(depth + 1));
    else yield* this.#whole(() => this.#scanner.scalar());
  }

  #row(outline: ItemSchema): void {
    const scanner = this.#scanner;
    const { flattener } = this;
    const values: ItemValues = [];
    const opener = scanner.peek();
    this.#fault = undefined;
    flattener.structure.hasObjects ||= opener === OBJECT;
    if (opener === OBJECT) this.#members(outline, outline.root, values, 1);
    else if (opener === ARRAY) {
      scanner.skip(1);
      this.#fault = 'The item is an array, where an object with named values belongs';
    } else {
      const value = scanner.scalar();
      if (value === null) {
        flattener.skipEmptyItem();
        return;
      }
      if (flattener.structure.hasObjects)
        this.#fault = `The item is ${quoted(shownText(value))}, where an object like the others belongs`;
      else values[outline.cellOf(outline.memberOf(outline.root, flattener.structure.path?.at(-1) ?? 'value'))] = value;
    }
    flattener.row(values, '', this.#fault);
  }

  #members(outline: ItemSchema, owner: Member, values: ItemValues, depth: number): void {
    const scanner = this.#scanner;
    for (let more = scanner.enter(depth); more; more = scanner.next(OBJECT)) {
      const key = scanner.key();
      if (owner.isDictionary) scanner.skip(depth + 1);
      else this.#value(outline, outline.memberOf(owner, key), values, depth + 1);
    }
  }

  #value(outline: ItemSchema, member: Member, values: ItemValues, depth: number): ItemValues {
    const scanner = this.#scanner;
    const opener = scanner.peek();
    const cell = outline.cellOf(member);
    if (values[cell] !== undefined) this.#fault ??= `The item has ${quoted(member.name)} twice. Keep one`;
    if (opener !== OBJECT && opener !== ARRAY) {
      values[cell] = scanner.scalar();
      if (values[cell] === null) outline.clear(values, member);
      return values;
    }
    const start = scanner.position;
    member.isObject ||= opener === OBJECT;
    if (opener === OBJECT) this.#members(outline, member, values, depth);
    else this.#array(member, depth);
    values[cell] = new TypedValue('json', scanner.text.slice(start, scanner.position));
    return values;
  }

  #array({ name }: Member, depth: number): void {
    const scanner = this.#scanner;
    const { lists, emptyLists } = this.flattener.structure;
    if (!scanner.enter(depth)) return void emptyLists.add(name);
    if (scanner.peek() === OBJECT) lists.add(name);
    do scanner.skip(depth + 1);
    while (scanner.next(ARRAY));
  }
}

export const JSON_SYNTAX: TreeSyntax = {
  levels: 1,
  parser: (file, flattener) => new JsonParser(file, flattener),
};
