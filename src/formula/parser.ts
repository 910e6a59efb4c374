import { at } from '../core/lists.js';
import { suggestion } from '../core/names.js';
import { counted, figure, quoted } from '../core/wording.js';
import { ParseError } from '../values/types.js';
import { unitNamed } from './calendar.js';
import { FormulaError } from './errors.js';
import type { Fraction } from './fraction.js';
import { type Declaration, parameterAt } from './functions/declaration.js';
import { FUNCTIONS } from './functions/index.js';
import { MAX_FORMULA_LENGTH, MAX_NESTING } from './limits.js';
import type { Operator } from './operators.js';
import { readWithPoint } from './text-readers.js';
import { type Token, tokenize } from './tokens.js';

export type Expression = { offset: number } & (
  | { kind: 'constant'; value: Fraction | boolean }
  | { kind: 'text'; text: string }
  | { kind: 'column'; name: string }
  | { kind: 'sign'; negative: boolean; operand: Expression }
  // Operators of one precedence are a list, so that only brackets make the tree deep.
  | { kind: 'chain'; first: Expression; rest: { operator: Operator; operand: Expression }[] }
  | { kind: 'call'; declaration: Declaration; args: Expression[] }
);

export interface Formula {
  readonly text: string;
  /** Names of the columns it reads, each once, in order. */
  readonly columns: string[];
  readonly expression: Expression;
}

/** From the lowest precedence to the highest. */
const PRECEDENCE: Operator[][] = [['=', '<>', '<', '<=', '>', '>='], ['&'], ['+', '-'], ['*', '/']];

function describeCount({ min, max, step }: Declaration['arity']): string {
  if (step > 1) return 'its arguments in pairs';
  if (max === Infinity) return `at least ${counted(min, 'argument')}`;
  if (min === max) return counted(min, 'argument');
  return `${min} ${max - min === 1 ? 'or' : 'to'} ${max} arguments`;
}

class Parser {
  readonly columns = new Set<string>();
  readonly #text: string;
  readonly #tokens: Token[];
  #position = 0;
  #depth = 0;

  constructor(text: string) {
    this.#text = text;
    this.#tokens = tokenize(text);
  }

  formula(): Expression {
    this.#take('=');
    if (this.#next.kind === 'end') this.#fail('The formula is empty', this.#next, 'Write one such as {Qty} * {Price}.');
    const expression = this.#chain(0);
    if (this.#next.text === ')') this.#fail('A bracket closes that was not opened', this.#next);
    if (this.#next.text !== '') this.#unexpected('an operator');
    return expression;
  }

  get #next(): Token {
    return at(this.#tokens, this.#position);
  }

  #take(symbol: string): boolean {
    const found = this.#next.text === symbol;
    if (found) this.#position++;
    return found;
  }

  #fail(cause: string, { offset }: { offset: number }, advice?: string): never {
    throw new FormulaError(cause, this.#text, offset, advice);
  }

  #unexpected(wanted: string): never {
    const token = this.#next;
    if (token.kind === 'end') this.#fail(`The formula ends where ${wanted} is needed`, token);
    const shown = token.kind === 'text' ? 'A text' : quoted(token.text);
    const infix = /^(and|or)$/i.test(token.text) ? `Write ${token.text.toUpperCase()}(first, second).` : '';
    this.#fail(`${shown} stands where ${wanted} is needed`, token, infix);
  }

  #nested<T>(token: Token, parse: () => T): T {
    if (++this.#depth > MAX_NESTING) {
      this.#fail(`The formula is nested more than ${MAX_NESTING} deep`, token, 'Use IFS or SWITCH for many cases.');
    }
    const result = parse();
    this.#depth--;
    return result;
  }

