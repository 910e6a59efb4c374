// A minimal SQL tokenizer, for splitting scripts and for finding column names in expressions.
import type { Column, Expression } from '../schema.js';

export interface Syntax {
  /** `[name]` is a quoted name. */
  brackets?: boolean;
  /** MySQL syntax: a backslash escapes in strings, `#` starts a comment, and `--` starts one only before a space. */
  backslashes?: boolean;
  /** PostgreSQL syntax: `$tag$` and `E'` strings, and nested comments. */
  dollars?: boolean;
  /** `{Name}` is one token. */
  placeholders?: boolean;
}

function patternOf({ brackets, backslashes, dollars, placeholders }: Syntax): RegExp {
  const quoted = (mark: string, escapes: boolean | undefined) =>
    escapes
      ? String.raw`${mark}(?:[^${mark}\\]|\\[\s\S]|${mark}${mark})*${mark}`
      : `${mark}(?:[^${mark}]|${mark}${mark})*${mark}`;
  const kinds = [
    backslashes ? String.raw`(?:#|--(?=\s|$))[^\n]*` : String.raw`--[^\n]*`,
    dollars && String.raw`\$([A-Za-z_]\w*|)\$[\s\S]*?\$\1\$|[Ee]${quoted("'", true)}`,
    brackets && String.raw`\[[^\]]*\]`,
    placeholders && String.raw`\{[^{}'"\n]*\}`,
    quoted("'", backslashes),
    quoted('"', backslashes),
    quoted('`', false),
    String.raw`/\*|\s+|[\w$\u0080-\uffff]+|[\s\S]`,
  ];
  return new RegExp(kinds.filter(Boolean).join('|'), 'g');
}

function commentEnd(sql: string, from: number, nests: boolean | undefined): number {
  const marks = nests ? /\/\*|\*\//g : /\*\//g;
  marks.lastIndex = from;
  for (let depth = 1, mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return sql.length;
}

/** Splits SQL into tokens that concatenate back to it, except that comments become spaces. `onComment` may throw. */
export function tokensOf(sql: string, syntax: Syntax = {}, onComment?: (comment: string) => void): string[] {
  const pattern = patternOf(syntax);
  const tokens: string[] = [];
  for (let match = pattern.exec(sql); match; match = pattern.exec(sql)) {
    if (match[0] === '/*') pattern.lastIndex = commentEnd(sql, pattern.lastIndex, syntax.dollars);
    const isComment = /^(?:--|\/\*)/.test(match[0]) || (syntax.backslashes && match[0][0] === '#');
    if (isComment) onComment?.(sql.slice(match.index, pattern.lastIndex));
    tokens.push(isComment ? ' ' : match[0]);
  }
  return tokens;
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

/** An expression with the columns that it may name. A function call with a column's name is not counted. */
export function expressionOf(sql: string, columns: Column[], syntax?: Syntax): Expression {
  const tokens = tokensOf(sql, syntax).filter((token) => token.trim() !== '');
  const named = tokens.flatMap((token, i) => (tokens[i + 1] === '(' ? [] : (columnNamed(token, columns) ?? [])));
  return { sql, columns: [...new Set(named)] };
}

/**
 * The columns that a trigger's body assigns. If in doubt it includes a column, which only leaves its checks to the
 * database.
 */
export function assignedBy(body: string, columns: Column[], syntax?: Syntax): Column[] {
  const assigned: Column[] = [];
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
    for (const column of isField ? [columnNamed(tokens[i + 2] ?? '', columns)] : columns)
      if (column) assigned.push(column);
  });
  return assigned;
}
