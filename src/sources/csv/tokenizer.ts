export interface CsvDialect {
  delimiter: string;
  /** Empty if no character quotes. */
  quote: string;
  /** Inside quotes, takes the quote or itself literally. A doubled quote always does. */
  escape: string;
}

export interface RowSink {
  /** The row is `cells` from `start` to before `end`. With true, they are kept for `take`. */
  row(line: number, cells: string[], start: number, end: number): boolean;
  /** `cells` are those before the quote, and then the rest of the line, split at each delimiter. */
  unclosedQuote(line: number, cells: string[]): void;
}

const LF = 10;
const CR = 13;
const NEEDS_MORE = -1;
const UNCLOSED = -2;

function find(text: string, search: string, from: number): number {
  const index = text.indexOf(search, from);
  return index < 0 ? text.length : index;
}

/**
 * Splits text into rows and cells, in pieces that may be cut anywhere, and counts lines.
 * A quote that does not close just before a delimiter or a line end spoils only its own line.
 */
export class Tokenizer {
  readonly #punctuation: CsvDialect;
  readonly #sink: RowSink;
  readonly #escaped: RegExp | undefined;
  #cells: string[] = [];
  #kept = 0;
  #rest = '';
  #line = 1;
  #openQuote = -1;
  #givenUp = -1;

