// Parses CREATE TABLE and CREATE INDEX for details that a catalogue does not show to an ordinary user.
import { type Syntax, tokensOf, unquote } from './tokens.js';

/** A token, or the text between a pair of brackets. */
type Item = string | { inside: string };

/** Splits SQL at its outermost commas, and each part into items. Spaces are dropped. */
function split(sql: string, syntax: Syntax): { items: Item[]; text: string }[] {
  const parts = [{ items: [] as Item[], text: '' }];
  let depth = 0;
  let group = { inside: '' };
  for (const token of tokensOf(sql, syntax)) {
    if (token === ',' && depth === 0) {
      parts.push({ items: [], text: '' });
      continue;
    }
    const part = parts[parts.length - 1] as (typeof parts)[number];
    part.text += token;
    if (token === ')') depth--;
    if (depth > 0) group.inside += token;
    else if (token === '(') {
      group = { inside: '' };
      part.items.push(group);
    } else if (token !== ')' && token.trim() !== '') part.items.push(token);
    if (token === '(') depth++;
  }
  return parts;
}

const isWord = (item: Item | undefined, word: string) => typeof item === 'string' && item.toUpperCase() === word;
const nameOf = (item: Item | undefined) => (typeof item === 'string' ? unquote(item) : undefined);

function bodyOf(statement: string, syntax: Syntax): string {
  return split(statement, syntax)[0]?.items.find((item) => typeof item !== 'string')?.inside ?? '';
}

export interface TableDefinition {
  /** In the order of the table's columns. */
  columns: { collation?: string; computed?: string }[];
  checks: { name?: string; sql: string }[];
  /** Some constraint resolves its conflicts by replacing or ignoring rows. */
  resolvesConflicts: boolean;
}

export function parseCreateTable(statement: string, syntax: Syntax): TableDefinition {
  const definition: TableDefinition = { columns: [], checks: [], resolvesConflicts: false };
  for (const { items } of split(bodyOf(statement, syntax), syntax)) {
    const column: TableDefinition['columns'][number] = {};
    items.forEach((item, i) => {
      const next = items[i + 1];
      if (isWord(item, 'COLLATE')) column.collation = nameOf(next);
      if (isWord(item, 'ON') && isWord(next, 'CONFLICT')) definition.resolvesConflicts = true;
      if (typeof next !== 'object') return;
      if (isWord(item, 'AS')) column.computed = next.inside;
      if (isWord(item, 'CHECK') && !isWord(items[i + 3], 'ENFORCED')) {
        definition.checks.push({
          name: isWord(items[i - 2], 'CONSTRAINT') ? nameOf(items[i - 1]) : undefined,
          sql: next.inside,
        });
      }
    });
    const isConstraint = ['CONSTRAINT', 'PRIMARY', 'UNIQUE', 'CHECK', 'FOREIGN'].some((word) => isWord(items[0], word));
    if (!isConstraint) definition.columns.push(column);
  }
  return definition;
}

export function parseCreateIndex(
  statement: string,
  syntax: Syntax,
): { parts: string[]; condition: string | undefined } {
  const tokens = tokensOf(statement, syntax);
  const where = tokens.findIndex((token) => isWord(token, 'WHERE'));
  return {
    parts: split(bodyOf(statement, syntax), syntax).map(({ text }) => text.replace(/\s(?:ASC|DESC)\s*$/i, '')),
    condition: where < 0 ? undefined : tokens.slice(where + 1).join(''),
  };
}
