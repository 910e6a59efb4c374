// XSLT 1.0 groups by asking of each row `generate-id() = generate-id(key(…)[1])`. Saxon makes an id by counting the
// node's earlier siblings, so that takes time by the square of the rows. The operator `is` asks the same at once.

const CALL = /generate-id\s*\(/g;
const EQUALS_CALL = /^\s*=\s*generate-id\s*\(/;
// Only where the comparison is a whole operand: beside any other operator, the calls might not belong to the `=`.
const BEFORE = /(?:^|[[(]|[\s)\]](?:and|or)\s)\s*$/;
const AFTER = /^\s*(?:$|[\])]|(?:and|or)[\s(])/;

/** Turns each comparison of the context node's id with another's into one of the nodes. All else stays as written. */
export function comparingNodes(xpath: string): string {
  if (xpath.includes('(:')) return xpath;
  const code = xpath.replace(/"[^"]*"|'[^']*'/g, (literal) => '"'.repeat(literal.length));
  let result = '';
  let done = 0;
  for (const { index, 0: call } of code.matchAll(CALL)) {
    if (index < done || !BEFORE.test(code.slice(0, index))) continue;
    const leftEnd = closing(code, index + call.length);
    const between = EQUALS_CALL.exec(code.slice(leftEnd + 1))?.[0];
    if (between === undefined) continue;
    const rightStart = leftEnd + 1 + between.length;
    const rightEnd = closing(code, rightStart);
    const sides = [xpath.slice(index + call.length, leftEnd), xpath.slice(rightStart, rightEnd)];
    const others = sides.map((side) => side.trim()).filter((side) => side !== '' && side !== '.');
    if (others.length !== 1 || rightEnd === code.length || !AFTER.test(code.slice(rightEnd + 1))) continue;
    result += `${xpath.slice(done, index)}boolean(. is (${others[0]})[1])`;
    done = rightEnd + 1;
  }
  return result + xpath.slice(done);
}

/** Where the bracket that is open at `from` closes; the end of the text if it never does. */
function closing(code: string, from: number): number {
  let depth = 1;
  for (let at = from; at < code.length; at++) {
    if (code[at] === '(') depth++;
    else if (code[at] === ')' && --depth === 0) return at;
  }
  return code.length;
}
