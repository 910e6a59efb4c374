// Writes the fields of tab-separated text as UTF-8. Bulk loads, the journal and stored rows share this hot loop.

const BACKSLASH = 92;

/** Replaces the backslashes and the control characters that a format reserves. */
export type Escape = (text: string) => string;

/** Continues `writeField` from the first character that is not plain ASCII. */
function writeRest(bytes: Buffer, start: number, text: string, from: number, escapeText: Escape): number {
  let end = start;
  for (let i = from; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code < 32 || code === BACKSLASH || code >= 0x800) return end + bytes.write(escapeText(text.slice(i)), end);
    if (code < 0x80) bytes[end++] = code;
    else {
      bytes[end++] = 0xc0 | (code >> 6);
      bytes[end++] = 0x80 | (code & 63);
    }
  }
  return end;
}

/**
 * Writes `text` at `start`, and returns the position after it. `bytes` must have room for three bytes per character.
 * Most values are short, and copying those here is several times faster than a call to `Buffer.write`.
 */
export function writeField(bytes: Buffer, start: number, text: string, escapeText: Escape): number {
  const { length } = text;
  let i = 0;
  for (; i < length; i++) {
    const code = text.charCodeAt(i);
    if (code > 127 || code < 32 || code === BACKSLASH) break;
    bytes[start + i] = code;
  }
  return i < length ? writeRest(bytes, start + i, text, i, escapeText) : start + length;
}
