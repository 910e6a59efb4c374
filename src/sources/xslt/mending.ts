// SaxonJS 2.7 gets some XPath 1.0 wrong, and says nothing. Such expressions are put in other words that mean the same.
import { mapStretches, type Part, partsOf, written } from './xpath.js';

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
export const XS = 'Q{http://www.w3.org/2001/XMLSchema}';

/** An expression or a pattern of XSLT 1.0. One that needs no mending is given back as it is. */
export function mended(xpath: string): string {
  const parts = partsOf(xpath);
  if (!parts) return xpath;
  const before = written(parts);
  const after = written(mendedParts(parts));
  return after === before ? xpath : after;
}

/** An attribute's value with expressions in braces. */
export function mendedTemplate(value: string): string {
  return value.replace(/\{\{|\{((?:"[^"]*"|'[^']*'|[^{}"'])*)\}/g, (whole, xpath?: string) =>
    xpath === undefined ? whole : `{${mended(xpath)}}`,
  );
}

function mendedParts(parts: Part[]): Part[] {
  const deep = parts.map((part, i) => {
    if (!part.inner) return part;
    const called = part.text === '(' && parts[i - 2]?.text !== '=>' ? parts[i - 1]?.text : undefined;
    const numbers = NUMBER_ARGUMENTS.get(called?.replace(/^fn:/, '') ?? '');
    const asNumber = (argument: Part[], at: number) =>
      numbers?.includes(at) ? `number(${written(argument)})` : undefined;
    return { ...part, inner: mapStretches(mendedParts(part.inner), ({ text }) => text === ',', asNumber) };
  });
  return mapStretches(
    deep,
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
    `boolean(let ${a} := (${written(parts.slice(0, at))}), ${b} := (${written(parts.slice(at + 1))}) return ` +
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
    .map((call) => written(call?.inner ?? []))
    .filter((side) => !/^\s*\.?$/.test(side));
  return others.length === 1 ? `boolean(. is (${others[0]})[1])` : undefined;
}
