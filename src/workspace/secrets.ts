/** Hides the password in any URL that a text repeats, and any parameter that is a secret. */
export function redact(text: string): string {
  return text
    .replace(/(:\/\/[^\s:/@]*):\S*@/g, '$1:***@')
    .replace(/\b((?:password|pwd|token|secret) ?= ?)(?:'[^']*'|[^\s&;]*)/gi, '$1***');
}
