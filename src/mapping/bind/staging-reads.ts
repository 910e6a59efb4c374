// Finds which columns of {Staging} the statements may read, from their tokens. If that is not certain, all count as read.
import type { Script, Statement } from '../../targets/target.js';

const STAGING = '{staging}';
/** The tokens that can come before a table's name. */
const BEFORE_TABLE = new Set(['from', 'join', 'update', 'into', 'using', 'as', ',', '(', STAGING]);
/** The tokens that can follow the `*` of a select list, but not the `*` of a multiplication. */
const AFTER_STAR = new Set(['from', 'into', 'as', ',', ')', undefined]);
/** Words that can follow a table's name, and are not its alias. */
const CLAUSES =
  /^(?:where|set|on|using|join|inner|left|right|full|cross|group|order|having|limit|union|except|intersect|returning|values|select|\W)$/;

function unquoted(token: string): string {
  const [mark = ''] = token;
  return /^["'`[]./s.test(token) ? token.slice(1, -1).replaceAll(mark + mark, mark) : token;
}

/** The tokens in lower case, without spaces and bound values. */
function tokensOf({ parts }: Statement): string[] {
  return parts
    .map((part) => (typeof part === 'string' ? part.toLowerCase() : 'staging' in part ? STAGING : '?'))
    .filter((token) => token.trim() !== '');
}

/** As in `SELECT *`, `TABLE {Staging}`, a natural join, or PostgreSQL's `to_jsonb(s)` for an alias `s`. */
function readsWholeRows(tokens: string[]): boolean {
  const declared = tokens.flatMap((token, i) => {
    const alias = tokens[i + 1] === 'as' ? i + 2 : i + 1;
    return token === STAGING && !CLAUSES.test(tokens[alias] ?? ';') ? alias : [];
  });
  const aliases = new Set(declared.map((i) => unquoted(tokens[i] ?? '')));
  return tokens.some((token, i) => {
    const [before = '', after] = [tokens[i - 1], tokens[i + 1]];
    if (token === '*') return AFTER_STAR.has(after) && !(before === '(' && tokens[i - 2] === 'count');
    if (after === '.') return false;
    if (token === STAGING) return !BEFORE_TABLE.has(before) || (before === '(' && after === ')');
    return token === 'natural' || (aliases.has(unquoted(token)) && !declared.includes(i));
  });
}

/** Builds a function that tests whether the script may read the column with a heading. */
export function stagingReads(script: Script): (heading: string) => boolean {
  const statements = Object.values(script)
    .flat()
    .flatMap((step: Statement | number) => (typeof step === 'number' ? [] : [tokensOf(step)]));
  // A statement with no tokens is a method, whose queries are not known.
  if (statements.some((tokens) => tokens.length === 0)) return () => true;
  const onStaging = statements.filter((tokens) => tokens.includes(STAGING));
  if (onStaging.some(readsWholeRows)) return () => true;
  const names = new Set(onStaging.flat().map(unquoted));
  return (heading) => names.has(heading.toLowerCase());
}
