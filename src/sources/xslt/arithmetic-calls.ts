// Rewrites XPath's arithmetic as calls of `DecimalArithmetic`.
import { mapSegments, type Part, printXPath, XS } from './xpath.js';

/** Saxon looks for the functions of this namespace in the global object that it is given. */
const HOST = 'Q{http://saxonica.com/ns/globalJS}';
/** The operators that bind less tightly than a sum. */
const LOWER_PRECEDENCE = new Set('= != < <= > >= eq ne lt le gt ge is to || :'.split(' '));
const PRECEDENCE_LEVELS = [
  ['+', '-'],
  ['*', 'div', 'mod'],
];
/** After these words comes a type, in which `*` and `+` are not operators. */
const TYPE_WORDS = new Set(['instance', 'treat', 'as']);
/** Positions and lengths are integers, so arithmetic on them is already exact. */
const INTEGER = /^(?:\d+|(?:position|last|count|string-length) \()$/;

const isInteger = (parts: Part[]) => INTEGER.test(parts.map(({ text }) => text).join(' '));
const isDouble = (item: string) => `${item} instance of ${XS}double or ${item} instance of ${XS}untypedAtomic`;
const isNumber = (item: string) => `${item} instance of ${XS}numeric or ${item} instance of ${XS}untypedAtomic`;

function callOf(operator: string, left: string, right: string, isVersion1: boolean): string {
  const call = (a: string, b: string) => `number(${HOST}ladingCalculate('${operator}', ${a}, ${b}))`;
  if (isVersion1) return call(`number((${left})[1])`, `number((${right})[1])`);
  // Later versions also add dates, and compute their own decimals exactly.
  const [a, b] = ['$lading.a', '$lading.b'];
  return (
    `(let ${a} := data((${left})), ${b} := data((${right})) return ` +
    `if ((${isDouble(a)} or ${isDouble(b)}) and (${isNumber(a)}) and (${isNumber(b)})) ` +
    `then ${call(`${XS}double(${a})`, `${XS}double(${b})`)} else ${a} ${operator} ${b})`
  );
}

function rewritten(parts: Part[], isVersion1: boolean): string | undefined {
  for (const operators of PRECEDENCE_LEVELS) {
    const at = parts.findLastIndex(({ text, followsOperand }) => followsOperand && operators.includes(text));
    const [left, operator, right] = [parts.slice(0, at), parts[at]?.text, parts.slice(at + 1)];
    if (at < 1 || operator === undefined) continue;
    if (right.length === 0 || (operator !== 'div' && isInteger(left) && isInteger(right))) return undefined;
    const operand = (side: Part[]) => rewritten(side, isVersion1) ?? printXPath(side);
    return callOf(operator, operand(left), operand(right), isVersion1);
  }
  return undefined;
}

function aggregateOf(name: string, argument: string): string {
  const items = '$lading.items';
  const sum = `number(${HOST}ladingSum(array { ${items} ! ${XS}double(.) }))`;
  const result = name === 'sum' ? sum : `number(${HOST}ladingCalculate('div', ${sum}, number(count(${items}))))`;
  return `(let ${items} := data((${argument})) return if (exists(${items}[${isDouble('.')}])) then ${result} else ${name}(${items}))`;
}

/** Turns `sum(…)` and `avg(…)` into one part each. The second argument of `sum` is its result for no items. */
function withAggregates(parts: Part[]): Part[] {
  const isCall = (i: number) =>
    /^(?:fn:)?(?:sum|avg)$/.test(parts[i]?.text ?? '') && parts[i + 1]?.text === '(' && parts[i - 1]?.text !== '=>';
  return parts.flatMap((part, i) => {
    if (isCall(i - 1)) return [];
    if (!isCall(i)) return part;
    const inner = parts[i + 1]?.inner ?? [];
    const name = part.text.replace('fn:', '');
    // A comma after `for` or `let` may separate variables and not arguments, so such an argument is not split.
    const comma = inner.some(({ text }) => text === 'return') ? -1 : inner.findIndex(({ text }) => text === ',');
    if (comma < 0) return { ...part, text: aggregateOf(name, printXPath(inner)) };
    const [items, zero] = [printXPath(inner.slice(0, comma)), printXPath(inner.slice(comma + 1))];
    return { ...part, text: `(if (exists(${items})) then ${aggregateOf(name, items)} else (${zero}))` };
  });
}

/** Rewrites one level of brackets. Those inside it have been rewritten already. */
export function withDecimalArithmetic(parts: Part[], isVersion1: boolean): Part[] {
  return mapSegments(
    withAggregates(parts),
    ({ text, separates, followsOperand }) => separates || (followsOperand && LOWER_PRECEDENCE.has(text)),
    (segment) =>
      segment.some(({ text, followsOperand }) => followsOperand && TYPE_WORDS.has(text))
        ? undefined
        : rewritten(segment, isVersion1),
  );
}
