// XML as events, without namespaces, and within limits. No entity is ever fetched or expanded.
import { SaxesParser } from 'saxes';
import { InvalidFileError } from '../../core/errors.js';
import type { Input } from '../input/input.js';
import { emptyFileError } from '../input/text.js';
import { MAX_ROW_LENGTH } from '../source.js';
import { MAX_DEPTH } from '../tree/item-schema.js';
import { ItemTooLongError, type Parser } from '../tree/source.js';

export type Attributes = [name: string, value: string][];

export interface Listener {
  /** `isNil` is XML Schema's way to write null. */
  open(name: string, attributes: Attributes, isNil: boolean): void;
  text(text: string): void;
  close(): void;
  /** Whether it holds the start of a row, all of which counts towards the limit on a row's length. */
  isInRow?(): boolean;
}

const XSI = 'http://www.w3.org/2001/XMLSchema-instance';
const localOf = (name: string) => name.slice(name.indexOf(':') + 1);

/** The encoding that the document declares. One that it can declare in single bytes is not UTF-16, whatever it says. */
export async function declaredEncoding(input: Input): Promise<string | undefined> {
  const declared = /^\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)/.exec(await input.firstBytes(200))?.[1];
  return declared && !/^utf-?16/i.test(declared) ? declared : undefined;
}

export function xmlParser(file: string, listener: Listener): Parser {
  const saxes = new SaxesParser();
  let [depth, held, hasStarted, isEnding] = [0, 0, false, false];
  let bareLine: number | undefined;
  let endsInTag = false;
  /** The prefixes of attributes that speak to a parser, and hold no data. */
  const ownPrefixes = new Set(['xmlns', 'xsi']);
  const isData = (key: string) =>
    key.includes(':') ? key !== 'xml:space' && !ownPrefixes.has(key.slice(0, key.indexOf(':'))) : key !== 'xmlns';
  saxes.on('error', ({ message }) => {
    // The parser takes all that follows a bare & for an entity's name, so it objects only at the end.
    if (isEnding && depth > 0 && bareLine && endsInTag)
      throw new InvalidFileError(`${file} is not well-formed XML: line ${bareLine} has a bare &. Write it as &amp;`);
    if (isEnding && depth > 0)
      throw new InvalidFileError(`${file} ends in the middle of its XML. It was probably cut short. Ask for it again`);
    const cause = message.replace(/^\d+:\d+: |\.$/g, '');
    const hint = /entity/.test(cause) ? 'Write & as &amp;, and other characters as themselves' : 'Correct it there';
    throw new InvalidFileError(
      `${file} is not well-formed XML: ${cause}, on line ${saxes.line} at character ${saxes.column}. ${hint}`,
    );
  });
  saxes.on('doctype', (doctype) => {
    if (doctype.includes('<!ENTITY'))
      throw new InvalidFileError(`${file} declares entities, which are not read. Write their text in their place`);
    if (/<!ATTLIST[^>]*["']/.test(doctype))
      throw new InvalidFileError(`${file} declares default attributes, which are not read. Write them in its elements`);
    if (/^\s*html\b/i.test(doctype))
      throw new InvalidFileError(`${file} is a web page, not XML data. Check where it came from`);
  });
  saxes.on('opentag', ({ name, attributes: all }) => {
    if (++depth > MAX_DEPTH)
      throw new InvalidFileError(
        `${file} is nested deeper than the limit of ${MAX_DEPTH} levels, on line ${saxes.line}`,
      );
    const attributes: Attributes = [];
    let isNil = false;
    for (const key in all) if (all[key] === XSI && key.startsWith('xmlns:')) ownPrefixes.add(localOf(key));
    for (const key in all) {
      const value = all[key] as string;
      if (key.endsWith(':nil')) isNil = value === 'true' || value === '1';
      else if (isData(key)) attributes.push([localOf(key), value]);
    }
    if (!listener.isInRow?.()) held = 0;
    listener.open(localOf(name), attributes, isNil);
  });
  const onText = (text: string) => depth > 0 && listener.text(text);
  saxes.on('text', onText);
  saxes.on('cdata', (text) => {
    if (text.includes('&')) bareLine = undefined;
    onText(text);
  });
  saxes.on('closetag', () => {
    depth--;
    listener.close();
    if (!listener.isInRow?.()) held = 0;
  });
  return {
    push(piece) {
      // A declaration must come first, and people leave empty lines before it.
      const text = hasStarted ? piece : piece.trimStart();
      hasStarted ||= text !== '';
      held += text.length;
      const bare = bareLine === undefined && text.includes('&') ? /&[#\w]*[^#\w;]/.exec(text) : null;
      if (bare) bareLine = saxes.line + text.slice(0, bare.index).split('\n').length - 1;
      endsInTag = text.trim() === '' ? endsInTag : text.trimEnd().endsWith('>');
      saxes.write(text);
      if (held > MAX_ROW_LENGTH) throw new ItemTooLongError(file, saxes.line);
    },
    end() {
      if (!hasStarted) throw emptyFileError(file);
      isEnding = true;
      saxes.close();
    },
  };
}
