// Just enough of XPath's grammar to find an expression's operands and a call's arguments.

/** A token, or a pair of brackets with its content. */
export interface Part {
  /** For a pair of brackets, the opening one. */
  text: string;
  /** The white space and comments before it. */
  space: string;
  /** Whether it ends one operand of `and`, `or` or a list. */
  separates?: boolean;
  /** A sign or a word is a binary operator only if it follows an operand. */
  followsOperand?: boolean;
  inner?: Part[];
}

export const XS = 'Q{http://www.w3.org/2001/XMLSchema}';

const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.·-]*`;
const TOKEN = new RegExp(
  String.raw`((?:\s|\(:.*?:\))*)("[^"]*"|'[^']*'|[\d.]+(?:[eE][+-]?\d+)?|\$?(?:Q\{[^}]*\}|${NAME}:)?${NAME}|${NAME}:\*|\*:${NAME}|[!<>:]=|=>|::|\|\||\S)`,
  'gsu',
);
const CLOSERS: Record<string, string> = { '(': ')', '[': ']', '{': '}' };
const SEPARATORS = new Set(['and', 'or', 'then', 'else', 'in', 'return', 'satisfies']);

/** Returns undefined if the brackets do not pair. */
export function parseXPath(xpath: string): Part[] | undefined {
  const top: Part[] = [];
  const open: Part[] = [];
  let afterOperand = false;
  for (const [, space = '', text = ''] of xpath.matchAll(TOKEN)) {
    if (')]}'.includes(text)) {
      if (CLOSERS[open.pop()?.text ?? ''] !== text) return undefined;
      afterOperand = true;
      continue;
    }
    // An element may be called `or`. As in XPath, a word or a star is an operator only after an operand.
    const word = /^[\p{L}_*]/u.test(text);
    const part: Part = {
      text,
      space,
      followsOperand: afterOperand,
      separates: [',', ':='].includes(text) || (afterOperand && SEPARATORS.has(text)),
    };
    (open.at(-1)?.inner ?? top).push(part);
    afterOperand = word ? !afterOperand || text.endsWith(':*') : /^["'\d.$]/.test(text);
    if (/^[([{]$/.test(text)) open.push(Object.assign(part, { inner: [] }));
  }
  return open.length === 0 ? top : undefined;
}

export function printXPath(parts: Part[]): string {
  return parts
    .map(({ space, text, inner }) => space + text + (inner ? printXPath(inner) + CLOSERS[text] : ''))
    .join('');
}

/** Replaces each run of parts between separators with the text that `change` returns, if it returns one. */
export function mapSegments(
  parts: Part[],
  isSeparator: (part: Part) => boolean | undefined,
  change: (segment: Part[], index: number) => string | undefined,
): Part[] {
  const result: Part[] = [];
  let segment: Part[] = [];
  let index = 0;
  for (const part of [...parts, undefined]) {
    if (part && !isSeparator(part)) {
      segment.push(part);
      continue;
    }
    const text = segment.length > 0 ? change(segment, index) : undefined;
    result.push(...(text === undefined ? segment : [{ text, space: ' ' }]), ...(part ? [part] : []));
    segment = [];
    index++;
  }
  return result;
}

const COMPARISONS = new Set(['=', '!=', '<', '<=', '>', '>=', 'eq', 'ne', 'lt', 'le', 'gt', 'ge']);
const TESTS = /^(?:not|boolean|contains|starts-with|key|normalize-space|string) \($/;

/** Whether a predicate is certainly a boolean, and so not a position. */
export function isTest(parts: Part[]): boolean {
  const shape = parts.map(({ text }) => text).join(' ');
  return (
    TESTS.test(shape) ||
    parts.some(
      ({ text, separates, followsOperand }) =>
        (followsOperand && COMPARISONS.has(text)) || (separates && /^(?:and|or)$/.test(text)),
    )
  );
}