  constructor(punctuation: CsvDialect, sink: RowSink) {
    this.#punctuation = punctuation;
    this.#sink = sink;
    if (punctuation.escape !== punctuation.quote && punctuation.quote !== '') {
      const [quote, mark] = [punctuation.quote, punctuation.escape].map(
        (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
      );
      this.#escaped = new RegExp(`${mark}([${mark}${quote}])|${quote}(${quote})`, 'g');
    }
  }

  /** The row that is still waiting for its end: its line, its length so far, and whether it is inside quotes. */
  get pendingRow(): { line: number; length: number; inQuotes: boolean } {
    return { line: this.#line, length: this.#rest.length, inQuotes: this.#openQuote >= 0 };
  }

  /** The cells of the rows that were kept since the last call. */
  take(): string[] {
    const cells = this.#cells;
    cells.length = this.#kept;
    // There will be about as many again, and a list that grows is copied several times over.
    [this.#cells, this.#kept] = [new Array<string>(Math.ceil(cells.length * 1.05)), 0];
    return cells;
  }

  /** Reads ahead, keeping nothing, to learn whether the open quote ever closes. If it does not, its line fails. */
  async skipUnclosedQuote(ahead: AsyncIterable<string>): Promise<boolean> {
    let text = this.#rest.slice(this.#openQuote + 1);
    let end = NEEDS_MORE;
    for await (const piece of ahead) {
      text += piece;
      end = this.#closingQuote(text, 0, false);
      if (end !== NEEDS_MORE) break;
      // Only a run of quotes and escapes at the very end can still change its meaning.
      let keep = text.length;
      while (keep > 0 && (text[keep - 1] === this.#punctuation.quote || text[keep - 1] === this.#punctuation.escape))
        keep--;
      text = text.slice(keep);
    }
    if (end === NEEDS_MORE) end = this.#closingQuote(text, 0, true);
    if (end === UNCLOSED) this.#givenUp = this.#openQuote;
    return end === UNCLOSED;
  }

  push(piece: string, last: boolean): void {
    // Unlike a sum, a join is one flat string, which is quicker to search and to cut.
    const text = [this.#rest, piece].join('');
    const { length } = text;
    const { delimiter, quote } = this.#punctuation;
    const [sink, cells] = [this.#sink, this.#cells];
    // The next of each character at or after the position. They are kept so that no stretch is searched twice.
    let nextLf = -1;
    let nextCr = -1;
    let nextDelimiter = -1;
    let nextQuote = quote === '' ? length : -1;
    let rowStart = 0;
    this.#openQuote = -1;

    rows: while (rowStart < length) {
      const start = this.#kept;
      let count = start;
      let position = rowStart;
      let innerLines = 0;
      let unclosed = false;
      let lineEnd = -1;
      for (;;) {
        if (lineEnd < position) {
          if (nextLf < position) nextLf = find(text, '\n', position);
          if (nextCr < position) nextCr = find(text, '\r', position);
          lineEnd = Math.min(nextLf, nextCr);
        }
        if (nextQuote < position) nextQuote = find(text, quote, position);
        if (nextDelimiter < position) nextDelimiter = find(text, delimiter, position);
        // Most cells end before the line does, with no quote on the way.
        for (const plainEnd = Math.min(lineEnd, nextQuote); nextDelimiter < plainEnd; ) {
          cells[count++] = text.substring(position, nextDelimiter);
          position = nextDelimiter + 1;
          nextDelimiter = text.indexOf(delimiter, position);
          if (nextDelimiter < 0) nextDelimiter = length;
        }
        let end: number;
        if (position < length && position === nextQuote) {
          const close = position === this.#givenUp ? UNCLOSED : this.#closingQuote(text, position + 1, last);
          if (close === NEEDS_MORE) {
            this.#openQuote = position - rowStart;
            break rows;
          }
          unclosed = close === UNCLOSED;
          end = unclosed ? lineEnd : close + 1;
          if (unclosed) for (const cell of text.slice(position, end).split(delimiter)) cells[count++] = cell;
          else {
            const inside = text.slice(position + 1, close);
            if (close > lineEnd) innerLines += inside.split(/\r\n?|\n/).length - 1;
            cells[count++] = this.#unescape(inside);
            if (close > lineEnd && text[end] !== delimiter) lineEnd = end;
          }
        } else {
          end = Math.min(nextDelimiter, lineEnd);
          cells[count++] = text.slice(position, end);
        }
        position = end + 1;
        if (end === lineEnd) break;
      }

      const endsInCr = lineEnd < length && text.charCodeAt(lineEnd) === CR;
      if (!last && (lineEnd === length || (endsInCr && position === length))) {
        break;
      }
      if (unclosed) {
        this.#givenUp = -1;
        sink.unclosedQuote(this.#line, cells.slice(start, count));
      } else if (sink.row(this.#line, cells, start, count)) this.#kept = count;
      this.#line += innerLines + 1;
      rowStart = endsInCr && text.charCodeAt(position) === LF ? position + 1 : position;
    }
    this.#rest = text.slice(rowStart);
  }

  #closingQuote(text: string, from: number, last: boolean): number {
    const { delimiter, quote, escape: mark } = this.#punctuation;
    for (let position = from; ; ) {
      const index = text.indexOf(quote, position);
      if (index < 0) return last ? UNCLOSED : NEEDS_MORE;
      let marks = 0;
      while (this.#escaped && index - marks > position && text[index - marks - 1] === mark) marks++;
      const next = text[index + 1];
      if (marks % 2 === 1) position = index + 1;
      else if (next === undefined) return last ? index : NEEDS_MORE;
      else if (next === quote) position = index + 2;
      else return next === delimiter || next === '\n' || next === '\r' ? index : UNCLOSED;
    }
  }

  #unescape(inside: string): string {
    const { quote } = this.#punctuation;
    if (this.#escaped) return inside.replace(this.#escaped, '$1$2');
    let [text, from] = ['', 0];
    for (let index = inside.indexOf(quote); index >= 0; index = inside.indexOf(quote, from)) {
      text += inside.slice(from, index + 1);
      from = index + 2;
    }
    return from === 0 ? inside : text + inside.slice(from);
  }
}

/** For a sink that takes each row as a list of its own. */
export const eachRow =
  (onRow: (line: number, cells: string[]) => void): RowSink['row'] =>
  (line, cells, start, end) => {
    onRow(line, cells.slice(start, end));
    return false;
  };
