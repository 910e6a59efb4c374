import { compileRegex, type Regex } from '../../core/regex.js';
import { ParseError } from '../../values/types.js';
import { FormulaFailure, TEXT_TOO_LONG } from '../errors.js';
import { MAX_TEXT_LENGTH } from '../limits.js';
import { eager } from './declaration.js';
import { literal, text } from './parameters.js';

const pattern = () =>
  literal('pattern', (source) => {
    const regex = compileRegex(source);
    return 'mistake' in regex ? new ParseError(regex.mistake) : regex;
  });

function replace([text, pattern, replacement]: [string, Regex, string]): string | FormulaFailure {
  const pieces = replacement.split(/\$([\d$])/);
  let [result, end] = ['', 0];
  for (const match of pattern.matchAll(text)) {
    const { index = 0 } = match;
    result += text.slice(end, index);
    for (const [i, piece] of pieces.entries()) {
      if (i % 2 === 0 || piece === '$') result += piece;
      else if (Number(piece) < match.length) result += match[Number(piece)] ?? '';
      else return new FormulaFailure(`The pattern of REGEXREPLACE has no group ${piece}. Write $$ for a dollar sign`);
      if (result.length > MAX_TEXT_LENGTH) return TEXT_TOO_LONG;
    }
    end = index + match[0].length;
  }
  return result + text.slice(end);
}

export const PATTERNS = [
  eager('REGEXMATCH', [text(), pattern()], {
    description: 'Whether a regular expression matches anywhere in the text. Case matters.',
    examples: { 'REGEXMATCH("AB-123", "^[A-Z]+-\\d+$")': 'true' },
    run: ([text, pattern]) => pattern.test(text),
  }),
  eager('REGEXEXTRACT', [text(), pattern()], {
    description: 'The first match, or its first group if it has one. Blank if nothing matches.',
    examples: { 'REGEXEXTRACT("Order 0042/B", "(\\d+)/")': '0042' },
    run: ([text, pattern]) => {
      const match = pattern.exec(text);
      return match?.[match.length > 1 ? 1 : 0];
    },
  }),
  eager('REGEXREPLACE', [text(), pattern(), text('new')], {
    description: 'With every match replaced. `$1` to `$9` stand for groups, `$0` for the match and `$$` for `$`.',
    examples: { 'REGEXREPLACE("Byron, Ada", "(.+), (.+)", "$2 $1")': 'Ada Byron' },
    run: replace,
  }),
];
