// Just enough reading of SQL to find names in the expressions that a catalogue gives.
import type { Column, Expression } from './schema.js';

const TOKEN = /--[^\n]*|\/\*[\s\S]*?\*\/|\s+|'(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`|[\w$\u0080-\uffff]+|[\s\S]/g;

export interface Syntax {
  /** `[name]` is a quoted name. */
  brackets?: boolean;
  /** A backslash escapes the next character of a string. */
  backslashes?: boolean;
}

/** Splits SQL into tokens that join back into it, but for comments, which become spaces. */
export function tokensOf(sql: string, { brackets, backslashes }: Syntax = {}): string[] {
  const own = `${brackets ? String.raw`\[[^\]]*\]|` : ''}${backslashes ? String.raw`'(?:[^'\\]|\\[\s\S]|'')*'|` : ''}`;
  const tokens = sql.match(new RegExp(own + TOKEN.source, 'g')) ?? [];
  return tokens.map((token) => (/^(?:--|\/\*)/.test(token) ? ' ' : token));
}

export function unquote(token: string): string {
  const [mark = ''] = token;
  if (mark === '[' && token.length > 1) return token.slice(1, -1);
  return mark === '"' || mark === '`' ? token.slice(1, -1).replaceAll(mark + mark, mark) : token;
}

export function columnNamed(token: string, columns: Column[]): Column | undefined {
  const name = unquote(token);
  return (
    columns.find((column) => column.name === name) ??
    columns.find((column) => column.name.toLowerCase() === name.toLowerCase())
  );
}

/** An expression with the columns that it may name. A function that shares a column's name is not taken for it. */
export function expressionOf(sql: string, columns: Column[], syntax?: Syntax): Expression {
  const tokens = tokensOf(sql, syntax).filter((token) => token.trim() !== '');
  const named = tokens.flatMap((token, i) => (tokens[i + 1] === '(' ? [] : (columnNamed(token, columns) ?? [])));
  return { sql, columns: [...new Set(named)] };
}

/** Marks the columns that a trigger's body assigns. In doubt it marks more, which only leaves them to the database. */
export function markAssigned(body: string, columns: Column[], syntax?: Syntax): void {
  const tokens = tokensOf(body, syntax).filter((token) => token.trim() !== '');
  let afterInto = false;
  tokens.forEach((token, i) => {
    const word = token.toLowerCase();
    if (word === 'into' || word === ';' || word === 'from' || word === '(') afterInto = word === 'into';
    if (word !== 'new') return;
    const isField = tokens[i + 1] === '.';
    const next = tokens[i + (isField ? 3 : 1)] ?? '';
    const startsStatement = /^(?:;|,|begin|then|else|loop|set)$/i.test(tokens[i - 1] ?? ';');
    if (!afterInto && !(startsStatement && /^[:=[.]$/.test(next))) return;
    for (const column of isField ? [columnNamed(tokens[i + 2] ?? '', columns)] : columns) {
      if (column) column.setByTrigger = true;
    }
  });
}
