// PostgreSQL's jsonb and MySQL's JSON do not keep a value's text. They print it with their own spaces and order of keys.

/** A longer value is compared by the database. */
const MAX_LENGTH = 4000;
const [SPACE, QUOTE, COMMA, COLON, BACKSLASH] = [32, 34, 44, 58, 92];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [91, 93, 123, 125];

interface Member {
  key: string;
  value: string;
}

const byLengthAndText = ({ key: a }: Member, { key: b }: Member) => a.length - b.length || (a < b ? -1 : Number(a > b));

/** In valid JSON, these characters only stand between values. */
const isSeparator = (code: number) => code <= SPACE || code === COMMA || code === COLON;

class Printer {
  #position = 0;

  constructor(readonly json: string) {}

  value(): string {
    const first = this.#peek();
    const start = this.#position++;
    if (first === OPEN_OBJECT) return this.#object();
    if (first === OPEN_ARRAY) return this.#array();
    this.#position = first === QUOTE ? this.#endOfString() : this.#endOfLiteral();
    return this.json.slice(start, this.#position);
  }

  /** Skips separators, and returns the next character. */
  #peek(): number {
    while (isSeparator(this.json.charCodeAt(this.#position))) this.#position++;
    return this.json.charCodeAt(this.#position);
  }

  #takes(closing: number): boolean {
    const isClosed = this.#peek() === closing || this.#position >= this.json.length;
    if (isClosed) this.#position++;
    return isClosed;
  }

  #array(): string {
    let text = '[';
    while (!this.#takes(CLOSE_ARRAY)) text += text.length === 1 ? this.value() : `, ${this.value()}`;
    return `${text}]`;
  }

  #object(): string {
    const members: Member[] = [];
    while (!this.#takes(CLOSE_OBJECT)) members.push({ key: this.value(), value: this.value() });
    if (members.length > 1) members.sort(byLengthAndText);
    let text = '{';
    for (const { key, value } of members) text += text.length === 1 ? `${key}: ${value}` : `, ${key}: ${value}`;
    return `${text}}`;
  }

  #endOfString(): number {
    const { json } = this;
    let end = this.#position;
    while (end < json.length && json.charCodeAt(end) !== QUOTE) end += json.charCodeAt(end) === BACKSLASH ? 2 : 1;
    return end + 1;
  }

  #endOfLiteral(): number {
    const { json } = this;
    let end = this.#position;
    for (; end < json.length; end++) {
      const code = json.charCodeAt(end);
      if (isSeparator(code) || code === CLOSE_ARRAY || code === CLOSE_OBJECT) break;
    }
    return end;
  }
}

/** Prints valid JSON as those types usually do. The result always has the same value, so a wrong guess is only a missed match. */
export const jsonbText = (json: string): string => (json.length <= MAX_LENGTH ? new Printer(json).value() : json);
