import { quoted } from '../../core/wording.js';
import { ParseError } from '../../values/types.js';
import { FormulaFailure, TEXT_TOO_LONG } from '../errors.js';
import { MAX_TEXT_LENGTH } from '../limits.js';
import { failureFor, textOf, type Value } from '../values.js';
import { eager, variadic } from './declaration.js';
import { condition, nonBlank, optional, text, whole } from './parameters.js';

const SURROGATE = /[\ud800-\udfff]/;

const lengthOf = (text: string) => (SURROGATE.test(text) ? [...text].length : text.length);

/** `slice`, in code points. */
function slice(text: string, start: number, end?: number): string {
  return SURROGATE.test(text) ? [...text].slice(start, end).join('') : text.slice(start, end);
}

/** Joins texts, without first building one that is past the limit. */
function joined(parts: string[], separator: string): string | FormulaFailure {
  const length = parts.reduce((sum, part) => sum + part.length + separator.length, -separator.length);
  return length > MAX_TEXT_LENGTH ? TEXT_TOO_LONG : parts.join(separator);
}

function padding(text: string, length: number, pad: string): string {
  const missing = Math.max(length - lengthOf(text), 0);
  return pad && slice(pad.repeat(Math.ceil(missing / lengthOf(pad))), 0, missing);
}

/** Lower case, with every character kept in its position. */
function foldCase(text: string): string {
  return text.replaceAll('İ', 'i').toLowerCase().replaceAll('ς', 'σ');
}

function finder(fold: (text: string) => string) {
  return ([part, within, start]: [string, Value, number]) => {
    const rest = slice(textOf(within), start - 1);
    const index = fold(rest).indexOf(fold(part));
    if (index >= 0) return start + lengthOf(rest.slice(0, index));
    return failureFor(
      within,
      new ParseError(`does not contain ${quoted(part)}. Test for it with CONTAINS, or use IFERROR`),
    );
  };
}

function splitAtDelimiter(side: (text: string, index: number, delimiter: string) => string) {
  return ([within, delimiter]: [Value, string]) => {
    const index = textOf(within).indexOf(delimiter);
    if (index >= 0) return side(textOf(within), index, delimiter);
    return failureFor(
      within,
      new ParseError(`does not contain ${quoted(delimiter)}. Use SPLITPART if it may be missing`),
    );
  };
}

const source = () => nonBlank<Value>('text', (value) => value);
const count = () => whole('count', 0);
const PAD_PARAMETERS = [
  nonBlank('text', textOf),
  whole('length', 0, MAX_TEXT_LENGTH),
  optional(text('pad'), ' '),
] as const;
const FIND_PARAMETERS = [nonBlank('part', textOf), source(), optional(whole('start', 1), 1)] as const;

