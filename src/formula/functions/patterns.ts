import { Misfit } from '../../values/types.js';
import { FormulaFailure, TEXT_TOO_LONG } from '../errors.js';
import { MAX_TEXT_LENGTH } from '../limits.js';
import { eager } from './declaration.js';
import { literal, text } from './parameters.js';

// A pattern can be made to run for hours, so it comes from the template and never from the file.
const pattern = (flags = 'u') =>
  literal('pattern', (source) => {
    try {
      return new RegExp(source, flags);
    } catch (error) {
      return new Misfit(`is not a regular expression (${(error as Error).message.split(': ').at(-1)?.toLowerCase()})`);
    }
  });

const TOO_DEEP = new FormulaFailure(
  'The text is too long for the pattern. Simplify the pattern, or cut the text with LEFT',
);

/** The engine throws when a match outgrows its stack. */
function guarded<A, R>(run: (args: A) => R): (args: A) => R | FormulaFailure {
  return (args) => {
    try {
      return run(args);
    } catch (error) {
      if (error instanceof RangeError) return TOO_DEEP;
      throw error;
    }
  };
}

function replace([text, pattern, replacement]: [string, RegExp, string]): string | FormulaFailure {
  const pieces = replacement.split(/\$([\d$])/);
  let [result, end] = ['', 0];
  for (const match of text.matchAll(pattern)) {
    result += text.slice(end, match.index);
    for (const [i, piece] of pieces.entries()) {
      if (i % 2 === 0 || piece === '$') result += piece;
      else if (Number(piece) < match.length) result += match[Number(piece)] ?? '';
      else return new FormulaFailure(`The pattern of REGEXREPLACE has no group ${piece}. Write $$ for a dollar sign`);
      if (result.length > MAX_TEXT_LENGTH) return TEXT_TOO_LONG;
    }
    end = match.index + match[0].length;
  }
  return result + text.slice(end);
}

export const PATTERNS = [
  eager('REGEXMATCH', [text(), pattern()], {
    description: 'Whether a JavaScript regular expression matches anywhere in the text. Case matters.',
    examples: { 'REGEXMATCH("AB-123", "^[A-Z]+-\\d+$")': 'true' },
    run: guarded(([text, pattern]: [string, RegExp]) => pattern.test(text)),
  }),
  eager('REGEXEXTRACT', [text(), pattern()], {
    description: 'The first match, or its first group if it has one. Blank if nothing matches.',
    examples: { 'REGEXEXTRACT("Order 0042/B", "(\\d+)/")': '0042' },
    run: guarded(([text, pattern]: [string, RegExp]) => {
      const match = pattern.exec(text);
      return match?.[match.length > 1 ? 1 : 0];
    }),
  }),
  eager('REGEXREPLACE', [text(), pattern('gu'), text('new')], {
    description: 'With every match replaced. `$1` to `$9` stand for groups, `$0` for the match and `$$` for `$`.',
    examples: { 'REGEXREPLACE("Byron, Ada", "(.+), (.+)", "$2 $1")': 'Ada Byron' },
    run: guarded(replace),
  }),
];
