// What a value may be in JSON depends on whether it is inside quotes, so the emitter follows the quotes as it writes.
import type { Emitter, Liquid } from 'liquidjs';
import { quoted } from '../../core/wording.js';
import { OutputValue, Rendered, textOf } from './escaping.js';

const SCALAR = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null)$/;

function bare(value: unknown): string {
  if (value instanceof Rendered && value.code !== undefined) return value.code;
  const text = textOf(value);
  if (SCALAR.test(text.trim())) return text;
  throw new Error(
    `${quoted(text)} is not a JSON number, true, false or null. Correct it, or put quotes around its placeholder`,
  );
}

class JsonEmitter implements Emitter {
  buffer = '';
  #isQuoted = false;
  #isAfterBackslash = false;

  write(piece: unknown): void {
    const isValue = piece instanceof OutputValue;
    if (isValue && this.#isAfterBackslash) throw new Error('a placeholder follows a lone backslash. Double it');
    const text = isValue && !this.#isQuoted ? bare(piece.value) : textOf(piece);
    for (const sign of text) {
      if (sign === '"' && !this.#isAfterBackslash) this.#isQuoted = !this.#isQuoted;
      this.#isAfterBackslash = sign === '\\' && !this.#isAfterBackslash;
    }
    this.buffer += text;
  }
}

/** A layout renders its body separately, so each rendering needs its own emitter. */
export function guardJson({ renderer }: Liquid): void {
  const render = renderer.renderTemplates.bind(renderer);
  renderer.renderTemplates = (templates, context, emitter = new JsonEmitter()) => render(templates, context, emitter);
}
