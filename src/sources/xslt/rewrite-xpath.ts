// SaxonJS 2.7 silently gets some XPath 1.0 wrong. Such expressions are rewritten to equivalent ones that it gets
// right.
import { withDecimalArithmetic } from './arithmetic-calls.js';
import { isTest, mapSegments, type Part, parseXPath, printXPath, XS } from './xpath.js';

/** The arguments that are numbers. Given a node there, Saxon reads NaN: format-number(Price, '0.00') is "NaN". */
const NUMBER_ARGUMENTS = new Map([
  ['format-number', [0]],
  ['round', [0]],
  ['floor', [0]],
  ['ceiling', [0]],
  ['substring', [1, 2]],
  ['abs', [0]],
  ['round-half-to-even', [0]],
  ['subsequence', [1, 2]],
]);

/** Returns an expression unchanged if it needs no rewrite. After XSLT 1.0, only arithmetic needs one. */
export function rewriteXPath(xpath: string, isVersion1 = true): string {
  const parts = parseXPath(xpath);
  if (!parts) return xpath;
  const before = printXPath(parts);
  const after = printXPath(rewriteParts(parts, isVersion1));
  return after === before ? xpath : after;
}

/** An attribute's value with expressions in braces. */
export function rewriteValueTemplate(value: string, isVersion1: boolean): string {
  return value.replace(/\{\{|\{((?:"[^"]*"|'[^']*'|[^{}"'])*)\}/g, (whole, xpath?: string) =>
    xpath === undefined ? whole : `{${rewriteXPath(xpath, isVersion1)}}`,
  );
}

function rewriteParts(parts: Part[], isVersion1: boolean): Part[] {
  const deep = parts.map((part, i) => {
    if (!part.inner) return part;
    // Saxon treats a predicate as a position only if it can infer its type, which the rewrite would hide.
    if (!isVersion1 && part.text === '[' && !isTest(part.inner)) return part;
    const called = part.text === '(' && parts[i - 2]?.text !== '=>' ? parts[i - 1]?.text : undefined;
    const numbers = isVersion1 ? NUMBER_ARGUMENTS.get(called?.replace(/^fn:/, '') ?? '') : undefined;
    const asNumber = (argument: Part[], at: number) =>
      numbers?.includes(at) ? `number(${printXPath(argument)})` : undefined;
    return {
      ...part,
      inner: mapSegments(rewriteParts(part.inner, isVersion1), ({ text }) => text === ',', asNumber),
    };
  });
  const decimal = withDecimalArithmetic(deep, isVersion1);
  if (!isVersion1) return decimal;
  return mapSegments(
    decimal,
    ({ separates }) => separates,
    (operand) => rewriteNotEqual(operand) ?? rewriteIdComparison(operand),
  );
}

/** NaN differs from every number, but Saxon evaluates `Qty != 0` as false where Qty is blank. */
function rewriteNotEqual(parts: Part[]): string | undefined {
  const at = parts.findIndex(({ text }) => text === '!=');
  if (at < 1 || at === parts.length - 1) return undefined;
  const [a, b] = ['$lading.left', '$lading.right'];
  const either = (type: string) => `(${a} instance of ${XS}${type} or ${b} instance of ${XS}${type})`;
  return (
    `boolean(let ${a} := (${printXPath(parts.slice(0, at))}), ${b} := (${printXPath(parts.slice(at + 1))}) return ` +
    `${a} != ${b} or (${either('numeric')} and not(${either('boolean')}) and exists(${a}) and exists(${b}) and ` +
    `exists((${a}, ${b})[string(number(.)) = 'NaN'])))`
  );
}

/**
 * XSLT 1.0 groups rows with `generate-id() = generate-id(key(…)[1])`. Saxon makes an id by counting a node's earlier
 * siblings, which takes quadratic time overall. The operator `is` gives the same answer in constant time.
 */
function rewriteIdComparison(parts: Part[]): string | undefined {
  if (parts.map(({ text }) => text).join(' ') !== 'generate-id ( = generate-id (') return undefined;
  const others = [parts[1], parts[4]]
    .map((call) => printXPath(call?.inner ?? []))
    .filter((side) => !/^\s*\.?$/.test(side));
  return others.length === 1 ? `boolean(. is (${others[0]})[1])` : undefined;
}
