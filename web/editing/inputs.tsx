// Inputs that are bound to a path in the draft. An empty one takes its setting out, so that the default applies.
import { Autocomplete, Checkbox, NativeSelect, SimpleGrid, TagsInput, Textarea, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { useDraft } from './draft.js';
import { useConnections, useDescription } from './targets.js';
import { inline } from './yaml/print.js';
import { isSame, listOf, type Path, textOf } from './yaml/values.js';

export interface Bound {
  path: Path;
  label: string;
  description?: ReactNode;
  /** What applies while it is empty. */
  placeholder?: string;
  error?: ReactNode;
}

/** Descriptions differ in length, so inputs that are side by side line up only if those are below them. */
export const BELOW = {
  inputWrapperOrder: ['label', 'input', 'description', 'error'] as ('label' | 'input' | 'description' | 'error')[],
};

export const ZONES = ['UTC', ...Intl.supportedValuesOf('timeZone')];

export function Inputs({ children }: { children: ReactNode }) {
  return (
    <SimpleGrid type="container" cols={{ base: 1, '480px': 2, '860px': 3 }}>
      {children}
    </SimpleGrid>
  );
}

/** A list or a map where text is expected is shown, and left to the YAML view. */
function useText(path: Path, read: (text: string) => unknown = (text) => text) {
  const { get, set, isReadOnly } = useDraft();
  const value = get(path);
  const isOther = typeof value === 'object' && value !== null;
  return {
    shown: {
      ...BELOW,
      value: isOther ? inline(value) : textOf(value),
      readOnly: isReadOnly || isOther,
      ...(isOther && { description: 'Change this in the YAML view.' }),
    },
    write: (text: string) => set(path, text === '' ? undefined : read(text)),
  };
}

interface TextProps extends Bound {
  /** Offered, though any text can be typed. */
  suggestions?: string[];
  /** What to write for the text. */
  read?(text: string): unknown;
}

export function TextSetting({ path, suggestions, read, ...props }: TextProps) {
  const { shown, write } = useText(path, read);
  if (!suggestions) return <TextInput {...props} {...shown} onChange={({ target }) => write(target.value)} />;
  // Once one is chosen, the others are still on offer.
  const filter = suggestions.includes(shown.value) ? ({ options }: { options: never[] }) => options : undefined;
  return (
    <Autocomplete
      {...props}
      {...shown}
      data={[...new Set(suggestions)]}
      filter={filter as never}
      onChange={write}
      {...LIST}
    />
  );
}

export const LIST = { comboboxProps: { keepMounted: false }, scrollAreaProps: { viewportProps: { tabIndex: -1 } } };

/** By default a comma would split a value, and `NULL` would be dropped as a repeat of `null`. */
export const TAGS = { splitChars: [], isDuplicate: (text: string, texts: string[]) => texts.includes(text) };

export function LongTextSetting({ path, isCode, ...props }: Bound & { isCode?: boolean }) {
  const { shown, write } = useText(path);
  const styles = isCode ? { input: { fontFamily: 'var(--mantine-font-family-monospace)' } } : undefined;
  return (
    <Textarea
      autosize
      minRows={2}
      spellCheck={!isCode}
      styles={styles}
      {...props}
      {...shown}
      onChange={({ target }) => write(target.value)}
    />
  );
}

/** Anything but a whole number is written as it was typed, for the check to judge. */
export const wholeOrText = (text: string) => (/^(?:0|[1-9]\d{0,14})$/.test(text) ? Number(text) : text);

export function NumberSetting({ min = 0, max, ...props }: Bound & { min?: number; max?: number }) {
  const value = useDraft().get(props.path) ?? min;
  const fits = typeof value === 'number' && Number.isInteger(value) && value >= min && value <= (max ?? value);
  const range = max === undefined ? `, ${min} or more` : ` from ${min} to ${max.toLocaleString('en-US')}`;
  return <TextSetting error={!fits && `Give a whole number${range}`} {...props} read={wholeOrText} />;
}

/** The choice with the value `undefined` is the default. */
export function ChoiceSetting({
  path,
  choices,
  placeholder: _,
  ...props
}: Bound & { choices: [value: unknown, label: string][] }) {
  const { get, set, isReadOnly } = useDraft();
  const value = get(path);
  const isKnown = choices.some(([each]) => isSame(each, value));
  const all: typeof choices = isKnown ? choices : [...choices, [value, value === undefined ? '' : inline(value)]];
  return (
    <NativeSelect
      {...BELOW}
      {...props}
      disabled={isReadOnly}
      data={all.map(([, label], i) => ({ value: String(i), label }))}
      value={String(all.findIndex(([each]) => isSame(each, value)))}
      onChange={({ target }) => set(path, all[Number(target.value)]?.[0])}
    />
  );
}

export function FlagSetting({ path, byDefault = false, placeholder: _, ...props }: Bound & { byDefault?: boolean }) {
  const { get, set, isReadOnly } = useDraft();
  return (
    <Checkbox
      {...props}
      disabled={isReadOnly}
      checked={(get(path) ?? byDefault) === true}
      onChange={({ target: { checked } }) => set(path, checked === byDefault ? undefined : checked)}
    />
  );
}

export function ListSetting({ path, suggestions = [], placeholder, ...props }: Bound & { suggestions?: string[] }) {
  const { get, set, isReadOnly } = useDraft();
  const items = listOf(get(path));
  const write = (texts: string[]) => texts.map((text) => items.find((each) => String(each) === text) ?? text);
  return (
    <TagsInput
      {...BELOW}
      {...LIST}
      {...TAGS}
      {...props}
      readOnly={isReadOnly}
      placeholder={items.length > 0 ? undefined : placeholder}
      data={[...new Set(suggestions)]}
      value={items.map(String)}
      onChange={(texts) => set(path, texts.length > 0 ? write(texts) : undefined)}
    />
  );
}

export function ConnectionSetting({
  label = 'Connection',
  placeholder = 'main',
  ...props
}: Partial<Bound> & { path: Path }) {
  const choices = useConnections().map((name): [string, string] => [name, name]);
  return <ChoiceSetting {...props} label={label} choices={[[undefined, `Default (${placeholder})`], ...choices]} />;
}

export function TableSetting({
  connection,
  label = 'Table',
  ...props
}: Partial<Bound> & { path: Path; connection: string | undefined }) {
  const { data, error } = useDescription(connection);
  const suggestions = data?.tables?.map(({ name }) => name) ?? [];
  return (
    <TextSetting
      error={error && `Cannot list the tables: ${error.message}`}
      {...props}
      label={label}
      suggestions={suggestions}
    />
  );
}
