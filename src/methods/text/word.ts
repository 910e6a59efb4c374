import Docxtemplater from 'docxtemplater';
import PizZip from 'pizzip';
import { messageOf } from '../../core/errors.js';
import { RowError } from '../../mapping/rows/input-reader.js';
import type { RowView } from '../row-view.js';
import { reportUnfilledPlaceholders } from './unfilled.js';

type Scope = Map<string, string>;

/** docxtemplater puts all of a document's errors inside one. */
function describeErrors(error: unknown): string {
  const { errors = [] } =
    (error as { properties?: { errors?: { properties: { explanation: string } }[] } }).properties ?? {};
  return errors.map(({ properties }) => properties.explanation).join('; ') || messageOf(error);
}

/** A .docx with `{Column}` or `{{ Column }}` in it. `{#Column}…{/Column}` is kept only where the column has a value. */
export class WordTemplate {
  readonly #tags = new Set<string>();
  readonly #delimiters: { start: string; end: string };
  readonly #literals: string[];

  /** Throws if it is malformed. */
  constructor(
    readonly bytes: Buffer,
    readonly name: string,
  ) {
    const texts = new PizZip(bytes).file(/^word\/(?:document|header|footer|footnotes)\d*\.xml$/).map((part) =>
      part
        .asText()
        .replace(/<[^>]*>/g, '')
        .replaceAll('&amp;', '&'),
    );
    const isDoubled = texts.some((text) => text.includes('{{'));
    this.#literals = isDoubled ? texts.flatMap((text) => text.split(/\{\{.*?\}\}/s)) : [];
    this.#delimiters = isDoubled ? { start: '{{', end: '}}' } : { start: '{', end: '}' };
    try {
      this.#compile();
    } catch (error) {
      throw new Error(describeErrors(error));
    }
  }

  /** The document is made only when it is asked for, since that takes far longer than checking the row. */
  bind(view: RowView): (row: number) => (() => Buffer) | RowError {
    reportUnfilledPlaceholders(this.#literals, this.name, view);
    const columns = [...this.#tags].map((tag) => [tag, view.column(tag, `${this.name} uses`)] as const);
    return (row) => {
      const scope: Scope = new Map();
      for (const [tag, { heading, text }] of columns) {
        const value = text(row).replace(/\r\n?/g, '\n');
        if (/[^\P{Cc}\t\n\x7f-\x9f]|[\ufffe\uffff]/u.test(value))
          return new RowError(
            'The value has a control character, which a document cannot hold. Remove it',
            heading,
            value,
          );
        scope.set(tag, value);
      }
      return () => this.#compile(scope).render({}).toBuffer();
    };
  }

  #compile(scope?: Scope): Docxtemplater {
    return new Docxtemplater(new PizZip(this.bytes), {
      delimiters: this.#delimiters,
      paragraphLoop: true,
      linebreaks: true,
      errorLogging: false,
      parser: (written: string, meta?: { tag?: { module?: string } }) => {
        if (meta?.tag?.module === 'rawxml') throw new Error('a value cannot be put in as XML');
        const tag = written.trim();
        this.#tags.add(tag);
        return { get: () => scope?.get(tag) };
      },
    });
  }
}
