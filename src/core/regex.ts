// Users' regular expressions run on partners' data, so they use an engine that takes linear time.
import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';
import { messageOf } from './errors.js';

export type Regex = RE2JS;

/** Compiles JavaScript's syntax, or says what is wrong with it, in words that follow the pattern's name. */
export function compileRegex(source: string, flags = 'u'): Regex | { mistake: string } {
  // The engine loads on first use, since most imports have no pattern.
  const engine = (createRequire(import.meta.url)('re2js') as typeof import('re2js')).RE2JS;
  try {
    const translated = engine.translateRegExp(new RegExp(source, flags));
    return engine.compile(translated, /\(\?<[=!]/.test(source) ? engine.LOOKBEHINDS : 0);
  } catch (error) {
    const cause = messageOf(error).split(': ');
    if (error instanceof SyntaxError)
      return { mistake: `is not a regular expression (${cause.at(-1)?.toLowerCase()})` };
    return {
      mistake: `cannot run in linear time (${cause.slice(-2).join(': ')}). Write it with no lookahead, backreference or count above 1,000`,
    };
  }
}
