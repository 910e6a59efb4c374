/** Text with `{Column}` in it, split so that literal text is at the even positions and names are at the odd ones. */
export type SplitText = string[];

/** Braces around quotes, as in JSON, are text. So is a doubled opening brace, which stands for one. */
export function splitPlaceholders(text: string): SplitText {
  const parts = [''];
  for (const [token, name] of text.matchAll(/\{\{|\{([^{}"]+)\}|[^{]+|\{/g)) {
    if (name === undefined) parts[parts.length - 1] += token === '{{' ? '{' : token;
    else parts.push(name, '');
  }
  return parts;
}

export const placeholderNames = (parts: SplitText): string[] => parts.filter((_, i) => i % 2 === 1);
