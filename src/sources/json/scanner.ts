// Reads JSON tokens from text that arrives in chunks. Numbers keep their digits, which JSON.parse would round.
import { InvalidFileError } from '../../core/errors.js';
import { quoted } from '../../core/wording.js';
import { type Cell, TypedValue } from '../../values/typed.js';
import { truncatedFileError } from '../input/text.js';
import { MAX_DEPTH, tooDeepError } from '../tree/item-schema.js';

/** Thrown when the buffered text ends inside a value. The value is read again once more text has arrived. */
export const NEEDS_MORE = Symbol('more');

export const [OBJECT, ARRAY] = [123, 91];
const [QUOTE, COMMA, COLON, BACKSLASH] = [34, 44, 58, 92];
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const WORDS: [string, Cell][] = [
  ['true', new TypedValue('boolean', 'true')],
  ['false', new TypedValue('boolean', 'false')],
  ['null', null],
];
const HALF_CHARACTER = new TypedValue(
  'error',
  'has half of a character, as an escape such as \\ud83d. Ask for it whole',
  '#BROKEN',
);

export class JsonScanner {
  text = '';
  position = 0;
  isLast = false;
  /** The number of lines in the text that has been discarded. */
  #droppedLines = 0;

  constructor(readonly file: string) {}

  add(chunk: string): void {
    const { text, position } = this;
    for (let i = text.indexOf('\n'); i >= 0 && i < position; i = text.indexOf('\n', i + 1)) this.#droppedLines++;
    // `join` makes a flat string, which is faster to read than the result of `+`.
    this.text = [text.slice(position), chunk].join('');
    this.position = 0;
  }

  get line(): number {
    return this.#droppedLines + this.text.slice(0, this.position).split('\n').length;
  }

  /** The code of the next character that is not space, or NaN at the very end. */
  peek(): number {
    const { text } = this;
    let { position } = this;
    let code = text.charCodeAt(position);
    while (code === 32 || code === 10 || code === 13 || code === 9) code = text.charCodeAt(++position);
    this.position = position;
    if (position >= text.length && !this.isLast) throw NEEDS_MORE;
    return code;
  }

  syntaxError(expected: string): InvalidFileError {
    if (this.position >= this.text.length) return truncatedFileError(`${this.file} ends in the middle of its JSON`);
    const found = quoted(this.text.slice(this.position, this.position + 20));
    return new InvalidFileError(
      'file_malformed',
      `${this.file} is not valid JSON: line ${this.line} has ${found} where ${expected} belongs. Correct it there`,
    );
  }

  /** Enters the array or object that starts here. Returns false if it is empty. */
  enter(depth: number): boolean {
    if (depth > MAX_DEPTH) throw tooDeepError(this.file, this.line);
    const closer = this.text.charCodeAt(this.position++) + 2;
    if (this.peek() !== closer) return true;
    this.position++;
    return false;
  }

  /** Call after a value in an array or an object. Returns whether another follows. */
  next(opener: number): boolean {
    const code = this.peek();
    if (code !== COMMA && code !== opener + 2) throw this.syntaxError(`a comma or ${String.fromCharCode(opener + 2)}`);
    this.position++;
    return code === COMMA;
  }

  key(): string {
    if (this.peek() !== QUOTE) throw this.syntaxError('a name in double quotes');
    const key = this.#string();
    if (this.peek() !== COLON) throw this.syntaxError('a colon');
    this.position++;
    return typeof key === 'string' ? key : key.shown;
  }

  /** Reads a string, a number, a boolean or null. */
  scalar(): Cell {
    if (this.peek() === QUOTE) return this.#string();
    const { text, position } = this;
    NUMBER.lastIndex = position;
    const end = NUMBER.test(text) ? NUMBER.lastIndex : position;
    // What follows could make it a longer number, or complete a word.
    if (end + 5 > text.length && !this.isLast) throw NEEDS_MORE;
    if (end > position) {
      this.position = end;
      const digits = text.slice(position, end);
      // A capital E would be taken for a number that a spreadsheet has shortened.
      return new TypedValue('number', digits.includes('E') ? digits.toLowerCase() : digits, digits);
    }
    const word = WORDS.find(([literal]) => text.startsWith(literal, position));
    if (!word) throw this.syntaxError('a value');
    this.position += word[0].length;
    return word[1];
  }

  skip(depth: number): void {
    const opener = this.peek();
    if (opener !== OBJECT && opener !== ARRAY) return void this.scalar();
    for (let more = this.enter(depth); more; more = this.next(opener)) {
      if (opener === OBJECT) this.key();
      this.skip(depth + 1);
    }
  }

  #string(): string | TypedValue {
    const { text, position: start } = this;
    let isPlain = true;
    let end = start + 1;
    for (; end < text.length; end++) {
      const code = text.charCodeAt(end);
      if (code === QUOTE) break;
      if (code === BACKSLASH) end++;
      if (code === BACKSLASH || code < 32) isPlain = false;
    }
    if (end >= text.length) {
      if (!this.isLast) throw NEEDS_MORE;
      this.position = text.length;
      throw this.syntaxError('a quote');
    }
    let value: string;
    try {
      value = isPlain ? text.slice(start + 1, end) : JSON.parse(text.slice(start, end + 1));
    } catch {
      throw this.syntaxError('a text with valid escapes and no raw line end or tab');
    }
    this.position = end + 1;
    return isPlain || !/\p{Cs}/u.test(value) ? value : HALF_CHARACTER;
  }
}
