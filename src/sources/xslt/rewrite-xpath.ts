// SaxonJS 2.7 gets some XPath 1.0 wrong, and says nothing. Such expressions are put in other words that mean the same.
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

/** An expression that needs no mending is given back as it is. After XSLT 1.0, only arithmetic needs it. */
export function rewriteXPath(xpath: string, isFirstVersion = true): string {
  const parts = parseXPath(xpath);
  if (!parts) return xpath;
  const before = printXPath(parts);
  const after = printXPath(rewriteParts(parts, isFirstVersion));
  return after === before ? xpath : after;
}

/** An attribute's value with expressions in braces. */
export function rewriteValueTemplate(value: string, isFirstVersion: boolean): string {
  return value.replace(/\{\{|\{((?:"[^"]*"|'[^']*'|[^{}"'])*)\}/g, (whole, xpath?: string) =>
    xpath === undefined ? whole : `{${rewriteXPath(xpath, isFirstVersion)}}`,
  );
}

function rewriteParts(parts: Part[], isFirstVersion: boolean): Part[] {
  const deep = parts.map((part, i) => {
    if (!part.inner) return part;
    // Saxon takes a predicate for a position only if it can tell its type, which the rewriting would hide.
    if (!isFirstVersion && part.text === '[' && !isTest(part.inner)) return part;
    const called = part.text === '(' && parts[i - 2]?.text !== '=>' ? parts[i - 1]?.text : undefined;
    const numbers = isFirstVersion ? NUMBER_ARGUMENTS.get(called?.replace(/^fn:/, '') ?? '') : undefined;
    const asNumber = (argument: Part[], at: number) =>
      numbers?.includes(at) ? `number(${printXPath(argument)})` : undefined;
    return {
      ...part,
      inner: mapSegments(rewriteParts(part.inner, isFirstVersion), ({ text }) => text === ',', asNumber),
    };
  });
  const decimal = withDecimalArithmetic(deep, isFirstVersion);
  if (!isFirstVersion) return decimal;
  return mapSegments(
    decimal,
    ({ separates }) => separates,
    (operand) => inequality(operand) ?? identity(operand),
  );
}

/** What is no number differs from every number, but Saxon has `Qty != 0` false where Qty is blank. */
function inequality(parts: Part[]): string | undefined {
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
 * Rows are grouped by asking of each `generate-id() = generate-id(key(…)[1])`. Saxon makes an id by counting the node's
 * earlier siblings, which takes time by the square of the rows. The operator `is` asks the same at once.
 */
function identity(parts: Part[]): string | undefined {
  if (parts.map(({ text }) => text).join(' ') !== 'generate-id ( = generate-id (') return undefined;
  const others = [parts[1], parts[4]]
    .map((call) => printXPath(call?.inner ?? []))
    .filter((side) => !/^\s*\.?$/.test(side));
  return others.length === 1 ? `boolean(. is (${others[0]})[1])` : undefined;
}
