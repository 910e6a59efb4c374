// One value: fixed, taken from a field in scope, or computed.
import { Autocomplete, Box, NativeSelect, TagsInput, TextInput } from '@mantine/core';
import { useDraft } from '../../editing/draft.js';
import { FormulaEditor } from '../../editing/formula-editor.js';
import { LIST, TAGS } from '../../editing/inputs.js';
import { inline } from '../../editing/yaml/print.js';
import { isSettings, settingsOf, textOf } from '../../editing/yaml/values.js';

/** The value while nothing is typed. The check refuses it, whereas an empty text would be searched for. */
export const UNFINISHED = {};

const WAYS = {
  value: 'a fixed value',
  from: 'a field',
  formula: 'a formula',
  none: 'no value',
  either: 'a field or a text',
};
type Way = keyof typeof WAYS;

/** `given` is a value to hand on, of which plain text may name a field. `file` is a URL, a path or a fetched file. */
type Use = 'compared' | 'listed' | 'given' | 'file';

const waysOf = (use: Use): Way[] =>
  use === 'listed' || use === 'file' ? ['value', 'from', 'formula'] : ['value', 'from', 'formula', 'none'];

function read(operand: unknown, use: Use): [Way, unknown] {
  const way = (['from', 'formula', 'value'] as const).find((each) => each in settingsOf(operand));
  const inner = way ? settingsOf(operand)[way] : operand;
  if (inner === null && (way ?? 'value') === 'value') return ['none', null];
  return [way ?? (use === 'given' && typeof operand === 'string' ? 'either' : 'value'), inner];
}

function written(way: Way, text: string, use: Use): unknown {
  if (way === 'none') return null;
  if (way === 'from' || way === 'formula') return { [way]: text };
  if (way === 'either') return text;
  if (use === 'file') return text || undefined;
  if (text === '') return UNFINISHED;
  if (text === 'true' || text === 'false') return text === 'true';
  // Bare, it could be taken for a field.
  return use === 'given' || /\D\./.test(text) ? { value: text } : text;
}

interface Props {
  label: string;
  use: Use;
  value: unknown;
  onChange(value: unknown): void;
  /** The fields in scope. */
  names: string[];
  /** For a fixed value. */
  suggestions?: string[];
}

export function Operand({ label, use, value, onChange, names, suggestions = [] }: Props) {
  const { isReadOnly } = useDraft();
  const [way, inner] = read(value, use);
  const write = (text: string) => onChange(written(way, text, use));
  const common = { ...LIST, 'aria-label': label, readOnly: isReadOnly };
  const isEmpty = isSettings(inner) && Object.keys(inner).length === 0;
  const items = Array.isArray(inner) ? inner : isEmpty ? [] : [inner];

  function input() {
    if (way === 'none') return null;
    if (way === 'formula')
      return (
        <FormulaEditor label={label} value={textOf(inner)} onChange={write} columns={names} isReadOnly={isReadOnly} />
      );
    if (items.some((each) => typeof each === 'object'))
      return <TextInput readOnly aria-label={label} value={inline(inner)} title="Change this in the YAML view" />;
    if (way === 'value' && use === 'listed')
      return (
        <TagsInput
          {...common}
          placeholder="Type a value, then Enter"
          data={suggestions}
          {...TAGS}
          value={items.map(String)}
          onChange={(texts) =>
            onChange(
              texts.length > 0 ? texts.map((text) => items.find((each) => String(each) === text) ?? text) : UNFINISHED,
            )
          }
        />
      );
    const fixed = use === 'file' ? 'A URL, a path or a fetched file' : inner === '' ? 'Empty text' : 'Value';
    return (
      <Autocomplete
        {...common}
        placeholder={way === 'value' ? fixed : 'Such as trigger.id'}
        data={[...new Set(way === 'value' ? suggestions : names)]}
        limit={100}
        error={
          way === 'value' &&
          names.includes(textOf(inner).replace(/^\{|\}$/g, '')) &&
          'This is taken as text. For the field’s value, choose “a field”.'
        }
        value={textOf(inner)}
        onChange={write}
      />
    );
  }

  return (
    <>
      <NativeSelect
        w={150}
        aria-label={`Kind of ${label.replace(/./, (first) => first.toLowerCase())}`}
        disabled={isReadOnly}
        data={[...new Set([...waysOf(use), way])].map((each) => ({
          value: each,
          label: each === 'value' && use === 'listed' ? 'fixed values' : WAYS[each],
        }))}
        value={way}
        onChange={({ target }) => onChange(written(target.value as Way, '', use))}
      />
      <Box flex="1 1 12rem" miw={0} className="operand">
        {input()}
      </Box>
    </>
  );
}
