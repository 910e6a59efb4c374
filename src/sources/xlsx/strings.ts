import { damaged, tooLarge } from './errors.js';
import { LIMITS } from './limits.js';
import type { Listener } from './scanner.js';
import type { StringStore } from './string-store.js';

const GROUP = 8;
const CACHED_GROUPS = 512;
/** XML cannot hold this character, and `_x0000_` is decoded only later. */
const SEPARATOR = '\0';

/** An item as Excel spells nearly all of them, with nothing in its text to refuse, and only `&amp;` to decode. */
const USUAL_ITEM = /<si><t>((?:[ -%'-;=-\ufffd]|&amp;){0,1000})<\/t><\/si>/y;

export function appendCellText(start: string, more: string): string {
  if (start.length + more.length > LIMITS.cellLength) throw tooLarge(LIMITS.cellLength, 'characters in one cell');
  return start + more;
}

/** Listens inside an `<si>` or an `<is>`, and joins its text. White space is always kept. */
export class RichText implements Listener {
  #text = '';
  #inText = false;
  #skipping = 0;

  open(name: string, depth: number): void {
    if (this.#inText) throw damaged('it has markup inside a text');
    if (this.#skipping > 0) return;
    if (name === 't') this.#inText = true;
    // A phonetic run tells how to say the text, and a choice is repeated by its fallback.
    else if (name === 'rPh' || name === 'Choice') this.#skipping = depth;
  }

  close(_name: string, depth: number): void {
    this.#inText = false;
    if (depth === this.#skipping) this.#skipping = 0;
  }

  text(text: string): void {
    if (this.#inText) this.#text = appendCellText(this.#text, text);
  }

  take(): string {
    const text = this.#text;
    this.#text = '';
    return text;
  }
}

/**
 * The table of shared strings, filled by listening to its part. Millions of JavaScript strings would take several
 * times the room, so they go on a shelf, in groups that are encoded and decoded at one go.
 */
export class SharedStrings implements Listener {
  readonly #rich = new RichText();
  readonly #shelf: StringStore;
  #waiting: string[] = [];
  #count = 0;
  #inItem = false;
  readonly #cache: ({ group: number; text: string } | undefined)[] = Array.from({ length: CACHED_GROUPS });

  constructor(shelf: StringStore) {
    this.#shelf = shelf;
  }

  open(name: string, depth: number): void {
    if (this.#inItem) this.#rich.open(name, depth);
    else if (name === 'si' && depth !== 2) throw damaged('a shared string is out of place');
    else this.#inItem = name === 'si';
  }

  close(name: string, depth: number): void {
    if (!this.#inItem) return;
    if (depth > 2) this.#rich.close(name, depth);
    else {
      this.#inItem = false;
      this.#add(this.#rich.take());
    }
  }

  text(text: string): void {
    this.#rich.text(text);
  }

  fastPath(xml: string, start: number, depth: number): number {
    if (depth !== 2) return start;
    let at = start;
    USUAL_ITEM.lastIndex = at;
    for (let found = USUAL_ITEM.exec(xml); found; found = USUAL_ITEM.exec(xml)) {
      at = USUAL_ITEM.lastIndex;
      const text = found[1] ?? '';
      this.#add(text.includes('&') ? text.replaceAll('&amp;', '&') : text);
    }
    return at;
  }

  /** With its `_xHHHH_` escapes still in it. */
  at(index: number): string | undefined {
    if (index >= this.#count) return undefined;
    const group = Math.floor(index / GROUP);
    if (group === this.#shelf.length) return this.#waiting[index % GROUP];
    let cached = this.#cache[group % CACHED_GROUPS];
    if (cached?.group !== group) {
      cached = { group, text: this.#shelf.at(group) };
      this.#cache[group % CACHED_GROUPS] = cached;
    }
    let start = 0;
    for (let before = index % GROUP; before > 0; before--) start = cached.text.indexOf(SEPARATOR, start) + 1;
    const end = cached.text.indexOf(SEPARATOR, start);
    return cached.text.slice(start, end < 0 ? undefined : end);
  }

  #add(text: string): void {
    if (++this.#count > LIMITS.sharedStrings) throw tooLarge(LIMITS.sharedStrings, 'shared strings');
    if (this.#waiting.push(text) < GROUP) return;
    this.#shelf.push(this.#waiting.join(SEPARATOR));
    this.#waiting = [];
  }
}
