import { CONVERSION } from './conversion.js';
import { DATES } from './dates.js';
import type { Declaration, Entry } from './declaration.js';
import { LOGIC } from './logic.js';
import { NUMBERS } from './numbers.js';
import { PATTERNS } from './patterns.js';
import { TEXT } from './text.js';

const CATEGORIES: [Declaration['category'], Entry[]][] = [
  ['Logic', LOGIC],
  ['Text', TEXT],
  ['Patterns', PATTERNS],
  ['Numbers', NUMBERS],
  ['Dates', DATES],
  ['Conversion', CONVERSION],
];

export const FUNCTIONS: ReadonlyMap<string, Declaration> = new Map(
  CATEGORIES.flatMap(([category, entries]) => entries.map((entry) => [entry.name, { ...entry, category }] as const)),
);