export const TEXT = [
  eager('UPPER', [text()], {
    description: 'In upper case.',
    examples: { 'UPPER("Ada")': 'ADA' },
    run: ([text]) => text.toUpperCase(),
  }),
  eager('LOWER', [text()], {
    description: 'In lower case.',
    examples: { 'LOWER("Ada")': 'ada' },
    run: ([text]) => text.toLowerCase(),
  }),
  eager('PROPER', [text()], {
    description: 'With a capital at the start of every run of letters, and the rest in lower case.',
    examples: { 'PROPER("ÉMILE o\'neil")': "Émile O'Neil" },
    run: ([text]) => text.toLowerCase().replace(/(?<![\p{L}\p{M}])\p{L}/gu, (letter) => letter.toUpperCase()),
  }),
  eager('TRIM', [text()], {
    description: 'Without white space at the ends, and with each run of spaces inside made one.',
    examples: { 'TRIM("  Ada   Byron ")': 'Ada Byron' },
    run: ([text]) => text.trim().replace(/[ \u00a0]+/g, ' '),
  }),
  eager('CLEAN', [text()], {
    description: 'Without control characters, such as tabs and line ends.',
    examples: { 'CLEAN("a" & CHAR(9) & "b")': 'ab' },
    run: ([text]) => text.replace(/\p{Cc}/gu, ''),
  }),
  eager('UNACCENT', [text()], {
    description: 'Without the accents on Latin letters. Letters of their own, such as ø and ß, stay.',
    examples: { 'UNACCENT("Crème brûlée")': 'Creme brulee' },
    run: ([text]) =>
      text
        .normalize('NFD')
        .replace(/(\p{Script=Latin})\p{Mn}+/gu, '$1')
        .normalize('NFC'),
  }),
  eager('DIGITS', [text()], {
    description: 'Only the digits 0 to 9, as text.',
    examples: { 'DIGITS("(020) 555-01")': '02055501' },
    run: ([text]) => text.replace(/\D/g, ''),
  }),
  eager('LEN', [text()], {
    description: 'The number of characters; 0 for a blank.',
    examples: { 'LEN("naïve")': '5' },
    run: ([text]) => lengthOf(text),
  }),
  eager('LEFT', [text(), optional(count(), 1)], {
    description: 'The first characters; one by default.',
    examples: { 'LEFT("01234", 2)': '01' },
    run: ([text, count]) => slice(text, 0, count),
  }),
  eager('RIGHT', [text(), optional(count(), 1)], {
    description: 'The last characters; one by default.',
    examples: { 'RIGHT("01234", 2)': '34' },
    run: ([text, count]) => (count === 0 ? '' : slice(text, -count)),
  }),
  eager('MID', [text(), whole('start', 1), count()], {
    description: 'The characters from a position. The first is 1.',
    examples: { 'MID("01234", 2, 3)': '123' },
    run: ([text, start, count]) => slice(text, start - 1, start - 1 + count),
  }),
  eager('REPLACE', [text(), whole('start', 1), count(), text('new')], {
    description: 'With the characters from a position replaced.',
    examples: { 'REPLACE("AB-123", 1, 2, "X")': 'X-123' },
    run: ([text, start, count, part]) => slice(text, 0, start - 1) + part + slice(text, start - 1 + count),
  }),
  eager('SUBSTITUTE', [text(), text('old'), text('new'), optional(whole('occurrence', 1), 0)], {
    description: 'With every occurrence of a text replaced, or just one. Case matters.',
    examples: { 'SUBSTITUTE("a-b-c", "-", "")': 'abc', 'SUBSTITUTE("a-b-c", "-", "+", 2)': 'a-b+c' },
    run: ([text, old, replacement, occurrence]) => {
      const parts = old ? text.split(old) : [text];
      if (occurrence === 0) return joined(parts, replacement);
      if (occurrence >= parts.length) return text;
      return parts.slice(0, occurrence).join(old) + replacement + parts.slice(occurrence).join(old);
    },
  }),
  eager('FIND', [...FIND_PARAMETERS], {
    description: 'The position of a part. Case matters. Fails if it is missing.',
    examples: { 'FIND("b", "aBcb")': '4' },
    run: finder((text) => text),
  }),
  eager('SEARCH', [...FIND_PARAMETERS], {
    description: 'As FIND, ignoring case. There are no wildcards.',
    examples: { 'SEARCH("b", "aBcb")': '2' },
    run: finder(foldCase),
  }),
  eager('CONTAINS', [text(), nonBlank('part', textOf)], {
    description: 'Whether the text has the part, ignoring case.',
    examples: { 'CONTAINS("Acme Ltd", "LTD")': 'true' },
    run: ([text, part]) => foldCase(text).includes(foldCase(part)),
  }),
  eager('STARTSWITH', [text(), nonBlank('part', textOf)], {
    description: 'Whether the text starts with the part, ignoring case.',
    examples: { 'STARTSWITH("Acme Ltd", "ltd")': 'false' },
    run: ([text, part]) => foldCase(text).startsWith(foldCase(part)),
  }),
  eager('ENDSWITH', [text(), nonBlank('part', textOf)], {
    description: 'Whether the text ends with the part, ignoring case.',
    examples: { 'ENDSWITH("Acme Ltd", "ltd")': 'true' },
    run: ([text, part]) => foldCase(text).endsWith(foldCase(part)),
  }),
  eager('EXACT', [text(), text('other')], {
    description: 'Whether two texts are the same, in case too.',
    examples: { 'EXACT("abc", "ABC")': 'false' },
    run: ([text, other]) => text === other,
  }),
  eager('TEXTBEFORE', [source(), nonBlank('delimiter', textOf)], {
    description: 'The text before the first delimiter. Fails if there is none.',
    examples: { 'TEXTBEFORE("ada@example.com", "@")': 'ada' },
    run: splitAtDelimiter((text, index) => text.slice(0, index)),
  }),
  eager('TEXTAFTER', [source(), nonBlank('delimiter', textOf)], {
    description: 'The text after the first delimiter. Fails if there is none.',
    examples: { 'TEXTAFTER("ada@example.com", "@")': 'example.com' },
    run: splitAtDelimiter((text, index, delimiter) => text.slice(index + delimiter.length)),
  }),
  eager('SPLITPART', [text(), nonBlank('delimiter', textOf), whole('position')], {
    description: 'One of the parts between delimiters: 1 is the first and -1 the last. Blank if there are too few.',
    examples: { 'SPLITPART("a/b/c", "/", 2)': 'b', 'SPLITPART("a/b/c", "/", -1)': 'c' },
    run: ([text, delimiter, position]) =>
      position === 0
        ? new FormulaFailure('SPLITPART has no part 0. Count from 1, or back from -1')
        : text.split(delimiter).at(position > 0 ? position - 1 : position),
  }),
  eager('CONCAT', [variadic(text())], {
    description: 'The texts joined, as by `&`.',
    examples: { 'CONCAT("A", "-", 1)': 'A-1' },
    run: ([texts]) => joined(texts, ''),
  }),
  eager('CONCATENATE', [variadic(text())], {
    description: 'The same as CONCAT.',
    examples: { 'CONCATENATE("A", "-", 1)': 'A-1' },
    run: ([texts]) => joined(texts, ''),
  }),
  eager('TEXTJOIN', [text('delimiter'), condition('skip_blanks'), variadic(text())], {
    description: 'The texts with a delimiter between them.',
    examples: { 'TEXTJOIN(", ", TRUE, "Troy", "", "NY")': 'Troy, NY' },
    run: ([delimiter, skip, texts]) => joined(skip ? texts.filter(Boolean) : texts, delimiter),
  }),
  eager('REPT', [text(), count()], {
    description: 'The text repeated.',
    examples: { 'REPT("ab", 3)': 'ababab' },
    run: ([text, count]) => (text.length * count > MAX_TEXT_LENGTH ? TEXT_TOO_LONG : text.repeat(count)),
  }),
  eager('PADLEFT', [...PAD_PARAMETERS], {
    description: 'Filled on the left to a length, by default with spaces. A blank or a longer text stays as it is.',
    examples: { 'PADLEFT(42, 5, "0")': '00042' },
    run: ([text, length, pad]) => padding(text, length, pad) + text,
  }),
  eager('PADRIGHT', [...PAD_PARAMETERS], {
    description: 'As PADLEFT, on the right.',
    examples: { 'PADRIGHT("ab", 4, ".")': 'ab..' },
    run: ([text, length, pad]) => text + padding(text, length, pad),
  }),
];
