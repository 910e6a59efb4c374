// Saxon evaluates a match pattern by the rules of XPath 3 even in a 1.0 stylesheet, and treats an error as "no
// match". So `Row[not(Qty > 0)]` would miss a blank Qty. Each predicate is moved to a function, where the 1.0 rules
// apply. That also fixes its wrong positions, in any version, in `Row[not(position() = 1)]` and `Row[last() - 1]`.
import { rewriteXPath } from './rewrite-xpath.js';
import { isTest, type Part, parseXPath, printXPath, XS } from './xpath.js';

/** A function's parameters are `$lading.node` and one for each of `context`, such as `$lading.position`. */
export interface Predicate {
  name: string;
  context: string[];
  xpath: string;
}

const PLAIN = /^\s*[\p{L}\p{N}_@:./-]+\s*$/u;

/** `id` is unique in the stylesheet, and names the functions. */
export function splitPattern(
  pattern: string,
  id: number,
  isVersion1: boolean,
): { pattern: string; predicates: Predicate[] } {
  const predicates: Predicate[] = [];
  const parts = parseXPath(pattern)?.map((part) => {
    if (part.text !== '[' || !part.inner || PLAIN.test(printXPath(part.inner))) return part;
    const used = new Set<string>();
    const moved = printXPath(withParameters(part.inner, ['current', 'position', 'last'], used));
    const positional = used.has('position') || used.has('last');
    if (!isVersion1 && !positional) return part;
    const xpath = isVersion1 ? rewriteXPath(moved) : moved;
    const name = `Q{urn:lading}predicate-${id}-${predicates.length}`;
    // Saxon counts positions only for a predicate that compares one directly. Counting is slow, so a plain test
    // avoids it.
    const needsPosition = positional || !isTest(part.inner);
    if (needsPosition) used.add('position');
    predicates.push({ name, context: [...used], xpath: needsPosition ? matchingPosition(xpath) : `boolean(${xpath})` });
    const call = `${name}(${['.', ...[...used].map((each) => `${each}()`)].join(', ')})`;
    return { ...part, inner: [{ space: '', text: needsPosition ? `position() = ${call}` : `boolean(${call})` }] };
  });
  return { pattern: parts && predicates.length > 0 ? printXPath(parts) : pattern, predicates };
}

/** A number is itself the position that matches. */
function matchingPosition(xpath: string): string {
  return (
    `let $lading.value := (${xpath}) return if ($lading.value instance of ${XS}numeric) then $lading.value ` +
    'else if ($lading.value) then $lading.position else 0'
  );
}

/**
 * A function has no context item, so the context calls become parameters. In a nested predicate, only current() still
 * refers to the outer context.
 */
function withParameters(parts: Part[], calls: string[], used: Set<string>): Part[] {
  const isCall = (i: number) => calls.includes(parts[i]?.text ?? '') && parts[i + 1]?.text === '(';
  return parts.flatMap((part, i) => {
    if (isCall(i - 1)) return [];
    if (isCall(i)) {
      used.add(part.text);
      return { ...part, text: `$lading.${part.text} ` };
    }
    return part.inner
      ? { ...part, inner: withParameters(part.inner, part.text === '[' ? ['current'] : calls, used) }
      : part;
  });
}
