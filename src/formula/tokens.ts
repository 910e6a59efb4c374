import { quoted } from '../core/wording.js';
import { FormulaError } from './errors.js';

export interface Token {
  kind: 'column' | 'text' | 'number' | 'name' | 'symbol' | 'end';
  /** As written, with its quotes or braces. */
  text: string;
  offset: number;
}

const KINDS = ['column', 'text', 'number', 'name', 'symbol'] as const;
const TOKEN =
  /(\{[^}]*\})|("(?:[^"]|"")*"(?!"))|((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|([\p{L}_][\p{L}\d_.]*)|(<>|<=|>=|[-+*/&=<>(),])|\s+/uy;
const ADVICE: [characters: string, advice: string][] = [
  ["'‘’“”", 'Put text in straight double quotes.'],
  [';', 'Separate arguments with commas.'],
  ['!', 'Write <> for "is not", or use NOT.'],
  ['|', 'Join text with &, and conditions with OR.'],
  ['^', 'Use POWER.'],
  ['%', 'Divide by 100, or use MOD for a remainder.'],
  ['[]', 'Put the name of a column in braces.'],
];

function tokenError(text: string, offset: number): FormulaError {
  const character = String.fromCodePoint(text.codePointAt(offset) ?? 0);
  if (character === '{') return new FormulaError('A column name is not closed', text, offset, 'End it with }.');
  if (character === '"') {
    return new FormulaError('A text is not closed', text, offset, 'End it with ", and write a quote inside it as "".');
  }
  const advice = ADVICE.find(([characters]) => characters.includes(character))?.[1];
  return new FormulaError(`${quoted(character)} has no meaning in a formula`, text, offset, advice);
}

export function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  for (let offset = 0; offset < text.length; offset = TOKEN.lastIndex) {
    TOKEN.lastIndex = offset;
    const match = TOKEN.exec(text);
    if (!match) throw tokenError(text, offset);
    const kind = KINDS.find((_, i) => match[i + 1] !== undefined);
    if (kind) tokens.push({ kind, text: match[0], offset });
  }
  return [...tokens, { kind: 'end', text: '', offset: text.length }];
}