  #chain(precedence: number): Expression {
    const operators = PRECEDENCE[precedence];
    if (!operators) return this.#operand();
    const first = this.#chain(precedence + 1);
    const rest = [];
    for (;;) {
      const token = this.#next;
      const operator = operators.find((symbol) => this.#take(symbol));
      if (!operator) return rest.length === 0 ? first : { kind: 'chain', first, rest, offset: first.offset };
      // A spreadsheet takes 1 < x < 5, and gives an answer that nobody means.
      if (precedence === 0 && rest.length > 0)
        this.#fail('Comparisons cannot be chained', token, 'Join them with AND.');
      rest.push({ operator, operand: this.#chain(precedence + 1) });
    }
  }

  #operand(): Expression {
    const token = this.#next;
    const { kind, text, offset } = token;
    if (this.#take('-') || this.#take('+')) {
      return { kind: 'sign', negative: text === '-', operand: this.#nested(token, () => this.#operand()), offset };
    }
    if (this.#take('(')) {
      const inner = this.#nested(token, () => this.#chain(0));
      this.#close(token, 'an operator or ")"');
      return inner;
    }
    if (kind === 'symbol' || kind === 'end') this.#unexpected('a value');
    this.#position++;
    if (kind === 'name') return this.#named(token);
    if (kind === 'text') return { kind, text: text.slice(1, -1).replaceAll('""', '"'), offset };
    if (kind === 'number') {
      const value = readWithPoint(text);
      if (value instanceof ParseError) this.#fail(`${quoted(text)} has too many digits`, token);
      return { kind: 'constant', value, offset };
    }
    const name = text.slice(1, -1);
    if (name.trim() === '') this.#fail('A column has no name', token, 'Put its heading between the braces.');
    this.columns.add(name);
    return { kind, name, offset };
  }

  #close(opening: Token, wanted: string): void {
    if (this.#next.kind === 'end') this.#fail('A bracket is not closed', opening, 'End it with ).');
    if (!this.#take(')')) this.#unexpected(wanted);
  }

  #named(token: Token): Expression {
    const { text, offset } = token;
    const name = text.toUpperCase();
    const opening = this.#next;
    const called = this.#take('(');
    if (name === 'TRUE' || name === 'FALSE') {
      if (called) this.#close(opening, '")"');
      return { kind: 'constant', value: name === 'TRUE', offset };
    }
    if (!called) {
      this.#fail(`${text} has no meaning by itself`, token, `Write {${text}} for a column, or "${text}" for text.`);
    }
    const declaration = FUNCTIONS.get(name);
    if (!declaration) this.#fail(`${text} is not a function`, token, suggestion(name, [...FUNCTIONS.keys()]).trim());

    const args: Expression[] = [];
    if (this.#next.text !== ')') {
      do args.push(this.#nested(opening, () => this.#chain(0)));
      while (this.#take(','));
    }
    this.#close(opening, 'an operator, "," or ")"');
    const [first] = args;
    if (declaration.unitFirst && args.length === 3 && first?.kind === 'text' && unitNamed(first.text)) {
      args.splice(0, 3, ...declaration.unitFirst.map((position) => at(args, position)));
    }
    this.#check(declaration, args, token);
    return { kind: 'call', declaration, args, offset };
  }

  #check(declaration: Declaration, args: Expression[], token: Token): void {
    const { name, signature, arity } = declaration;
    if (args.length < arity.min || args.length > arity.max || args.length % arity.step !== 0) {
      this.#fail(`${name} takes ${describeCount(arity)} and has ${args.length}`, token, `Write ${signature}.`);
    }
    for (const [position, arg] of args.entries()) {
      const parameter = parameterAt(declaration, position);
      if (arg.kind === 'text') {
        const read = parameter?.parse?.(arg.text);
        if (read instanceof ParseError) this.#fail(`${quoted(arg.text)} ${read.reason}`, arg);
      } else if (parameter?.literal) {
        this.#fail(`The ${parameter.name} of ${name} must be a text in quotes`, arg);
      }
    }
  }
}

/** Checks all that can be checked without a file, and throws a `FormulaError` at the first mistake. */
export function parseFormula(text: string): Formula {
  if (text.length > MAX_FORMULA_LENGTH) {
    const cause = `The formula is longer than ${figure(MAX_FORMULA_LENGTH)} characters`;
    throw new FormulaError(cause, text, MAX_FORMULA_LENGTH, 'Put long lists of cases in a matrix.');
  }
  const parser = new Parser(text);
  const expression = parser.formula();
  return { text, columns: [...parser.columns], expression };
}
