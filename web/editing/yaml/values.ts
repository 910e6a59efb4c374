// What a YAML text says, as plain values.
import { type Document, parseDocument, visit } from 'yaml';

export type Path = readonly (string | number)[];
export type Settings = Record<string, unknown>;

export const isSettings = (value: unknown): value is Settings =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const settingsOf = (value: unknown): Settings => (isSettings(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const textOf = (value: unknown) => (value === undefined || typeof value === 'object' ? '' : String(value));

export function valueAt(value: unknown, [step, ...rest]: Path): unknown {
  if (step === undefined) return value;
  const has = typeof value === 'object' && value !== null && Object.hasOwn(value, step);
  return has ? valueAt((value as Settings)[step], rest) : undefined;
}

/** A copy with another value at the path. `undefined` takes it out. */
export function withValue(whole: unknown, [step, ...rest]: Path, value: unknown): unknown {
  if (step === undefined) return value;
  const inner = withValue(valueAt(whole, [step]), rest, value);
  if (typeof step === 'number') return listOf(whole).toSpliced(step, 1, ...(inner === undefined ? [] : [inner]));
  const entries = Object.entries({ ...settingsOf(whole), [step]: inner });
  return Object.fromEntries(entries.filter(([, each]) => each !== undefined));
}

export function isSame(one: unknown, other: unknown): boolean {
  if (typeof one !== 'object' || typeof other !== 'object' || !one || !other) return Object.is(one, other);
  const names = [...Object.keys(one), ...Object.keys(other)];
  return (
    Array.isArray(one) === Array.isArray(other) &&
    names.every((name) => isSame(valueAt(one, [name]), valueAt(other, [name])))
  );
}

/** A key, and a number that would be spelled another way (`007`, `1.10`), are the text that was typed. */
export function documentOf(text: string): Document {
  const document = parseDocument(text, { prettyErrors: false, logLevel: 'error' });
  visit(document, {
    Scalar(role, node) {
      const isRespelled = typeof node.value === 'number' && String(node.value) !== node.source;
      if (isRespelled || (role === 'key' && typeof node.value !== 'string')) node.value = node.source;
    },
  });
  return document;
}

export const lineAt = (text: string, offset: number) => text.slice(0, offset).split('\n').length;

/** With a `syntaxError`, the text is not YAML and says nothing. */
export function readYaml(text: string): { value: unknown; syntaxError?: { line?: number; message: string } } {
  const document = documentOf(text);
  const [error] = document.errors;
  if (error) return { value: undefined, syntaxError: { line: lineAt(text, error.pos[0]), message: error.message } };
  try {
    return { value: document.toJS() };
  } catch {
    return { value: undefined, syntaxError: { message: 'Text that starts with * needs quotes around it' } };
  }
}
