// Writes YAML values on one line, so that one `#` comments out a whole setting.

const PLAIN = /^[\p{L}_](?:[\p{L}\p{N}_ ./()-]*[\p{L}\p{N}_.)])?$/u;
const KEYWORD = /^(?:null|true|false|yes|no|on|off|y|n)$/i;
const INVISIBLE = /[\p{Cc}\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]/gu;

/** Escapes line breaks and invisible characters. */
export function oneLine(text: string): string {
  return text.replace(INVISIBLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function yamlOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(yamlOf).join(', ')}]`;
  if (typeof value === 'string' && PLAIN.test(value) && !KEYWORD.test(value)) return value;
  return oneLine(JSON.stringify(value));
}
