// A value is escaped once, where it is written, whichever filters and captures it has been through.
import { CaptureTag, type Context, Drop, type FilterImplOptions, type Liquid, toValue, toValueSync } from 'liquidjs';

export type Handler = Extract<FilterImplOptions, (...args: never[]) => unknown>;
type Escape = (text: string) => string;

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&#34;', "'": '&#39;' };

export const ESCAPES = {
  html: (text) => text.replace(/[&<>"']/g, (sign) => ENTITIES[sign] ?? sign),
  json: (text) => JSON.stringify(text).slice(1, -1),
} satisfies Record<string, Escape>;

/** Filters that are safe on HTML: they neither cut a tag nor undo an escape. */
const KEEP_HTML = /^(?:append|prepend|join|default|[lr]?strip|strip_(?:newlines|html)|upcase|downcase|capitalize)$/;

/** What a capture, or a filter that makes markup, gives. */
export class Rendered extends Drop {
  constructor(
    /** With nothing escaped. Filters and comparisons work on this. */
    readonly text: string,
    /** What `| raw` gives, in which all that was escaped stays so. */
    readonly raw: string,
    /** The HTML or JSON, if it is certain that no value has added to its structure. */
    readonly code?: string,
  ) {
    super();
  }

  get size(): number {
    return [...this.text].length;
  }

  override valueOf(): string {
    return this.text;
  }
}

export const textOf = (value: unknown): string =>
  Array.isArray(value) ? value.map(textOf).join('') : String(toValue(value) ?? '');

function htmlOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(htmlOf).join('');
  if (!(value instanceof Rendered)) return ESCAPES.html(textOf(value));
  if (value.code !== undefined) return value.code;
  throw new Error('a filter could break the markup of a capture or of newline_to_br. Put it on the value, before them');
}

/** The value of a `{{ }}`, on its way to the output. */
export class OutputValue {
  constructor(
    readonly value: unknown,
    readonly markup: keyof typeof ESCAPES,
  ) {}

  toString(): string {
    return this.markup === 'html' ? htmlOf(this.value) : ESCAPES.json(textOf(this.value));
  }
}

const renderedIn = (value: unknown): Rendered[] =>
  Array.isArray(value) ? value.flatMap(renderedIn) : value instanceof Rendered ? [value] : [];
const deeply = (value: unknown, change: (each: unknown) => unknown): unknown =>
  Array.isArray(value) ? value.map((each) => deeply(each, change)) : change(value);

const asText = (each: unknown) => (each instanceof Rendered ? each.text : each);
const asRaw = (each: unknown) => (each instanceof Rendered ? each.raw : each);
const asHtml = (each: unknown) => (typeof each === 'string' || each instanceof Rendered ? htmlOf(each) : each);

/** `run` applies the filter to one form of its operands. */
function filtered(
  name: string,
  markup: keyof typeof ESCAPES,
  inputs: Rendered[],
  run: (form: (each: unknown) => unknown) => unknown,
): unknown {
  const result = run(asText);
  const text = textOf(result);
  const rendered = (code?: string) => new Rendered(text, textOf(run(asRaw)), code);
  if (markup === 'json' && /^(?:json|jsonify)$/.test(name)) return new Rendered(text, text, text);
  const isHtml = markup === 'html';
  const isWhole = inputs.every(({ code }) => code !== undefined);
  if (isHtml && (name === 'newline_to_br' || (inputs.length > 0 && KEEP_HTML.test(name) && typeof result === 'string')))
    return rendered(isWhole ? textOf(run(asHtml)) : undefined);
  if (inputs.length === 0) return result;
  const hasNoMarkup = isHtml && inputs.every((each) => each.code === ESCAPES.html(each.text));
  const codeOf = (each: string) => (hasNoMarkup ? ESCAPES.html(each) : undefined);
  if (typeof result === 'string') return rendered(codeOf(result));
  return deeply(result, (each) => {
    if (typeof each !== 'string') return each;
    const escaped = ESCAPES[markup](each);
    return escaped === each ? each : new Rendered(each, escaped, codeOf(each));
  });
}

/** Call it after every other change to the filters, since it wraps them all. */
export function escapeOnce(liquid: Liquid, markup: keyof typeof ESCAPES): void {
  for (const [name, filter] of Object.entries(liquid.filters)) {
    if (typeof filter !== 'function') continue;
    liquid.registerFilter(name, function (...operands) {
      const run = (form: (each: unknown) => unknown): unknown =>
        toValueSync(filter.apply(this, deeply(operands, form) as typeof operands));
      if (markup === 'html' && /^(?:escape|escape_once|xml_escape)$/.test(name))
        return new Rendered(textOf(operands[0]), textOf(run(asRaw)), textOf(run(asText)));
      return filtered(name, markup, renderedIn(operands), run);
    });
  }
  liquid.registerFilter('raw', { raw: true, handler: (value: unknown) => deeply(value, asRaw) });
  liquid.registerTag(
    'capture',
    class extends CaptureTag {
      override *render(context: Context): Generator<unknown, void, string> {
        const pieces: unknown[] = [];
        yield liquid.renderer.renderTemplates(this.templates, context, {
          buffer: '',
          write: (piece: unknown) => pieces.push(piece),
        });
        const text = textOf(pieces.map((piece) => (piece instanceof OutputValue ? piece.value : piece)));
        const raw = textOf(pieces);
        const isPlain = ESCAPES[markup](text) === text;
        Object.assign(context.bottom(), {
          [this.variable]: isPlain ? text : new Rendered(text, raw, markup === 'html' ? raw : undefined),
        });
      }
    },
  );
}
